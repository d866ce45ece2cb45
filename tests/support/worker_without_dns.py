"""The stand-in-scoring worker, for tests whose sites have public names that no one may look up."""

import runpy
import socket
from pathlib import Path


def no_such_name(host, *_, **__):
    raise socket.gaierror(socket.EAI_NONAME, host)


if __name__ == "__main__":
    socket.getaddrinfo = no_such_name
    runpy.run_path(str(Path(__file__).with_name("cheap_worker.py")), run_name="__main__")
