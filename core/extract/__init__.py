"""HTML to a page's type, main text, date and owner signals."""

import warnings

# trafilatura's downloader, which we don't use, would print this at the top of a command's output.
warnings.filterwarnings("ignore", "SOCKS support in urllib3")
