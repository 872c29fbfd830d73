"""Writing a file so that it is either whole or untouched."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def atomic_write(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """Yield a binary stream whose content replaces `path` only if the block ends well."""
    target = Path(path).expanduser()
    if target.exists() and not target.is_file():  # a pipe or device cannot be replaced
        with target.open("wb") as stream:
            yield stream
        return
    target = target.resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error
    finally:
        with suppress(OSError):  # there is no draft after a success, or a failure to create it
            draft.unlink()


@contextmanager
def atomic_folder(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a draft that becomes `path`, which is absent or empty, only if the block ends well."""
    target = Path(path).expanduser().resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    draft.mkdir()
    try:
        yield draft
        draft.replace(target)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
