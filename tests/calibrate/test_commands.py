"""The corpus commands, resuming from a cache of made-up readings so that no model has to run."""

import gzip
import io
import json
import random
import sys
from pydoc_data.topics import topics

import numpy as np
import pytest
import toy_detector
from click.testing import CliRunner
from homes import using_home
from sites import article_html, foreign_articles

from sitelens import api
from sitelens.core.classify.classifier import load_classifiers
from sitelens.core.cli import main
from sitelens.core.profiles import detectors
from sitelens.core.profiles.models import profile_for
from sitelens.core.profiles.passages import passage_start
from sitelens.core.profiles.tokens import opening
from sitelens.core.records.reading import Reading, Window
from sitelens.core.report.charts import score_charts
from sitelens.core.score.cache import ReadingCache
from sitelens.core.service.detection import get_reference
from sitelens.core.worker import process

WORDS = [
    word for text in topics.values() for word in text.split() if word.isalpha() and word.islower()
]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SITELENS_HOME", str(tmp_path))
    monkeypatch.setenv("SITELENS_PRECISION", "float32")
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def write_corpus(path, sites_per_label):
    words, pages = random.Random(0), []
    for label in ("llm", "human"):
        for number in range(sites_per_label * 15):
            text = " ".join(f"The {' '.join(words.choices(WORDS, k=14))}." for _ in range(18))
            page = {"site": f"{label}-{number // 15}", "label": label, "html": f"<p>{text}</p>"}
            pages.append((page, text))
    path.write_bytes(
        gzip.compress("\r\n".join(json.dumps(page) for page, _ in pages).encode("utf-8-sig"))
    )
    return [(page["label"] == "llm", text) for page, text in pages]


def cache_readings(folder, pages, language="en", probe=None):
    models, noise, readings = profile_for(language), np.random.default_rng(0), []
    window = Window((256,), models.layers, statistics=models.english)
    width = 4 if models.english else 768
    known = load_classifiers(folder)[models.name].rule.style
    for is_llm, text in pages:
        tokens = opening(text[passage_start(text) :], 256 - models.added_tokens, models.name)
        statistics = noise.normal([-3 + 0.3 * is_llm, 1.5, 3, 3, 4], 0.5, (len(tokens) - 1, 5))
        hidden = noise.normal(2 * is_llm, 1, (1, len(models.layers), width))
        if not models.english:  # Along the weights in force, half a point higher than usual.
            wanted = noise.normal(2 * is_llm - 0.5, 0.1) - known.bias
            statistics, hidden = (
                statistics[:, :0],
                known.probe[None] * wanted / (known.probe**2).sum(),
            )
        parts = None if probe is None else np.zeros(len(tokens), np.float32)
        reading = Reading(statistics.astype(np.float32), hidden.astype(np.float16), parts)
        readings.append((tokens, reading))
    ReadingCache(folder / "readings.db", models, window).put(readings, "float32", probe)


def test_a_users_corpus_gives_them_a_classifier_that_evaluate_then_uses(folder):
    corpus = folder / "own.jsonl.gz"
    cache_readings(folder, write_corpus(corpus, 5))
    fitted = json.loads(run("calibrate", corpus, "--json").stdout)
    assert fitted["file"] == str(folder / "models/small.json")
    assert (fitted["false_flags"]["sites"], fitted["misses"]["sites"]) == (5, 5)
    assert "own.jsonl.gz" in get_reference().accuracy

    results = [json.loads(line) for line in run("evaluate", corpus, "--json").stdout.splitlines()]
    assert len(results) == 10
    assert all((row["verdict"] == "llm_dominant") == (row["label"] == "llm") for row in results)


def test_a_users_corpus_adds_a_language_and_keeps_the_others(folder):
    before, articles = get_reference().languages, foreign_articles("sv", 150)
    pages = [(n >= 75, "\n".join(paragraphs)) for n, (_, paragraphs) in enumerate(articles)]
    lines = (
        {"site": n // 15, "label": "llm" if is_llm else "human", "html": article_html("", [text])}
        for n, (is_llm, text) in enumerate(pages)
    )
    (folder / "own.jsonl").write_text("\n".join(map(json.dumps, lines)))
    cache_readings(folder, pages, "sv")
    assert not get_reference("sv").measured
    assert "Swedish gets" in run("calibrate", folder / "own.jsonl").stderr
    after = get_reference("sv")
    assert (after.false_flags.errors, after.false_flags.sites, after.misses.errors) == (0, 5, 0)
    assert {code: after.languages[code] for code in before} == before


def test_undated_human_pages_are_not_trusted_before_chatgpt(folder):
    write_corpus(folder / "own.jsonl.gz", 5)
    result = run("calibrate", folder / "own.jsonl.gz", "--before-chatgpt")
    assert (result.exit_code, "at least five owners" in result.stderr) == (2, True)


def test_the_experiments_cover_every_detector_quantile_and_page_count(folder):
    noise = random.Random(0)
    rows = [
        f"{label}{site},{label},200,{noise.gauss(mean, 0.03)},{noise.random()}"
        for label, mean in (("llm", 0.8), ("human", 1.0))
        for site in range(5)
        for _ in range(15)
    ]
    scores = folder / "pages.csv"
    scores.write_text("\n".join(["site,label,words,binoculars,fast_detect_gpt_probability", *rows]))
    results = [
        json.loads(line)
        for line in run("experiments", "--falcon-scores", scores, "--json").stdout.splitlines()
    ]
    assert len(results) == 2 * 5 * 20
    assert sum(row["misses"] for row in results if row["detector"] == "falcon_binoculars") == 0


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "holds no pages"),
        ("site,label\n", "Line 1 of"),
        ('{"site": "a", "label": "robot", "html": ""}', "`llm` or `human`"),
        ('\n{"site": "a", "label": "llm"}', "Line 2 of"),
        (
            '{"site":"a","label":"llm","html":""}\n{"site":"a","label":"human","html":""}',
            "unlike",
        ),
    ],
)
def test_a_bad_corpus_names_its_cause(folder, content, cause):
    (folder / "bad.jsonl").write_text(content)
    result = run("evaluate", folder / "bad.jsonl")
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_new_detector_is_one_entry_and_reaches_the_scores_charts_and_exports(
    folder, monkeypatch, blog
):
    monkeypatch.setattr(detectors, "DETECTORS", [*detectors.DETECTORS, toy_detector.TOY])
    pages = write_corpus(folder / "own.jsonl.gz", 5)
    cache_readings(folder, pages)
    assert run("calibrate", folder / "own.jsonl.gz").exit_code == 0
    cache_readings(folder, pages, probe=load_classifiers(folder)["small"].rule.style.probe)

    site = blog([(f"Post {n}", [text]) for n, (_, text) in enumerate(pages[:15])])
    with using_home(folder):
        monkeypatch.setattr(process, "COMMAND", (sys.executable, toy_detector.__file__))
        [scan] = api.scan(site.url)
        api.export(scan.job_id, "pages-csv", exported := io.BytesIO())
        report = api.report(scan.scan_id)
    assert 0 < api.pages_frame(scan.scan_id)["vowels"].median() < 0.2
    assert len(scan.deciles["vowels"]) == 9
    assert b",vowels" in exported.getvalue().splitlines()[0]
    assert score_charts.histogram(scan, api.reference(), "vowels").title == "Page scores: Vowels"
    assert "The share of a" in report
