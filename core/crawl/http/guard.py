"""Decides which addresses may be connected to, and connects to no other."""

import asyncio
import re
import socket
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from itertools import chain, filterfalse, zip_longest

from aiohttp.abc import AbstractResolver, ResolveResult

from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.records.rejection import Reason

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Awaitable[Sequence[str]]]

MAX_ADDRESSES_TRIED = 4
# Where only a proxy reaches the outside, a lookup may get no answer at all.
LOOKUP_SECONDS_WITH_PROXY = 2.0
OUTSIDE_NAME = re.compile(
    r".+\.(?!(local|localhost|localdomain|internal|intranet|private|lan|corp|home|arpa)$)"
    r"[a-z][a-z0-9-]+"
)
GLOBAL_UNICAST = ip_network("2000::/3")
NAT64 = ip_network("64:ff9b::/96")
# `is_global` passes these on some Python versions.
SPECIAL = [ip_network(net) for net in ("192.0.0.0/24", "192.88.99.0/24", "2002::/16", "3fff::/20")]
# Azure's platform services answer inside every machine, at an address that looks public.
SPECIAL.append(ip_network("168.63.129.16/32"))

# Dead names are slow to resolve, and would starve asyncio's few default threads.
_lookups = ThreadPoolExecutor(64, thread_name_prefix="dns")


async def system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().run_in_executor(
        _lookups, socket.getaddrinfo, host, None, 0, socket.SOCK_STREAM
    )
    return [str(entry[4][0]) for entry in found]


def is_public(address: Address) -> bool:
    if isinstance(address, IPv6Address):
        if address in NAT64:
            return is_public(IPv4Address(address.packed[-4:]))
        if address not in GLOBAL_UNICAST:
            return False
    special = address.is_multicast or any(address in network for network in SPECIAL)
    return address.is_global and not special


def literal_address(host: str) -> Address | None:
    try:
        return ip_address(host)
    except ValueError:
        return None


def interleaved(addresses: Sequence[Address]) -> list[Address]:
    """The two families in turn, so that a broken one can't use up the tries (RFC 8305)."""
    first = [each for each in addresses if each.version == addresses[0].version]
    second = [each for each in addresses if each.version != addresses[0].version]
    return [each for each in chain(*zip_longest(first, second)) if each is not None]


class Guard(AbstractResolver):
    """Resolves each name once, so that a second answer can't differ from the one vetted."""

    def __init__(
        self,
        resolver: Resolver,
        allow_private: Iterable[str],
        archives: Iterable[str],
        *,
        has_proxy: bool = False,
    ) -> None:
        self._resolver = resolver
        self._admitted = set(archives)
        self._has_proxy = has_proxy
        self._met_public = False
        self._allowed = [ip_network(network, strict=False) for network in allow_private]
        self._resolved: dict[str, list[Address]] = {}
        self._vetted: dict[str, list[Address]] = {}

    async def addresses(self, host: str) -> list[Address]:
        """None at all if the name is left for the proxy to resolve."""
        if literal := literal_address(host):
            return [literal]
        if host not in self._resolved:
            self._resolved[host] = await self._look_up(host)
        return self._resolved[host]

    async def _look_up(self, host: str) -> list[Address]:
        found: Sequence[str] = ()
        unanswered = False
        try:
            async with asyncio.timeout(LOOKUP_SECONDS_WITH_PROXY if self._has_proxy else None):
                found = await self._resolver(host)
        except OSError as error:
            unanswered = error.errno == socket.EAI_AGAIN
        lacks_outside_dns = self._has_proxy and not any(self._resolved.values())
        if found or (lacks_outside_dns and OUTSIDE_NAME.fullmatch(host)):
            return list(dict.fromkeys(map(ip_address, found)))
        detail = f"DNS gave no answer for {host}" if unanswered else f"{host} has no address in DNS"
        raise FetchError(Reason.NO_SUCH_HOST, detail, connected=False, looks_local=unanswered)

    async def vet(self, host: str) -> list[Address]:
        if host in self._vetted:
            return self._vetted[host]
        addresses = await self.addresses(host)
        others = [a for a in addresses if not any(a in network for network in self._allowed)]
        self._met_public |= not addresses or any(map(is_public, others))
        for address in filterfalse(is_public, addresses):
            where = host if host == str(address) else f"{host} is at {address}, which"
            if address in others:
                raise FetchError(Reason.PRIVATE_ADDRESS, f"{where} is a private address")
            # The range was opened for the user's own sites, and not for others in the same job.
            if self._met_public and host not in self._admitted:
                raise FetchError(Reason.LED_INSIDE, f"{where} is closed to public sites")
        self._vetted[host] = addresses
        return addresses

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_UNSPEC
    ) -> list[ResolveResult]:
        """Where aiohttp may connect. It doesn't ask about an IP address, so vet that first."""
        return [
            ResolveResult(
                hostname=host,
                host=str(address),
                port=port,
                family=socket.AF_INET6 if address.version == 6 else socket.AF_INET,
                proto=0,
                flags=socket.AI_NUMERICHOST | socket.AI_NUMERICSERV,
            )
            for address in interleaved(await self.vet(host))[:MAX_ADDRESSES_TRIED]
        ]

    async def close(self) -> None:
        """aiohttp requires it."""
