"""The one palette, and the names of the verdicts and of the pages' labels.

Blue against vermilion, after Okabe and Ito, stays apart in every common form of colour blindness.
The tones are middling, so that they serve on light and dark backgrounds alike.
"""

from sitelens.core.records.verdict import PageLabel, Verdict

LLM = "#DD5F17"
HUMAN = "#2F7FD1"
MIXED = "#B85C9E"
DOUBT = "#E3B21B"
GREY = "#8792A3"
# The site under study. It has a contrast of about 4 to 1 on both white and nearly black.
SLATE = "#6B768A"

# For sites drawn together, over the blue and vermilion of the known sites: a colour, Plotly's name
# for a marker, and the character that stands for that marker in a key.
SITE_STYLES = (
    (SLATE, "circle", "●"),
    ("#009E73", "square", "■"),
    ("#CC79A7", "diamond", "◆"),
    (DOUBT, "triangle-up", "▲"),
    ("#7E6BE0", "x", "✖"),
    ("#A6761D", "star", "★"),
)

VERDICT_LABELS = {
    Verdict.LLM_DOMINANT: "Mostly LLM-written",
    Verdict.MIXED: "Partly LLM-written",
    Verdict.UNCERTAIN: "Uncertain",
    Verdict.NO_LLM_SIGNAL: "No LLM signal found",
    Verdict.NOT_ENOUGH_PROSE: "Not enough prose",
    Verdict.BLOCKED: "Blocked",
    Verdict.UNREACHABLE: "Unreachable",
    Verdict.ERROR: "Sitelens failed",
}
VERDICT_COLOURS = dict.fromkeys(VERDICT_LABELS, GREY) | {
    Verdict.LLM_DOMINANT: LLM,
    Verdict.MIXED: MIXED,
    Verdict.UNCERTAIN: DOUBT,
    Verdict.NO_LLM_SIGNAL: HUMAN,
}

PAGE_LABELS = {PageLabel.LLM: "LLM", PageLabel.UNCLEAR: "Unclear", PageLabel.HUMAN: "Human"}
PAGE_COLOURS = {PageLabel.LLM: LLM, PageLabel.UNCLEAR: DOUBT, PageLabel.HUMAN: HUMAN}


def faded(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"
