"""The one palette, and the names of the verdicts.

Blue against vermilion, after Okabe and Ito, stays apart in every common form of colour blindness.
The tones are middling, so that they serve on light and dark backgrounds alike.
"""

from sitelens.core.records.verdict import Verdict

LLM = "#DD5F17"
HUMAN = "#2F7FD1"
DOUBT = "#E3B21B"
GREY = "#8792A3"
# The site under study. It has a contrast of about 4 to 1 on both white and nearly black.
SLATE = "#6B768A"

# For sites drawn together, over the blue and vermilion of the known sites.
SITE_STYLES = (
    (SLATE, "circle"),
    ("#009E73", "square"),
    ("#CC79A7", "diamond"),
    (DOUBT, "triangle-up"),
    ("#7E6BE0", "x"),
    ("#A6761D", "star"),
)

VERDICT_LABELS = {
    Verdict.LLM_DOMINANT: "Mostly LLM-written",
    Verdict.UNCERTAIN: "Uncertain",
    Verdict.NO_LLM_SIGNAL: "No LLM signal found",
    Verdict.NOT_ENOUGH_PROSE: "Not enough prose",
    Verdict.BLOCKED: "Blocked",
    Verdict.UNREACHABLE: "Unreachable",
}
VERDICT_COLOURS = {
    Verdict.LLM_DOMINANT: LLM,
    Verdict.UNCERTAIN: DOUBT,
    Verdict.NO_LLM_SIGNAL: HUMAN,
    Verdict.NOT_ENOUGH_PROSE: GREY,
    Verdict.BLOCKED: GREY,
    Verdict.UNREACHABLE: GREY,
}


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
