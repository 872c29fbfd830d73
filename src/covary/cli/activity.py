"""Progress and warnings, on standard error while the work goes on."""

import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from covary import progress
from covary.cli.messages import say
from covary.errors import CovaryWarning
from covary.report.text import inert

_FIRST_LINE = 5.0  # seconds; each later wait is as long as the work so far, up to the next figure
_LONGEST_WAIT = 60.0


@contextmanager
def shown(first: str) -> Iterator[None]:
    """A spinner on a terminal, and a few plain lines in a log. Each warning is said once."""
    said: set[str] = set()
    lock = threading.Lock()  # workers report too

    def once(message: str) -> None:
        with lock:
            if message not in said:
                said.add(message)
                say(message)

    def warned(message: Warning | str, *_: Any, **__: Any) -> None:
        once(f"Warning: {message}")

    def heard(activity: str) -> None:
        (once if activity == progress.COMPILING else update)(activity)

    with ExitStack() as stack:
        update = stack.enter_context(_spinner(first)) if sys.stderr.isatty() else _throttled()
        stack.enter_context(warnings.catch_warnings(action="always", category=CovaryWarning))
        stack.enter_context(progress.listening(heard))
        warnings.showwarning = warned
        yield


@contextmanager
def _spinner(first: str) -> Iterator[Callable[[str], None]]:
    from rich.console import Console
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    spinner = Spinner("line", Text(inert(first)))
    console = Console(file=sys.stderr, markup=False, emoji=False, highlight=False, soft_wrap=True)
    with Live(spinner, console=console, transient=True, redirect_stdout=False):
        yield lambda activity: spinner.update(text=Text(inert(activity)))


def _throttled() -> Callable[[str], None]:
    start = time.monotonic()
    due = start + _FIRST_LINE

    def update(activity: str) -> None:
        nonlocal due
        if (now := time.monotonic()) >= due:
            due = now + min(now - start, _LONGEST_WAIT)
            say(activity)

    return update
