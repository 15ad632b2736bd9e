import html
import re

from hypothesis import example, given
from hypothesis import strategies as st
from markdown_it.renderer import RendererHTML
from myst_parser.config.main import MdParserConfig
from myst_parser.parsers.mdit import create_md_parser

from shallowlib.book import show

MYST = create_md_parser(
    MdParserConfig(enable_extensions={"dollarmath", "colon_fence", "deflist"}), RendererHTML
)


@given(st.text(st.characters(min_codepoint=32, max_codepoint=126)))
@example("<script>alert(1)</script> $5 or $6 *a* _b_ [c](d) `e` {ref}`f` | &amp; \\(x\\) ~~g~~")
def test_plain_text_comes_through_markdown_unchanged(text):
    rendered = MYST.renderInline(show.plain(text))
    inside = re.sub(r'^<span class="mathjax_ignore">(.*)</span>$', r"\1", rendered)
    assert "<" not in inside
    assert html.unescape(inside) == " ".join(text.split())
