"""WARC files as other crawlers write them."""

import gzip
import subprocess

from sites import article_html

HTML = "Content-Type: text/html; charset=utf-8"


def record(url, body, *, headers=(HTML,), status="200 OK", day="2024-05-01", kind="response"):
    body = body.encode() if isinstance(body, str) else body
    block = "\r\n".join([f"HTTP/1.1 {status}", *headers, "", ""]).encode() + body
    header = (
        f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Date: {day}T08:00:00Z\r\nWARC-Target-URI: {url}\r\n"
        f"Content-Type: application/http; msgtype=response\r\nContent-Length: {len(block)}\r\n\r\n"
    )
    return header.encode() + block + b"\r\n\r\n"


def blog_records(site, articles):
    return [
        record(f"https://{site}/blog/post-{n}", article_html(*article))
        for n, article in enumerate(articles)
    ]


def packed(records):
    return b"".join(gzip.compress(each, 1) for each in records)


def wget(urls, folder, *, whole_sites=False):
    """Save the pages with the real wget, which follows no link to another host."""
    command = ["wget", "-q", "--no-proxy", "--no-config", "-nd", "--delete-after", "-i-"]
    command += ["--warc-file=saved", *(["--recursive"] if whole_sites else [])]
    subprocess.run(command, input="\n".join(urls), text=True, cwd=folder, timeout=300)
    return folder / "saved.warc.gz"
