import pytest
from crawling import Server

from sitelens.core.crawl.http import client


@pytest.fixture
def web():
    """Starts servers, and stops them when the test ends."""
    servers = []

    def start(routes, **options):
        servers.append(Server(routes, **options))
        return servers[-1]

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture(autouse=True)
def quick_back_off(monkeypatch):
    monkeypatch.setattr(client, "MIN_BACK_OFF", 0.02)
