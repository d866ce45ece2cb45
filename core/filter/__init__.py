"""The rules that keep or drop a page."""
