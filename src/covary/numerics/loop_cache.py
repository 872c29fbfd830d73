"""Compiled loops on disk. Numba finds the folder and packs the code, but its own files are unsafe.

They go stale when a loop's helper or constant changes in another module, as in an upgrade. Their
index can point at another loop's code, after a failed write or when two processes compile at once.
And a full disk or a damaged file fails the call that needed the loop.
"""

import hashlib
import pickle
import re
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import caching, serialize

from covary.files import atomic_write


class LoopCache(caching.FunctionCache):
    """Raises RuntimeError if there is nowhere to write."""

    def __init__(self, loop: Callable[..., Any], *helpers: Callable[..., Any]) -> None:
        super().__init__(loop)
        stamp = b"".join(_stamp(function.__module__) for function in (loop, *helpers))
        self._cache_file = _Files(Path(self.cache_path, self._impl.filename_base), stamp)

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(OSError):  # the next process compiles it again
            super().save_overload(sig, data)


@cache
def _stamp(module: str) -> bytes:
    """It changes with Numba, the module, and the modules of covary that it imports from."""

    def source(name: str) -> bytes:
        return Path(str(sys.modules[name].__file__)).read_bytes()

    imported = re.findall(r"^from (covary\S*) import", source(module).decode(), re.MULTILINE)
    sources = b"".join(map(source, [module, *imported]))
    return hashlib.sha256(numba.__version__.encode() + sources).digest()


class _Files:
    """One for each signature. It starts with a digest of its code and of that code's sources."""

    def __init__(self, stem: Path, stamp: bytes) -> None:
        self.stem, self.stamp = stem, stamp

    def _path(self, key: Any) -> Path:
        return Path(f"{self.stem}.{hashlib.sha256(repr(key).encode()).hexdigest()[:16]}.nbc")

    def _digest(self, code: bytes) -> bytes:
        return hashlib.sha256(self.stamp + code).digest()

    def load(self, key: Any) -> Any:
        with suppress(OSError):
            content = self._path(key).read_bytes()
            if content[:32] == self._digest(code := content[32:]):
                return pickle.loads(code)
        return None

    def save(self, key: Any, compiled: Any) -> None:
        code = serialize.dumps(compiled)
        with atomic_write(self._path(key)) as stream:
            stream.write(self._digest(code) + code)
