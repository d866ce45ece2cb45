import socket
import subprocess
import sys
from contextlib import ExitStack
from ipaddress import ip_address

import psutil
import pytest
from clusters import driver_of, ray_cluster, stand_in_scores
from crawling import Server
from homes import using_home
from sites import blog_routes, human_articles, llm_articles
from waiting import hold_after, until
from warcs import blog_records, packed

from sitelens import api
from sitelens.core.errors import InputError, WorkerError
from sitelens.core.records.scan import State
from sitelens.core.records.verdict import Verdict
from sitelens.core.service.capacity import check_cluster, disk_need
from sitelens.core.service.preferences import open_store
from sitelens.core.service.warcs import submit_warcs
from sitelens.core.settings import Settings

ARTICLES = {Verdict.LLM_DOMINANT: llm_articles(16), Verdict.NO_LLM_SIGNAL: human_articles(16)}


@pytest.fixture
def cluster(tmp_path):
    with stand_in_scores(), ray_cluster() as cluster, using_home(tmp_path / "home") as home:
        cluster.home = home
        yield cluster


@pytest.fixture
def serve():
    with ExitStack() as stack:

        def serve(articles, address):
            server = stack.enter_context(Server(blog_routes(articles), address))
            stack.callback(server.shutdown)
            return server

        yield serve


def test_a_cluster_finishes_its_jobs_through_a_killed_driver_and_a_lost_node(
    cluster, serve, tmp_path
):
    expected = [*ARTICLES] * 3
    sites = [serve(ARTICLES[each], f"127.0.0.{n}") for n, each in enumerate(expected, 2)]
    closed = serve([], "127.0.1.1")
    held, free = sites[:4], sites[4:]  # The held ones fall to both nodes.
    gates = [hold_after(site, 3) for site in held]
    settings = api.load_settings(
        ray=cluster.address, allow_private="127.0.0.0/24", keep_pages="uncleared"
    )

    (other := cluster.node_home / "models" / "other.json").parent.mkdir(parents=True)
    other.write_text("{}")
    job_id = api.submit([site.url for site in (*sites, closed)], settings)
    with pytest.raises(WorkerError, match="has other classifiers"):
        api.wait(job_id)
    other.unlink()

    api.resume(job_id)
    until(lambda: api.job(job_id).done == 3)
    finished = [len(site.log) for site in free]
    listening = {
        ip_address(connection.laddr.ip.removeprefix("::ffff:"))
        for process in [*cluster.processes, driver_of(cluster.home)]
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN
    }
    assert listening and all(address.is_loopback for address in listening)
    driver_of(cluster.home).kill()
    until(lambda: api.job(job_id).state == State.INTERRUPTED)

    api.resume(job_id)
    until(lambda: all(site.paths.count("/sitemap.xml") == 2 for site in held))
    cluster.kill_node()
    for gate in gates:
        gate.set()
    assert api.wait(job_id).state == State.DONE
    assert [result.verdict for result in api.results(job_id)] == [*expected, Verdict.BLOCKED]
    assert max(site.paths.count("/sitemap.xml") for site in sites) == 3
    assert ([len(site.log) for site in free], closed.connections) == (finished, 0)
    with open_store().read_transaction() as db:
        assert db.execute("SELECT count(*) FROM scans").fetchone()[0] == 7
    flagged, cleared = (api.get_scan(result.scan_id) for result in api.results(job_id)[:2])
    assert all(visit.text for visit in flagged.sample) and cleared.pages_dropped

    records = [blog_records(f"{verdict}.example", each) for verdict, each in ARTICLES.items()]
    for n in range(2):
        (tmp_path / f"{n}.warc.gz").write_bytes(packed(records[0][n::2] + records[1][n::2]))
    queued = submit_warcs(tmp_path.glob("*.warc.gz"), settings)
    api.wait(queued.job_id)
    assert (queued.pages, [each.verdict for each in api.results(queued.job_id)]) == (
        32,
        [*ARTICLES],
    )


def test_nobody_else_imports_ray_and_its_absence_is_one_sentence(monkeypatch):
    modules = "api", "core.cli", "core.worker.loop", "core.service.warcs", "core.service.capacity"
    code = f"import sys, {', '.join(f'sitelens.{m}' for m in modules)}; print('ray' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
    monkeypatch.setitem(sys.modules, "ray", None)
    with pytest.raises(InputError, match=r"ray\[data\]"):
        check_cluster(Settings(ray="local"))


def test_a_wrong_address_is_refused_at_once():
    with pytest.raises(InputError, match="HOST:PORT"):
        check_cluster(Settings(ray="ray://127.0.0.1:10001"))
    with socket.socket() as unused, pytest.raises(WorkerError, match="No Ray cluster answers"):
        unused.bind(("127.0.0.1", 0))
        check_cluster(Settings(ray=f"127.0.0.1:{unused.getsockname()[1]}"))


def test_the_disk_is_stated_for_a_large_job_and_is_less_without_cleared_pages():
    everything, least = (disk_need(10**6, Settings(keep_pages=k)) for k in ("all", "uncleared"))
    assert everything.is_worth_saying and not disk_need(10, Settings()).is_worth_saying
    assert everything.needed > least.needed == everything.if_uncleared_only
    assert everything.least in str(least) and not least.least
