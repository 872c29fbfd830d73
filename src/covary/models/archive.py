"""The model file: a zip archive of one JSON document and some .npy arrays. No pickle."""

import json
import math
import os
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
_DOCUMENT = "model.json"
_MOST_DOCUMENT_BYTES = 2**28

Document = dict[str, Any]

# What reading a file that is not as it was written can raise.
DAMAGE = (
    zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, ValueError,
    LookupError, TypeError, AttributeError, ArithmeticError, SyntaxError,
)  # fmt: skip


def write(path: str | os.PathLike[str], document: Document) -> None:
    """Arrays may stand anywhere in the document. Each becomes a member of the archive."""
    arrays: list[np.ndarray] = []

    def set_aside(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if not isinstance(value, np.ndarray):
            raise InputError(f"A model file cannot hold {value!r}. Use numbers and text.")
        arrays.append(value)
        return {"$array": f"{len(arrays)}.npy"}

    header = {"format": "covary", "version": FORMAT_VERSION, "written_by": __version__}
    text = json.dumps(header | document, default=set_aside, indent=1, allow_nan=False)
    with atomic_write(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        archive.writestr(zipfile.ZipInfo(_DOCUMENT), text)
        for number, array in enumerate(arrays, 1):
            with archive.open(f"{number}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, version=(1, 0), allow_pickle=False)


def read(stream: IO[bytes]) -> Document:
    with zipfile.ZipFile(stream) as archive:
        if archive.getinfo(_DOCUMENT).file_size > _MOST_DOCUMENT_BYTES:
            raise ValueError("its description is too large")
        text = archive.read(_DOCUMENT)
        header = json.loads(text)
        if header["format"] != "covary":
            raise ValueError("it is another program's")
        if header["version"] > FORMAT_VERSION:
            raise NewerFile(
                f"has format version {header['version']}, and this covary reads up to "
                f"{FORMAT_VERSION}. Upgrade covary to open it."
            )
        size = sum(member.file_size for member in archive.infolist())
        require_memory(size / 4, "This model file", "Open it on a larger machine.")
        unread = set(archive.namelist())

        def fetch(item: Document) -> Any:
            if "$array" not in item:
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
        if dtype.kind not in "fib" or math.prod(shape) * dtype.itemsize != size:
            raise ValueError(f"{name} is not the array that it claims to be")
        member.seek(0)
        return npy.read_array(member, allow_pickle=False)
