"""The stages joined: bytes to prose, texts to scores, and a site to its verdict."""
