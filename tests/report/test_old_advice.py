import pytest

from sitelens.core.records.remedy import Remedy
from sitelens.core.report.old_advice import remedies_in, without_advice

CAUSE = "The site couldn't be read: xn--delay.example answered."


@pytest.mark.parametrize(
    ("advice", "remedies"),
    [
        ("", ()),
        (" Try again later, with a longer --delay.", (Remedy.SLOW_DOWN,)),
        (" If under one path, use --path-only.", (Remedy.JUDGE_PATH,)),
        (
            " To judge it as it was, use --source wayback with --before.",
            (Remedy.USE_ARCHIVE, Remedy.EARLIER_DATE),
        ),
    ],
)
def test_advice_for_the_command_line_becomes_remedies(advice, remedies):
    assert (without_advice(CAUSE + advice), remedies_in(CAUSE + advice)) == (CAUSE, remedies)


@pytest.mark.parametrize("advice", ["; run `sitelens resume` now.", ", and `sitelens resume`."])
def test_an_interruption_keeps_its_cause(advice):
    assert without_advice(f"The worker was stopped{advice}") == "The worker was stopped."
