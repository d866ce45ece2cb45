"""Checks on edited copies of the known sites, which the models must read anew."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from sitelens.core.calibrate import checks
from sitelens.core.calibrate.corpus import Corpus, with_prose
from sitelens.core.calibrate.readings import read_sample, some_known
from sitelens.core.calibrate.sample import LabelledSite, Sample
from sitelens.core.calibrate.validation import ACCUSING, Validation, out_of_fold, scan
from sitelens.core.classify.classifier import (
    Tally,
)
from sitelens.core.records.verdict import FULL_SAMPLE, Verdict
from sitelens.core.score.placement import Placement
from sitelens.core.score.reader import Reader
from sitelens.core.settings import Settings

RESTYLED_SITES = 12
WORDS_ON_TOP, SITES_PER_LABEL = 200, 40


def words_on_top(validation: Validation, reader: Reader, placement: Placement) -> Iterator[Tally]:
    sample = validation.sample
    names = some_known(sample.sites, SITES_PER_LABEL)
    chosen = sample.where(lambda site: site.name in names)
    known = np.flatnonzero(chosen).tolist()
    edited = [_with_other_origin_on_top(sample, site) for site in known]
    found = dict(zip(known, _verdicts(validation, reader, known, edited, placement), strict=True))
    for label, sites in checks.by_label(sample, chosen):
        for verdict in ACCUSING:
            yield checks.tally(f"{label} sites: {verdict}", (found[s] == verdict for s in sites))


def restyled(
    validation: Validation, corpus: Corpus, reader: Reader, placement: Placement
) -> Iterator[Tally]:
    sample, findings = validation.sample, validation.findings
    known = np.flatnonzero(sample.known).tolist()
    nearest = sorted(known, key=lambda site: abs(findings[site].margin))[:RESTYLED_SITES]
    entries = {site.name: (site, records) for site, records in corpus}
    edited = list(
        with_prose([entries[sample.sites[site].name] for site in nearest], Settings.pages, _restyle)
    )
    found = _verdicts(validation, reader, nearest, edited, placement)
    yield checks.tally(
        "Quotes straightened, dashes and headings removed",
        (new != findings[site].verdict for site, new in zip(nearest, found, strict=True)),
    )


def _verdicts(
    validation: Validation,
    reader: Reader,
    sites: list[int],
    edited: list[LabelledSite],
    placement: Placement,
) -> list[Verdict]:
    """For edited copies of these sites, each by the rule that never saw the original."""
    sample = read_sample(reader, edited, placement, paired=False)
    scores = out_of_fold(sample, validation.rules, validation.sample.fold[sites])
    return [
        scan(validation.rule_of(site), scores, pages)[0].verdict
        for site, pages in zip(sites, sample.pages_of, strict=True)
    ]


def _with_other_origin_on_top(sample: Sample, site: int) -> LabelledSite:
    """Each page under the opening of a different page, of the other label and the same fold."""
    others = sample.known & (sample.is_llm != sample.is_llm[site])
    peers = others & (sample.fold == sample.fold[site])
    pool = np.flatnonzero((peers if peers.any() else others)[sample.owner])
    random = np.random.default_rng(list(sample.sites[site].name.encode()))
    pages = []
    for page in sample.sites[site].pages[:FULL_SAMPLE]:
        words = sample.evidence[random.choice(pool)].text.split()[:WORDS_ON_TOP]
        pages.append(replace(page, text=f"{' '.join(words).rstrip('.,')}.\n{page.text}"))
    return replace(sample.sites[site], pages=tuple(pages))


def _restyle(html: str) -> str:
    html = re.sub(r"<h([1-6])\b.*?</h\1>", "", html, flags=re.S | re.I)
    html = re.sub("[—–]|&[mn]dash;", " ", html)
    return html.translate(str.maketrans("‘’“”", "''\"\""))
