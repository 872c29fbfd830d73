"""What covary raises and warns with."""

import difflib
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path


class InputError(ValueError):
    """A mistake in data or arguments. The message names the place and the way out."""


class CovaryWarning(UserWarning):
    """The result stands, but there is something about it that the user should know."""


_collected: ContextVar[list[str] | None] = ContextVar("collected", default=None)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Keep what `warn` is told in a list. Unlike Python's filters, this spares other threads."""
    messages: list[str] = []
    token = _collected.set(messages)
    try:
        yield messages
    finally:
        _collected.reset(token)


def warn(message: str) -> None:
    """Issue a CovaryWarning that points at the caller's own line."""
    if (messages := _collected.get()) is not None:
        messages.append(message)
        return
    package = str(Path(__file__).parent)
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_code.co_filename.startswith(package):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, CovaryWarning, stacklevel=level)


def listing(items: Iterable[object], most: int = 8) -> str:
    """The first few items, for a message."""
    shown = [repr(str(item)) if isinstance(item, str) else str(item) for item in items]
    rest = f" and {len(shown) - most:,} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest


def choices(wrong: object, known: Iterable[object]) -> str:
    """A sentence that offers what could have been meant."""
    known = list(known)
    close = difflib.get_close_matches(str(wrong), [str(name) for name in known], n=1)
    return f"Did you mean {close[0]!r}?" if close else f"Choose from {listing(known, 20)}."
