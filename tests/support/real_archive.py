"""A real pywb on loopback, holding one blog that has closed.

pywb's pins clash with ours (its brotlipy would replace brotli), so it gets an environment of its
own, which is made once.
"""

import io
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress

from filelock import FileLock
from sites import blog_routes, human_articles, llm_articles
from waiting import until
from warcio import StatusAndHeaders, WARCWriter

REQUIREMENT = "pywb==2.10.0"
SITE = "http://closed.example.org"
YEARS = {2021: human_articles, 2025: llm_articles}


def install(folder):
    """Returns the folder of its commands."""
    stamp = folder / REQUIREMENT
    with FileLock(folder / "lock"):
        if not stamp.exists():
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run([folder / "bin/pip", "install", "--quiet", REQUIREMENT], check=True)
            stamp.touch()
    return folder / "bin"


def write_captures(path):
    """The blog as a person wrote it in 2021, and as an LLM rewrote it in 2025."""
    html = StatusAndHeaders("200 OK", [("Content-Type", "text/html")], protocol="HTTP/1.1")
    with path.open("wb") as file:
        writer = WARCWriter(file)
        for year, articles in YEARS.items():
            for address, page in blog_routes(articles(16)).items():
                if isinstance(page, str):
                    body = page.replace("2025-", f"{year - 1}-").encode()
                    record = writer.create_warc_record(
                        SITE + address,
                        "response",
                        payload=io.BytesIO(body),
                        length=len(body),
                        http_headers=html,
                        warc_headers_dict={"WARC-Date": f"{year}-06-01T12:00:00Z"},
                    )
                    writer.write_record(record)


def _accepts(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


@contextmanager
def pywb(commands, folder):
    """Gives the address of the collection."""
    write_captures(folder / "blog.warc.gz")
    for step in (["init", "saved"], ["add", "saved", "blog.warc.gz"]):
        subprocess.run([commands / "wb-manager", *step], cwd=folder, check=True)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [commands / "wayback", "--bind", "127.0.0.1", "--port", str(port)]
    with subprocess.Popen(command, cwd=folder) as server:
        try:
            until(lambda: server.poll() is not None or _accepts(port))
            yield f"http://127.0.0.1:{port}/saved"
        finally:
            server.terminate()
