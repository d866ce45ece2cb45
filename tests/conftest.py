import os
from contextlib import ExitStack
from types import SimpleNamespace

import pytest
from homes import sitelens, using_home

from sitelens.core.service.jobs import start_worker, stop_worker


@pytest.fixture(scope="session", autouse=True)
def _nothing_of_the_users(tmp_path_factory):
    """No test sees the user's data or settings, or can reach a real archive."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("SITELENS_")]:
            patch.delenv(name)
        patch.setenv("SITELENS_HOME", str(tmp_path_factory.mktemp("home")))
        for archive in ("WAYBACK", "COMMONCRAWL_INDEX", "COMMONCRAWL_DATA"):
            patch.setenv(f"SITELENS_{archive}_URL", "http://archive.invalid")
        yield
        stop_worker()


@pytest.fixture
def home(tmp_path):
    """An empty data folder. A worker that the test starts there gives stand-in scores."""
    with using_home(tmp_path / "home", cheap=True) as folder:
        yield folder


@pytest.fixture(scope="module")
def shared_home(tmp_path_factory):
    """One data folder for a module's tests, with a stand-in-scoring worker already running."""
    with using_home(tmp_path_factory.mktemp("shared"), cheap=True) as folder:
        start_worker()
        yield folder


@pytest.fixture
def blog():
    """`blog(llm_articles(20))` serves a site until the test ends."""
    from sites import Blog

    with ExitStack() as servers:
        yield lambda *arguments: servers.enter_context(Blog(*arguments))


@pytest.fixture(scope="session")
def real_scans(tmp_path_factory):
    """An LLM blog and a human one, scanned once by `sitelens scan` with the real models.

    Has `home`, the still running blogs `llm` and `human`, and their `records` from `--json`.
    Work in a copy of `home` to change anything: it brings the cached scores along.
    """
    from sites import Blog, human_articles, llm_articles

    with Blog(llm_articles(8)) as llm, Blog(human_articles(8)) as human:
        with using_home(tmp_path_factory.mktemp("real")) as home:
            done = sitelens("scan", llm.url, human.url, "--depth", "full", "--json")
        assert done.returncode == 0, done.stderr
        yield SimpleNamespace(home=home, llm=llm, human=human, records=done.records)
