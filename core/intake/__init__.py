"""Typed addresses, files and search results to targets."""
