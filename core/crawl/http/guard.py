"""Decides which addresses may be connected to, and connects to no other."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from itertools import filterfalse
from typing import Any

import httpcore

from sitelens.core.crawl.http.reply import FetchError
from sitelens.core.records.rejection import Reason

Address = IPv4Address | IPv6Address
Resolver = Callable[[str], Awaitable[Sequence[str]]]

MAX_ADDRESSES_TRIED = 3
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


class Guard(httpcore.AnyIOBackend):
    """Resolves each name once, so that a second answer can't differ from the one vetted."""

    def __init__(
        self, resolver: Resolver, allow_private: Iterable[str], archives: Iterable[str]
    ) -> None:
        self._resolver = resolver
        self._admitted = set(archives)
        self._met_public = False
        self._allowed = [ip_network(network, strict=False) for network in allow_private]
        self._resolved: dict[str, list[Address]] = {}

    async def resolve(self, host: str) -> list[Address]:
        if literal := literal_address(host):
            return [literal]
        if host not in self._resolved:
            with suppress(OSError):
                self._resolved[host] = [ip_address(found) for found in await self._resolver(host)]
        if not self._resolved.get(host):
            raise FetchError(Reason.NO_SUCH_HOST, f"{host} has no address in DNS")
        return self._resolved[host]

    async def vet(self, host: str) -> list[Address]:
        addresses = await self.resolve(host)
        others = [a for a in addresses if not any(a in network for network in self._allowed)]
        self._met_public |= any(map(is_public, others))
        for address in filterfalse(is_public, addresses):
            where = host if host == str(address) else f"{host} is at {address}, which"
            if address in others:
                raise FetchError(Reason.PRIVATE_ADDRESS, f"{where} is a private address")
            # The range was opened for the user's own sites, and not for others in the same job.
            if self._met_public and host not in self._admitted:
                raise FetchError(Reason.LED_INSIDE, f"{where} is closed to public sites")
        self._admitted.add(host)
        return addresses

    async def connect_tcp(
        self, host: str, port: int, *args: Any, **options: Any
    ) -> httpcore.AsyncNetworkStream:
        *others, last = (await self.vet(host))[:MAX_ADDRESSES_TRIED]
        for address in others:
            with suppress(httpcore.ConnectError, httpcore.ConnectTimeout):
                return await super().connect_tcp(str(address), port, *args, **options)
        return await super().connect_tcp(str(last), port, *args, **options)
