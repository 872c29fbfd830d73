"""Long work says what it is doing. Only a listener, such as the command, hears it."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

COMPILING = "Compiling for this machine: a few seconds, on the first run only"

_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


def report(activity: str) -> None:
    if listener := _listener.get():
        listener(activity)


@contextmanager
def listening(listener: Callable[[str], None]) -> Iterator[None]:
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)
