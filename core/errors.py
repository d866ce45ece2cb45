"""Errors whose message is one sentence for the user."""


class SitelensError(Exception):
    """Something the user can put right. The message says what, and is shown as it is."""


class InputError(SitelensError):
    """A file, address, option or setting can't be used."""


class ModelError(SitelensError):
    """A language model or classifier can't be fetched, loaded or run."""
