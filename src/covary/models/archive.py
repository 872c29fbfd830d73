"""The model file: a zip archive of one JSON document and some .npy arrays. No pickle."""

import json
import lzma
import math
import os
import tokenize
import zipfile
import zlib
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from covary import __version__
from covary.errors import InputError
from covary.files import atomic_write
from covary.numerics.memory import require_memory

FORMAT_VERSION = 1
_DOCUMENT, _SEAL = "model.json", "seal.json"
_MOST_DOCUMENT_BYTES = 2**28
_KINDS = "fiub"  # of NumPy's types: floats, integers and booleans

Document = dict[str, Any]

# What reading a file that is not as it was written can raise.
DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError,
    LookupError, TypeError, AttributeError, ArithmeticError, SyntaxError, OSError, lzma.LZMAError,
    tokenize.TokenError,
)  # fmt: skip


def write(path: str | os.PathLike[str], document: Document) -> None:
    """Arrays may stand anywhere in the document. Each becomes a member of the archive."""
    arrays: list[np.ndarray] = []

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray) and value.dtype.kind in "OU":
            return value.tolist()
        if not (isinstance(value, np.ndarray) and value.dtype.kind in _KINDS):
            raise InputError(f"A model file cannot hold {value!r}. Use numbers and text.")
        arrays.append(value)
        return {"$array": f"{len(arrays)}.npy"}

    header = {"format": "covary", "version": FORMAT_VERSION, "written_by": __version__}
    document = header | {"sealed": True} | document
    text = json.dumps(document, default=set_aside, indent=1, allow_nan=False)
    if len(text) > _MOST_DOCUMENT_BYTES:
        raise InputError(
            f"A model file holds {_MOST_DOCUMENT_BYTES >> 20} MiB of names and labels at most. "
            "Group or drop the columns that have the most labels."
        )
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        for number, array in enumerate(arrays, 1):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)
        archive.writestr(zipfile.ZipInfo(_SEAL), _seal(archive))


def _seal(archive: zipfile.ZipFile) -> bytes:
    """The members' checksums. A tool that edits a member mends the zip's own, but not these."""
    members = (member for member in archive.infolist() if member.filename != _SEAL)
    return json.dumps({member.filename: member.CRC for member in members}, sort_keys=True).encode()


def read(stream: IO[bytes]) -> Document:
    with zipfile.ZipFile(stream) as archive:
        if (length := archive.getinfo(_DOCUMENT).file_size) > _MOST_DOCUMENT_BYTES:
            raise ValueError("its description is too large")
        # Parsed, a byte of JSON may take 32. An array is held twice while it is read.
        size = sum(member.file_size for member in archive.infolist())
        require_memory(4 * length + size / 4, "This model file", "Open it on a larger machine.")
        text = archive.read(_DOCUMENT)
        header = json.loads(text)
        if header["format"] != "covary":
            raise ValueError("it is another program's")
        if header["version"] > FORMAT_VERSION:
            raise NewerFile(
                f"has format version {header['version']}, and this covary reads up to "
                f"{FORMAT_VERSION}. Upgrade covary to open it."
            )
        unread = set(archive.namelist())
        sealed = header.get("sealed") or _SEAL in unread  # the earliest files have no seal
        if sealed and (_SEAL not in unread or archive.read(_SEAL) != _seal(archive)):
            raise ValueError("it was changed after it was saved")
        del header

        def fetch(item: Document) -> Any:
            if not isinstance(item.get("$array"), str):
                return item
            unread.remove(item["$array"])
            return _read_array(archive, item["$array"])

        return json.loads(text, object_hook=fetch)


class NewerFile(Exception):
    pass


def _read_array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    with archive.open(name) as member:
        npy.read_magic(member)
        shape, _, dtype = npy.read_array_header_1_0(member)
        size = archive.getinfo(name).file_size - member.tell()
        if dtype.kind not in _KINDS or math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{name} is not the array that it claims to be")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
