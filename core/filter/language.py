"""Which language a text is in."""

from functools import cache

from langdetect import PROFILES_DIRECTORY, DetectorFactory, LangDetectException

# Common in English and, unlike "a", "in", "is", "of" or "to", no word in its neighbours.
_ENGLISH = frozenset(
    """the and that with this you your are from have it they their which would can what when
    there been were but not our about how should""".split()
)
_SURELY_ENGLISH = 0.1
_SAMPLES, _SAMPLE_WORDS = 8, 25


def language(text: str) -> str | None:
    """An ISO 639-1 code, or None if the text has no letters to tell by."""
    words = text.split()
    english = sum(map(_ENGLISH.__contains__, words))
    # Text without spaces, such as Chinese, has few "words" however long it is.
    if english > _SURELY_ENGLISH * max(len(words), len(text) / 7):
        return "en"
    step = max(_SAMPLE_WORDS, len(words) // _SAMPLES)
    samples = (" ".join(words[at : at + _SAMPLE_WORDS])[:300] for at in range(0, len(words), step))
    detector = _detectors().create()
    detector.append(" ".join(samples))
    try:
        return detector.detect()
    except LangDetectException:
        return None


@cache
def _detectors() -> DetectorFactory:
    """`langdetect.detect` shares an unseeded factory, which threads race to load."""
    factory = DetectorFactory()
    factory.load_profile(PROFILES_DIRECTORY)
    factory.set_seed(0)
    return factory
