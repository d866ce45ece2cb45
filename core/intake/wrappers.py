"""The address inside that of a redirector, a mail filter, a cache, an archive or a translator."""

import base64
import re
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

_GOOGLE = r"google\.(?:com?\.)?[a-z]{2,3}"
# By host and path, the parameters that may hold the address.
_IN_PARAMETER = {
    rf"(?:\w+\.)?{_GOOGLE}/(?:url|imgres|aclk)": ("q", "url", "imgrefurl", "adurl"),
    rf"translate\.(?:{_GOOGLE}|googleusercontent\.com)/.*": ("u",),
    r"(?:googleadservices\.com|[\w.]+\.doubleclick\.net)/.*": ("adurl",),
    r"(?:\w+\.)?(?:facebook|messenger)\.com/l\.php|l\.(?:instagram\.com|threads\.\w+)/": ("u",),
    r"(?:m\.)?youtube\.com/redirect": ("q",),
    r"linkedin\.com/(?:redir|safety)/.*|out\.reddit\.com/.*|medium\.com/r/?": ("url",),
    r"[\w.]+\.safelinks\.protection\.(?:outlook\.com|office365\.us)/.*": ("url",),
    r"slack-redir\.net/link|steamcommunity\.com/linkfilter/?|disq\.us/url": ("url", "u"),
    r"go\.(?:skimresources|redirectingat)\.com/|redirect\.viglink\.com/": ("url", "u"),
    r"translatetheweb\.com/|microsofttranslator\.com/bv\.aspx": ("a",),
    r"(?:\w+\.)?duckduckgo\.com/l/?": ("uddg",),
    r"(?:\w+\.)?vk\.com/away(?:\.php)?": ("to",),
    r"t\.umblr\.com/redirect": ("z",),
}
_IN_PATH = re.compile(
    rf"""(?:(?:web|wayback)\.)?archive\.org/web/(?:[\d*]+(?:[a-z]{{2}}_)?/)?(.+)
      | archive\.(?:today|ph|is|li|md|vn|fo)/(?:(?:[\d.-]+|newest|oldest|o/\w+)/)?([^/]*[.:].+)
      | (?:{_GOOGLE}/amp|(?:[\w-]+\.)?cdn\.ampproject\.org/[cv])/(?:s/)?([^?]+).*
      | webcache\.googleusercontent\.com/search\?.*?q=cache(?::|%3A)(?:[\w-]{{12}}:)?([^+&]+).*
      | (?:href\.li|anon\.to|anonym\.to)/\?(.+)
      | (?:r\.jina\.ai|12ft\.io)/(http.+)
      | r\.search\.yahoo\.com/.*/RU=([^/]+).*
      | urldefense\.com/v3/__(.+?)__;.*""",
    re.X | re.I,
)
# Nearly every address is no wrapper, and a list may hold millions.
_WORTH_A_LOOK = re.compile(r"\?|://.*/.*[.:]|\.translate\.goog")


def wrapped_address(host: str, url: str) -> str | None:
    if not _WORTH_A_LOOK.search(url):
        return None
    parts = urlsplit(url)
    query = parse_qsl(parts.query, keep_blank_values=True)
    if host.endswith(".translate.goog"):
        # The translator writes a dot as a hyphen, and a hyphen as two.
        name = re.sub("--?", lambda dash: "-" if dash[0] == "--" else ".", host.split(".")[0])
        own = urlencode([pair for pair in query if not pair[0].startswith("_x_tr_")])
        return f"https://{name}{parts.path}{own and '?'}{own}"
    if inner := _IN_PATH.fullmatch(url.partition("://")[2].removeprefix("www.")):
        address = inner[inner.lastindex or 0]
        address = address if "/" in address else unquote(address)
        return re.sub(r"^(https?):/+", r"\1://", address)  # Some servers fold the two slashes.
    return _from_parameters(host.removeprefix("www.") + parts.path.lower(), dict(query))


def _from_parameters(place: str, given: dict[str, str]) -> str | None:
    if place == "bing.com/ck/a" and given.get("u", "").startswith("a1"):
        try:
            return base64.urlsafe_b64decode(given["u"][2:] + "==").decode()
        except ValueError:
            return given["u"]
    if place == "urldefense.proofpoint.com/v2/url":
        return unquote(given.get("u", "").replace("-", "%").replace("_", "/"))
    for pattern, names in _IN_PARAMETER.items():
        if re.fullmatch(pattern, place):
            return next((given[name] for name in names if given.get(name)), None)
    return None
