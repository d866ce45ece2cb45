"""The real worker without the models, for tests in which the scores aren't the subject."""

import zlib

from sitelens.core.worker.__main__ import main


class CheapScorer:
    """Gives each text the scores of a plainly LLM site or a typical human one, by its mark."""

    description = "stand-in scores"

    def __init__(self, settings=None, folder=None, progress=None):
        from sitelens.core.service.detection import get_reference

        self._detectors = {
            name: detector
            for name, detector in get_reference().detectors.items()
            if not name.startswith("falcon")
        }

    def load(self):
        pass

    def scores(self, texts):
        return [self._scores(text) for text in texts]

    def _scores(self, text):
        from sites import LLM_MARK

        scores = {}
        for name, detector in self._detectors.items():
            decile = zlib.crc32(f"{name}{text}".encode()) % 9
            if LLM_MARK in text:
                scores[name] = detector.llm.band[decile][2 if name == "style" else 1]
            else:
                scores[name] = detector.human.band[decile][1]
        return scores


if __name__ == "__main__":
    main(CheapScorer)
