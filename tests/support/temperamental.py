"""An extractor that misbehaves on request. Child processes import it, so it has its own file."""

import os
import re
import time

from sitelens.core.records.page import Page


def temperamental(fetched, strict):
    if fetched.url == "hang":
        re.match(r"(a+)+$", "a" * 99 + "!")
    if fetched.url == "sleep":
        time.sleep(60)
    if fetched.url == "crash":
        os._exit(1)
    return Page(url=fetched.url)
