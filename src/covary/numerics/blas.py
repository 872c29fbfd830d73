"""SciPy's BLAS and LAPACK, in place, on blocks of column-major matrices.

SciPy's Python wrappers would copy each block and hold the GIL, so these call its C entry points.
Triangular and symmetric matrices live in the lower triangle; the upper is never read.
"""

import ctypes
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from scipy.linalg import cython_blas, cython_lapack

from covary.numerics import Array

_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)
_SHORT = b", int *" in _capsule_name(cython_blas.__pyx_capi__["dgemm"])
_INTEGER = ctypes.c_int if _SHORT else ctypes.c_int64  # SciPy has builds of each


def _routine(module: Any, name: str) -> Callable[..., None]:
    capsule = module.__pyx_capi__[name]
    return ctypes.CFUNCTYPE(None)(_capsule_pointer(capsule, _capsule_name(capsule)))


_gemm, _syrk, _trmm, _trsm, _trsv = (
    _routine(cython_blas, f"d{n}") for n in ("gemm", "syrk", "trmm", "trsm", "trsv")
)
_potrf, _trtri, _lauum = (_routine(cython_lapack, f"d{n}") for n in ("potrf", "trtri", "lauum"))


@lru_cache(4096)
def _int(value: int) -> Any:
    return ctypes.byref(_INTEGER(value))


@lru_cache(16)
def _float(value: float) -> Any:
    return ctypes.byref(ctypes.c_double(value))


def _matrix(A: Array) -> tuple[Any, Any]:
    """The address and leading dimension of a block."""
    rows, columns = A.shape
    if A.size and (A.dtype.char != "d" or (rows > 1 and A.strides[0] != 8)):
        raise TypeError("BLAS needs column-major float64 blocks")
    leading = max(A.strides[1] // 8 if columns > 1 else 1, rows, 1)
    return ctypes.c_void_p(A.ctypes.data), _int(leading)


def _lapack(routine: Callable[..., None], A: Array, *flags: bytes) -> int:
    info = _INTEGER()
    routine(b"L", *flags, _int(len(A)), *_matrix(A), ctypes.byref(info))
    return info.value


def potrf(A: Array) -> bool:
    """A becomes its Cholesky factor. False if it is not positive definite."""
    return _lapack(_potrf, A) == 0


def trtri(L: Array) -> None:
    """L becomes its inverse."""
    _lapack(_trtri, L, b"N")


def lauum(L: Array) -> None:
    """L becomes LᵀL."""
    _lapack(_lauum, L)


def _triangular(routine: Callable[..., None]) -> Callable[..., None]:
    def apply(
        L: Array, B: Array, right: bool = False, transpose: bool = False, scale: float = 1.0
    ) -> None:
        flags = (b"R" if right else b"L", b"L", b"T" if transpose else b"N", b"N")
        routine(*flags, *map(_int, B.shape), _float(scale), *_matrix(L), *_matrix(B))

    return apply


trmm = _triangular(_trmm)  # B becomes L B, or B L
_small_trsm = _triangular(_trsm)
_SOLVED_WHOLE = 96  # rows of L, or 1/4 as many right-hand sides


def trsm(
    L: Array, B: Array, right: bool = False, transpose: bool = False, scale: float = 1.0
) -> None:
    """B becomes L⁻¹ B, or B L⁻¹. By halves it is a third faster, since `gemm` is better tuned."""
    flag = b"T" if transpose else b"N"
    if B.shape[1] == 1 and not right and scale == 1:  # `trsm` would first pack all of L
        return _trsv(b"L", flag, b"N", _int(len(L)), *_matrix(L), _matrix(B)[0], _int(1))
    if len(L) <= _SOLVED_WHOLE or 4 * B.size <= _SOLVED_WHOLE * len(L):
        return _small_trsm(L, B, right, transpose, scale)
    half = len(L) // 16 * 8
    ends, below = [slice(half), slice(half, None)], L[half:, :half]
    first, second = ends if right == transpose else ends[::-1]
    solved, rest = (B[:, first], B[:, second]) if right else (B[first], B[second])
    trsm(L[first, first], solved, right, transpose, scale)
    flags, factors = ((b"N", flag), (solved, below)) if right else ((flag, b"N"), (below, solved))
    sizes = *map(_int, rest.shape), _int(solved.shape[right])
    blocks = *_matrix(factors[0]), *_matrix(factors[1])
    _gemm(*flags, *sizes, _float(-1.0), *blocks, _float(scale), *_matrix(rest))
    trsm(L[second, second], rest, right, transpose)


def syrk(C: Array, A: Array, transpose: bool, scale: float) -> None:
    """C += scale A Aᵀ, or scale AᵀA."""
    sizes = _int(len(C)), _int(A.shape[0 if transpose else 1])
    flag = b"T" if transpose else b"N"
    _syrk(b"L", flag, *sizes, _float(scale), *_matrix(A), _float(1.0), *_matrix(C))


def gemm(C: Array, A: Array, B: Array, transpose: bool, scale: float) -> None:
    """C += scale A Bᵀ, or scale AᵀB."""
    sizes = *map(_int, C.shape), _int(A.shape[0 if transpose else 1])
    flags = (b"T", b"N") if transpose else (b"N", b"T")
    _gemm(*flags, *sizes, _float(scale), *_matrix(A), *_matrix(B), _float(1.0), *_matrix(C))
