"""Checks on the files to be written, made before the long work."""

import os
import tempfile
from pathlib import Path

from covary.errors import InputError


def check_destination(option: str, path: str | None, **others: str | None) -> None:
    """`others` are the files that must survive, by what they are to the user."""
    if path is None:
        return
    if path in ("", "-"):
        raise InputError(f"{option} needs the name of a file.")
    target = Path(path).expanduser()
    if target.is_dir() or path.endswith(("/", os.sep)):
        raise InputError(f"{option} {path} is a folder. Give the name of a file.")
    if target.exists() and not target.is_file():  # a pipe or a device
        return
    for role, other in others.items():
        if other and _same(target, Path(other).expanduser()):
            raise InputError(f"{option} {path} would overwrite the {role} file. Give another name.")
    if target.exists() and not os.access(target, os.W_OK):
        raise InputError(f"{option} {path} is read-only. Give another name.")
    _require_writable(option, path)


def check_new_folder(option: str, path: str, data: str) -> None:
    target = Path(path).expanduser()
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{option} {path} exists. Name a new folder, or remove that first.")
    if target.resolve().is_relative_to(Path(data).expanduser().resolve()):
        raise InputError(f"{option} {path} would become part of {data}. Name a folder outside it.")
    _require_writable(option, path)


def _require_writable(option: str, path: str) -> None:
    folder = Path(os.path.realpath(Path(path).expanduser())).parent
    try:
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"{option} {path}: cannot write in {folder}: {error.strerror}.") from None


def _same(a: Path, b: Path) -> bool:
    if a.exists() and b.exists():
        return a.samefile(b)
    return os.path.realpath(a) == os.path.realpath(b)
