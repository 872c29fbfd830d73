"""The bytes of a file or of standard input, out of any compression."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zipfile
import zlib
from pathlib import Path
from typing import Any

from covary.errors import InputError, listing
from covary.tables.limits import check_size

ZIP = b"PK\x03\x04"
_WORKBOOK_PARTS = {"[Content_Types].xml", "content.xml"}


def _only_member(stream: io.BytesIO) -> Any:
    """The one file in an archive, or None if the archive is a workbook."""
    archive = zipfile.ZipFile(stream)
    if _WORKBOOK_PARTS & set(archive.namelist()):
        return None
    names = [name for name in archive.namelist() if not re.search("/$|^__MACOSX/", name)]
    if len(names) != 1:
        raise InputError(f"This archive holds {listing(names) or 'nothing'}. Unpack the table.")
    return archive.open(names[0])


_OPENERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
    ZIP: _only_member,
}
# For a password, or a method that it lacks, zipfile raises RuntimeError.
_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    RuntimeError,
    zlib.error,
    lzma.LZMAError,
    zipfile.BadZipFile,
)


def load(path: str | os.PathLike[str]) -> bytes:
    if path == "-":
        data = _drain(sys.stdin.buffer)
    else:
        with Path(path).expanduser().open("rb") as stream:
            check_size(size := os.fstat(stream.fileno()).st_size, "bytes")
            data = stream.read(size) + _drain(stream)  # a pipe has no size
    for start, opener in _OPENERS.items():
        if re.match(start, data):
            try:
                unpacked = opener(io.BytesIO(data))
                return data if unpacked is None else _drain(unpacked)
            except InputError:
                raise
            except _DAMAGE as error:
                raise InputError(
                    f"The compressed file or workbook is damaged, locked or cut short ({error})."
                ) from None
    return data


def _drain(stream: Any) -> bytes:
    """All of a stream whose size is not known beforehand."""
    data = io.BytesIO()
    while block := stream.read(2**20):
        check_size(data.tell() + len(block), "bytes")
        data.write(block)
    return data.getvalue()
