"""Things that go wrong around a program."""

import sys
from contextlib import contextmanager

import pytest


@contextmanager
def full_disk(room=0):
    """The system fails any write that takes a file past this many bytes."""
    resource = pytest.importorskip("resource")
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def interrupted(job, at=-1):
    """Press Ctrl-C as the job makes that call to a function of covary. Returns how many it made."""
    calls = 0

    def count(frame, *_):
        nonlocal calls
        code = frame.f_code
        if frame.f_globals.get("__name__", "").startswith("covary.") and code.co_name != "__exit__":
            calls += 1
            if calls == at:
                raise KeyboardInterrupt

    before = sys.gettrace()
    sys.settrace(count)
    try:
        job()
    except KeyboardInterrupt:
        if calls != at:
            raise
    else:
        assert not 0 < at <= calls, "the interrupt was swallowed"
    finally:
        sys.settrace(before)
    return calls
