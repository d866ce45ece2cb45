"""Joining a Ray cluster, or starting a private one on this machine."""

import logging
import os
import secrets
import site
import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from ipaddress import IPv4Address, IPv6Address, ip_address
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from sitelens.core.errors import InputError, WorkerError

LOCAL, AUTO = "local", "auto"
CONNECT_SECONDS = 10
HOME_VARIABLES = ("HOME", "USERPROFILE")
# Without this, Ray finds its address by way of a public DNS server's, and listens on every one.
LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
NO_STATISTICS = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "none:",  # A head node may still report that they are off.
}


def private_variables(scratch: Path) -> dict[str, str]:
    """For Ray processes that stay on loopback, tell nobody, and serve only who has the token."""
    # Even with statistics off, Ray asks the clouds' metadata addresses where it runs, unless it
    # finds this file in the home folder. So it is given a home folder of its own.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}\n")
    return {
        **LOOPBACK_ONLY,
        **NO_STATISTICS,
        **dict.fromkeys(HOME_VARIABLES, str(scratch)),
        "PYTHONUSERBASE": site.getuserbase(),
        "RAY_TMPDIR": str(scratch),
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
    }


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Ray reads its variables when it is imported, so call this first, in a process of its own."""
    own_home = {name: os.environ[name] for name in HOME_VARIABLES if name in os.environ}
    options: dict[str, Any] = {}
    with ExitStack() as stack:
        os.environ.update(NO_STATISTICS)
        if address == LOCAL:
            scratch = TemporaryDirectory(prefix="sl", ignore_cleanup_errors=True)
            os.environ.update(private_variables(Path(stack.enter_context(scratch))))
            # The models and the browser are found under the user's real home.
            options = {"include_dashboard": False, "runtime_env": {"env_vars": own_home}}
        elif address != AUTO and head_address(address).is_loopback:
            os.environ.update(LOOPBACK_ONLY)
        import ray

        stack.callback(ray.shutdown)
        try:
            ray.init(address, logging_level=logging.ERROR, **options)
        except Exception as error:  # Ray raises half a dozen kinds here, some of them bare.
            cause = str(error).strip().partition("\n")[0][:200].rstrip(".:")
            raise WorkerError(f"The Ray cluster at {address} can't be used: {cause}.") from error
        os.environ.update(own_home)
        yield


def head_address(address: str) -> IPv4Address | IPv6Address:
    """Connects to see, because Ray would wait many minutes for a head node that isn't there."""
    try:
        parts = urlsplit(f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError(address)
        with socket.create_connection((parts.hostname, parts.port), CONNECT_SECONDS) as connection:
            return ip_address(connection.getpeername()[0])
    except ValueError:
        raise InputError(
            f"{address!r} is no Ray address; give the head node's HOST:PORT, auto or local."
        ) from None
    except OSError as error:
        raise WorkerError(f"No Ray cluster answers at {address}.") from error
