"""Each of covary's warnings goes to the request or fit that caused it, whatever its thread."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from covary.errors import CovaryWarning

_heard: ContextVar[list[str] | None] = ContextVar("heard", default=None)


@contextmanager
def routed() -> Iterator[None]:
    """Around the server's whole life. A warning that nobody collects is dropped."""
    usual = warnings.showwarning

    def show(message: Warning | str, category: type[Warning], *place: Any, **more: Any) -> None:
        if not issubclass(category, CovaryWarning):
            usual(message, category, *place, **more)
        elif (heard := _heard.get()) is not None and str(message) not in heard:
            heard.append(str(message))

    with warnings.catch_warnings(action="always", category=CovaryWarning):
        warnings.showwarning = show
        yield


@contextmanager
def collected() -> Iterator[list[str]]:
    heard: list[str] = []
    token = _heard.set(heard)
    try:
        yield heard
    finally:
        _heard.reset(token)
