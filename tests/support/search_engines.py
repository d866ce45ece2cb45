"""SearXNG, Brave and SerpApi on loopback, each with the paging and the errors of the real one."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

KEY = "key-3f9a7c"


class Engines(BaseHTTPRequestHandler):
    def do_GET(self):
        address = urlsplit(self.path)
        asked = dict(parse_qsl(address.query))
        self.server.asked.append(asked["q"])
        trouble = self.server.trouble.get(asked["q"])
        status, reply = (trouble and trouble.pop(0)) or self.answer(address.path, asked)
        self.send_response(status)
        self.send_header("Retry-After", "0")
        self.end_headers()
        self.wfile.write(reply.encode() if isinstance(reply, str) else json.dumps(reply).encode())

    def answer(self, path, asked):
        links = self.server.links.get(asked["q"], [])
        if path == "/search":
            start = 8 * (int(asked["pageno"]) - 1)
            results = [{"url": url} for url in links[start:][:8]]
            return 200, {"results": results, "unresponsive_engines": self.server.suspended}
        if path == "/res/v1/web/search":
            if self.headers["X-Subscription-Token"] != KEY:
                return 422, {"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}
            count = int(asked["count"])
            rest = links[count * int(asked["offset"]) :]
            web = {"web": {"results": [{"url": url} for url in rest[:count]]}} if rest else {}
            return 200, {"query": {"more_results_available": len(rest) > count}} | web
        if asked["api_key"] != KEY:
            return 401, {"error": "Invalid API key."}
        page = links[max(0, int(asked["first"]) - 2) :][:10]  # Bing's pages overlap.
        if not page:
            return 200, {"error": "Bing hasn't returned any results for this query."}
        return 200, {"organic_results": [{"link": url} for url in page]}

    def log_message(self, *_):
        pass


@contextmanager
def search_engines(links):
    """Serve `links` by query. `trouble` holds replies to give first; `secrets`, the variables."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Engines) as server:
        url = f"http://127.0.0.1:{server.server_port}"
        server.links, server.asked, server.trouble, server.suspended = links, [], {}, []
        server.secrets = dict.fromkeys(["SEARXNG_URL", "BRAVE_API_URL", "SERPAPI_URL"], url)
        server.secrets |= dict.fromkeys(["BRAVE_API_KEY", "SERPAPI_API_KEY"], KEY)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()
