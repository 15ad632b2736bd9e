"""The lab's checks, with a student's answers in the gaps."""

import pytest

from shallowlib._files import project_root
from shallowlib.book import notebooks

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore:FigureCanvasAgg is non-interactive")]
SOURCE = project_root() / "notebooks" / "lab.py"
# For each gap: a right answer, and then mistakes that a student may make.
ANSWERS = {
    "guessing": ["0.99", "0.01", "99", "0.9", "'most'"],
    "M": ["maps @ weights.T / (maps @ weights.T).max()", "maps @ weights.T", "run.fields[f].T", "maps"],
    "by_hand": ["list(numbers)", "list(numbers - 1)", "[[1, 2], [3]]", "list(names[few])", "1"],
    "noise": ["run.table().noise[f]", "strong.sum()", "found.noise + 1", "None"],
    "exponent": ["slope", "-slope", "np.polyfit(means.index, means.error, 1)[0]", "(slope, intercept)"],
}


def test_a_check_says_right_to_the_right_answer_and_not_yet_to_any_other(execute_here, capsys):
    names = execute_here(SOURCE, {})
    said = [
        line[:6] for line in capsys.readouterr().out.splitlines() if line.startswith(("Right", "Not yet"))
    ]
    assert said == ["Not ye", "Right!"] * len(ANSWERS)  # each empty gap, and then its solution

    gaps = [cell.source for cell in notebooks.read(SOURCE).cells if " = ...\n" in cell.source]
    for gap, (name, answers) in zip(gaps, ANSWERS.items(), strict=True):
        for answer in answers:
            exec(gap.replace(f"{name} = ...", f"{name} = {answer}"), names)
            assert capsys.readouterr().out.startswith("Right" if answer == answers[0] else "Not yet"), answer
    names["scratch"].cleanup()
