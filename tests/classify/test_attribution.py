import pytest
from sites import human_articles, llm_articles

from sitelens.core.pipeline.scores import TextScorer
from sitelens.core.profiles.detectors import Cost
from sitelens.core.settings import Settings

HUMAN, LLM = ("\n".join(articles(1)[0][1]) for articles in (human_articles, llm_articles))


def test_the_sentences_add_up_to_the_score_and_point_to_the_llm_half(tmp_path):
    scorer, text = TextScorer(Settings(), tmp_path), f"{HUMAN}\n{LLM}"
    by_words = scorer.explain(text)
    assert (by_words.detector, by_words.passage) == ("phrasing", None)

    [scores] = scorer.scores([text], cost=Cost.OBSERVER)
    explanation = scorer.explain(text)
    assert explanation.detector == "combined"
    assert sum(s.part for s in explanation.sentences) == pytest.approx(scores["combined"])
    human, llm = (
        sum(s.part for s in explanation.sentences if (s.start > len(HUMAN)) == second)
        for second in (False, True)
    )
    assert human < 0 < llm
    start, end = explanation.passage
    assert 0 < start < end <= len(text)
    assert explanation.phrases[0][1] > 0 > explanation.phrases[-1][1]

    scorer.forget([text])
    assert scorer.explain(text) == by_words
