"""Sitelens tells whether a website is mostly written by LLMs. `sitelens.api` is the way in."""
