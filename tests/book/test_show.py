import html
import re

import pandas as pd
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


def test_a_table_formats_numbers_and_escapes_text(shown):
    rows = pd.DataFrame({"name": ["a|b", None], "n": [1234, -5], "error": [0.12345, float("nan")]})
    show.table(rows, formats={"error": ".2f"})
    assert shown[0].splitlines() == [
        "| name | n | error |",
        "| :-- | --: | --: |",
        "| a&#124;b | 1,234 | 0.12 |",
        "| – | −5 | – |",
    ]


def test_a_cell_keeps_a_value_with_its_uncertainty(shown):
    show.table(pd.DataFrame({"exponent": ["at d = 6, 0.5 ± 0.1"]}))
    assert shown[0].endswith("| at d\xa0=\xa06, 0.5\xa0±\xa00.1 |")
