"""What the web server does around the screens."""

import webbrowser
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from threading import Thread

import streamlit as st
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware, RequestResponseEndpoint
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.requests import Request
from starlette.responses import Response

# Crawled text is escaped wherever it is drawn. Should that fail, it still reaches no other host.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


async def _add_policy(request: Request, call_next: RequestResponseEndpoint) -> Response:
    response = await call_next(request)
    response.headers["Content-Security-Policy"] = POLICY
    return response


def guards() -> list[Middleware]:
    return [
        # Streamlit checks the Host of its WebSocket alone, and downloads go over plain HTTP.
        Middleware(TrustedHostMiddleware, allowed_hosts=st.get_option("server.allowedHosts")),
        Middleware(BaseHTTPMiddleware, dispatch=_add_policy),
    ]


@asynccontextmanager
async def announce(_: st.App) -> AsyncIterator[None]:
    url = f"http://{st.get_option('server.address')}:{st.get_option('server.port')}"
    print(f"Sitelens is at {url} (Ctrl+C stops it)", flush=True)
    if not st.get_option("server.headless"):
        Thread(target=webbrowser.open, args=[url], daemon=True).start()
    yield
