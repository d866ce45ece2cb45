"""One request and its reply, over guarded connections, bounded in bytes."""

import errno
import ssl
import sys
from collections.abc import Mapping
from importlib.metadata import version

import aiohttp
import certifi
import truststore
from yarl import URL

from sitelens.core.crawl.http.guard import Guard, Resolver
from sitelens.core.crawl.http.reply import FetchError, Reply, decoded
from sitelens.core.crawl.urls import host_of
from sitelens.core.records.rejection import Reason
from sitelens.core.settings import Settings

BOT_NAME = "Sitelens"
HEADERS = {
    "User-Agent": f"{BOT_NAME}/{version('sitelens')} (samples pages to measure LLM-written text)",
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Language": "en",
    "Accept-Encoding": "gzip, br",
}
CONNECT_SECONDS = 10.0
SITE_IDLE_SECONDS = 4.0  # Apache hangs up after 5 s.
MAX_HEADER_BYTES = 2**16  # A content security policy can pass aiohttp's own limit.
MAX_REDIRECT_BYTES = 2**14
MAX_COOKIES = 200
NO_NETWORK = (errno.ENETDOWN, errno.ENETUNREACH, errno.EMFILE, errno.ENFILE, errno.EADDRNOTAVAIL)
NO_ISSUER = (2, 20, 21)  # OpenSSL's codes for a chain that stops short of a root.


def system_tls() -> ssl.SSLContext:
    """Trusts what the system trusts, such as the authority of a company's proxy."""
    if sys.platform in ("darwin", "win32"):
        return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    # Elsewhere truststore uses OpenSSL's files too, but loads them anew for every connection.
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_default_certs()
    files = ssl.get_default_verify_paths()
    if not (files.cafile or files.capath):
        context.load_verify_locations(certifi.where())
    return context


class Connections:
    """Open connections, with their guard and their cookies."""

    def __init__(
        self,
        settings: Settings,
        resolver: Resolver,
        tls: ssl.SSLContext,
        idle_seconds: float = SITE_IDLE_SECONDS,
    ) -> None:
        archives = map(host_of, settings.archives)
        self.guard = Guard(
            resolver, settings.allow_private, archives, has_proxy=bool(settings.proxy)
        )
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                # The user chose the proxy, so its own address needs no vetting.
                resolver=aiohttp.ThreadedResolver() if settings.proxy else self.guard,
                use_dns_cache=False,
                ssl=tls,
                keepalive_timeout=idle_seconds,
            ),
            proxy=settings.proxy or None,
            headers=HEADERS,
            # `unsafe` lets a site that is known by its IP address have cookies.
            cookie_jar=aiohttp.CookieJar(unsafe=True, quote_cookie=False),
            timeout=aiohttp.ClientTimeout(connect=CONNECT_SECONDS),
            middlewares=[_without_repeat],
            auto_decompress=False,
            requote_redirect_url=False,
            max_field_size=MAX_HEADER_BYTES,
        )

    async def close(self) -> None:
        await self._session.close()

    async def exchange(
        self, url: str, headers: Mapping[str, str], limit: int, error_limit: int, html_only: bool
    ) -> Reply:
        """With `html_only`, the body of any other kind of file is left on the server."""
        await self.guard.vet(host_of(url))
        if len(self._session.cookie_jar) > MAX_COOKIES:
            self._session.cookie_jar.clear()
        try:
            async with self._session.get(
                URL(url, encoded=True), headers=headers, allow_redirects=False
            ) as response:
                reply = Reply(url, response.status, response.headers)
                if reply.is_redirect:
                    await _body(response, MAX_REDIRECT_BYTES)  # Or the connection would be closed.
                    return reply
                if reply.ok and html_only and reply.states_type and not reply.is_html:
                    return reply
                limit = limit if reply.ok else error_limit
                body = await _body(response, limit)
        except (aiohttp.ClientError, aiohttp.http.HttpProcessingError, OSError) as error:
            raise _failure(error) from error
        except ValueError as error:
            raise FetchError(Reason.BAD_ADDRESS, "the request can't be written down") from error
        return decoded(reply, body, limit)


async def _without_repeat(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After a hang-up aiohttp would ask again at once, whatever the site's delay."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _failure(error) from error


async def _body(response: aiohttp.ClientResponse, limit: int) -> bytes:
    received = bytearray()
    while len(received) <= limit and (chunk := await response.content.readany()):
        received += chunk
    return bytes(received)


def _failure(error: Exception) -> FetchError:
    def unsent(reason: Reason, detail: str, looks_local: bool = False) -> FetchError:
        return FetchError(reason, detail, connected=False, looks_local=looks_local)

    match error:
        case aiohttp.ClientConnectorCertificateError():
            return FetchError(Reason.TLS, _certificate_fault(error.certificate_error))
        case aiohttp.ClientProxyConnectionError():
            return unsent(Reason.CONNECTION, "the proxy could not be reached", looks_local=True)
        case aiohttp.ClientHttpProxyError():
            return unsent(Reason.CONNECTION, f"the proxy refused it, with status {error.status}")
        case aiohttp.ClientConnectorError():
            return unsent(
                Reason.CONNECTION, "no connection could be made", error.errno in NO_NETWORK
            )
        case aiohttp.ConnectionTimeoutError():
            detail = "the server didn't accept a connection in time"
            return unsent(Reason.TIMEOUT, detail, looks_local=True)
    return FetchError(Reason.CONNECTION, "the server hung up or sent a broken reply")


def _certificate_fault(error: Exception) -> str:
    if getattr(error, "verify_code", None) in NO_ISSUER:
        return (
            "its TLS certificate chain is incomplete: the server leaves out an intermediate "
            "certificate, which a browser would fetch for itself, or this machine lacks the root"
        )
    return f"its TLS certificate is not valid ({getattr(error, 'verify_message', error)})"
