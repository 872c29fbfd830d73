"""Whatever a user can cause ends as one message and an exit status."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from covary.cli.messages import say
from covary.errors import InputError

# As a shell reports death by SIGINT and SIGPIPE.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()  # so that a full disk or closed pipe shows up here
        return
    except InputError as error:
        message, status = f"Error: {error}", 1
    except MemoryError:
        message, status = "Error: Out of memory. Use fewer rows or columns, or a larger machine.", 1
    except KeyboardInterrupt:
        message, status = "Interrupted.", _INTERRUPTED
    except BrokenPipeError:
        _abandon_output()
        sys.exit(_PIPE_CLOSED)
    except OSError as error:
        if error.filename is None:
            _abandon_output()
        place = "" if error.filename is None else f"{error.filename}: "
        message, status = f"Error: {place}{error.strerror or error}.", 1
    say(message)
    sys.exit(status)


def _abandon_output() -> None:
    """Or Python would try to flush it again at exit, and complain."""
    if sys.stdout is sys.__stdout__:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
