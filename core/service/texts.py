"""Texts that are scored outside any scan."""

import time
from collections.abc import Iterable
from typing import Any

from sitelens.core.errors import InputError, WorkerError
from sitelens.core.records.scan import TextCheck
from sitelens.core.service.jobs import start_jobs
from sitelens.core.service.preferences import load_settings, open_store, worker_process
from sitelens.core.store import texts as queued_texts

POLL_SECONDS = 0.1
MAX_TEXT_CHARACTERS = 1_000_000


def score_texts(texts: str | Iterable[str], **settings: Any) -> list[TextCheck]:
    """Score texts in the worker, ahead of any job. One text says far less than a site does."""
    given = [texts] if isinstance(texts, str) else list(texts)
    if not given:
        return []
    if not all(isinstance(text, str) for text in given):
        raise InputError("Each text to score must be a string.")
    if max(map(len, given)) > MAX_TEXT_CHARACTERS:
        raise InputError(f"A text to score can have at most {MAX_TEXT_CHARACTERS:,} characters.")
    clean = [text.encode(errors="replace").decode() for text in given]
    store, process = open_store(), worker_process()
    with queued_texts.queued(store, clean, load_settings(**settings)) as ids:
        start_jobs()
        while True:
            running = process.alive()
            if answers := queued_texts.answers(store, ids):
                return answers
            if not running:
                raise WorkerError(process.why_it_stopped())
            time.sleep(POLL_SECONDS)
