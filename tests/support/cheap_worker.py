"""The real worker without the models, for tests in which the scores aren't the subject."""

import zlib

from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.profiles.detectors import Cost, detector
from sitelens.core.settings import Settings, home
from sitelens.core.worker.__main__ import main


class CheapScorer(TextScorer):
    """Gives each text the scores of a plainly LLM site or a typical human one, by its mark."""

    def __init__(self, settings=None, folder=None, progress=None):
        super().__init__(settings or Settings(), folder or home())

    def description(self, language="en"):
        return "stand-in scores"

    def batch_size(self):
        return 8

    def load(self):
        pass

    def scores(self, texts, language="en", cost=Cost.PAIR, *, pasted=False):
        from sitelens.core.classify.classifier import classifier_for, load_classifiers
        from sitelens.core.profiles.models import variants

        classifier = classifier_for(language, load_classifiers(self._folder))
        prefix = variants()[classifier.variant].prefix
        return [
            {
                prefix + name: _stand_in(text, name, known)
                for name, known in classifier.detectors.items()
                if detector(name).cost <= cost
            }
            for text in texts
        ]


def _stand_in(text, name, known):
    from sites import LLM_MARK

    decile = zlib.crc32(f"{name}{text}".encode()) % 9
    if LLM_MARK in text:
        return known.llm.band[decile][1 if detector(name).formula else 2]
    return known.human.band[decile][1]


if __name__ == "__main__":
    main(CheapScorer)
