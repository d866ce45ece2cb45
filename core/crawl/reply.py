"""A server's answer."""

from dataclasses import dataclass

import httpx

HTML_TYPES = ("text/html", "application/xhtml+xml")


@dataclass(frozen=True)
class Reply:
    url: str
    status: int
    headers: httpx.Headers
    body: bytes = b""
    truncated: bool = False
    """There was more than the limit, and the body is only the start."""

    @property
    def ok(self) -> bool:
        return 200 <= self.status < 300

    @property
    def is_redirect(self) -> bool:
        return self.status in (301, 302, 303, 307, 308) and "location" in self.headers

    @property
    def content_type(self) -> str:
        return self.headers.get("content-type", "")[:200]

    @property
    def is_html(self) -> bool:
        return self.content_type.lower().startswith(HTML_TYPES)
