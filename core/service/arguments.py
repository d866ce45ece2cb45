"""Checking the arguments that a program gives the API, so that a wrong one is named."""

import inspect
import io
import reprlib
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import wraps
from types import NoneType, UnionType
from typing import Any, BinaryIO, ParamSpec, TypeVar, Union, get_args, get_origin

from pydantic import TypeAdapter, ValidationError

from sitelens.core.errors import InputError

P = ParamSpec("P")
R = TypeVar("R")
_IN_WORDS = {int: "a whole number", bool: "True or False", str: "text", Iterable: "a list"}


def checked(function: Callable[P, R]) -> Callable[P, R]:
    """The function, with each argument converted to its annotated type or else refused.

    So an ID may be a numpy integer, as a data frame gives it.
    """
    signature = inspect.signature(function)

    @wraps(function)
    def call(*arguments: P.args, **keywords: P.kwargs) -> R:
        bound = signature.bind(*arguments, **keywords)
        for name, value in bound.arguments.items():
            bound.arguments[name] = _fitted(name, value, signature.parameters[name].annotation)
        return function(*bound.args, **bound.kwargs)

    return call


def _fitted(name: str, value: Any, annotation: Any) -> Any:
    if annotation is BinaryIO:
        if not hasattr(value, "write") or isinstance(value, io.TextIOBase):
            raise InputError(f"`{name}` must be a file that was opened with open(path, 'wb').")
        return value
    if get_origin(annotation) is Iterable:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return [
            _fitted(name, each, *get_args(annotation)) for each in (value if several else [value])
        ]
    is_union = get_origin(annotation) in (Union, UnionType)
    kinds = [
        get_origin(kind) or kind for kind in (get_args(annotation) if is_union else [annotation])
    ]
    if Any in kinds or not all(isinstance(kind, type) for kind in kinds):
        return value
    if isinstance(value, tuple(kinds)):
        return value
    for kind in {int, bool}.intersection(kinds):
        with suppress(ValidationError):
            return TypeAdapter(kind).validate_python(value)
    plain = [_IN_WORDS[kind] for kind in kinds if kind in _IN_WORDS]
    wanted = " or ".join(plain or [f"a {kind.__name__}" for kind in kinds if kind is not NoneType])
    raise InputError(f"`{name}` must be {wanted}, and {reprlib.repr(value)} isn't.")
