"""Sites as the Wayback Machine and Common Crawl kept them."""
