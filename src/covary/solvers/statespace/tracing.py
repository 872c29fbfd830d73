"""Compiles a recursion on small matrices by running it once on symbols that emit instructions.

One source then serves two regimes, neither of which Numba's own loops reach. A state of known
size is unrolled into registers, and its structural zeros and ones cost nothing. Any other state
is padded to a multiple of `LANES`, and its rows are worked on a whole vector at a time.
"""

import hashlib
import inspect
import math
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cache, partialmethod
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from covary.numerics.compiler import compiled

LANES = 8
_REACH = 3  # an index may pass either end of a buffer by less than this, and reads a finite number
_INDEX, _REAL = ir.IntType(64), ir.DoubleType()
_VECTOR = ir.VectorType(_REAL, LANES)


class Symbol:
    """A number in the compiled code. A `wide` index stands for `LANES` neighbouring ones."""

    def __init__(self, builder: Any, value: Any, wide: bool = False) -> None:
        self.builder, self.value, self.wide = builder, value, wide

    def _combine(self, name: str, swapped: bool, other: Any) -> Any:
        if not isinstance(other, Symbol):
            if (name, other) in (("add", 0), ("mul", 1)):
                return self
            if (name, other) == ("mul", 0):
                return 0
        kind = _VECTOR if isinstance(other, Symbol) and other.value.type == _VECTOR else None
        kind = kind or self.value.type
        operands = [_lower(self.builder, x, kind) for x in (self, other)][:: -1 if swapped else 1]
        if kind == _INDEX:
            wide = self.wide or getattr(other, "wide", False)
            return Symbol(self.builder, getattr(self.builder, name)(*operands), wide)
        return Symbol(
            self.builder, getattr(self.builder, f"f{name}")(*operands, flags=["contract"])
        )

    __add__ = __radd__ = partialmethod(_combine, "add", False)
    __mul__ = __rmul__ = partialmethod(_combine, "mul", False)
    __sub__ = partialmethod(_combine, "sub", False)
    __rsub__ = partialmethod(_combine, "sub", True)
    __rtruediv__ = partialmethod(_combine, "div", True)


def _lower(builder: Any, x: Any, kind: Any) -> Any:
    if not isinstance(x, Symbol):
        return kind([float(x)] * LANES if kind == _VECTOR else x)
    if x.value.type == kind:
        return x.value
    first = builder.insert_element(kind(None), x.value, _INDEX(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))


class Buffer:
    """A row-major array. Of an unrolled symmetric matrix, only the upper triangle is kept."""

    def __init__(self, builder: Any, pointer: Any, shape: Any, triangle: bool = False) -> None:
        self.builder, self.pointer, self.shape, self.triangle = builder, pointer, shape, triangle

    def address(self, index: Any) -> Any:
        index = index if isinstance(index, tuple) else (index,)
        offset: Any = 0
        for i, size in zip(sorted(index) if self.triangle else index, self.shape, strict=True):
            offset = offset * size + i
        address = self.builder.gep(self.pointer, [_lower(self.builder, offset, _INDEX)])
        wide = getattr(offset, "wide", False)
        return self.builder.bitcast(address, _VECTOR.as_pointer()) if wide else address

    def __getitem__(self, index: Any) -> Any:
        return Symbol(self.builder, self.builder.load(self.address(index), align=8))

    def __setitem__(self, index: Any, x: Any) -> None:
        if not (self.triangle and index[0] > index[1]):
            address = self.address(index)
            self.builder.store(_lower(self.builder, x, address.type.pointee), address, align=8)


class Tracer:
    """Loops and memory for a state of `size` entries, which is an int or a symbol."""

    def __init__(self, builder: Any, size: Any, workspace: Buffer) -> None:
        self.builder, self.size, self.unrolled = builder, size, isinstance(size, int)
        self._workspace = workspace
        self._taken: list[tuple[Any, ...]] = []

    def range(self, count: Any, step: int = 1) -> Iterator[Any]:
        if isinstance(count, int):
            yield from range(count)
            return
        with cgutils.for_range_slice(self.builder, _INDEX(0), count.value, _INDEX(step)) as (i, _):
            yield Symbol(self.builder, i, wide=step > 1)

    def states(self) -> Iterator[Any]:
        return self.range(self.size)

    def lanes(self) -> Iterator[Any]:
        """The states again, for the last index of an innermost loop."""
        return self.range(self.size, LANES)

    def sum(self, term: Callable[[Any], Any]) -> Any:
        """Σⱼ term(j) over the states."""
        if self.unrolled:
            return sum(map(term, self.lanes()))
        builder = self.builder
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        for j in self.lanes():
            builder.store((term(j) + Symbol(builder, builder.load(total))).value, total)
        kind = ir.FunctionType(_REAL, [_REAL, _VECTOR])
        add = cgutils.get_or_insert_function(
            builder.module, kind, f"llvm.vector.reduce.fadd.v{LANES}f64"
        )
        result = builder.call(add, [_REAL(-0.0), builder.load(total)], fastmath=["reassoc"])
        return Symbol(builder, result)

    def variable(self) -> Buffer:
        """One number, at index 0, that outlives a turn of a loop."""
        return Buffer(self.builder, cgutils.alloca_once(self.builder, _REAL, zfill=True), (1,))

    def carried(self, *rows: Any, symmetric: bool = False) -> Buffer:
        """Zeros, with one for each state in a row, that outlive a turn of a loop."""
        margin, length = self._extent(rows)
        if self.unrolled:
            block = cgutils.alloca_once(self.builder, ir.ArrayType(_REAL, length), zfill=True)
            pointer = self.builder.gep(block, [_INDEX(0), _INDEX(margin)])
        else:
            # Summed afresh, since a symbol that was made in a loop does not outlive it.
            pointer = self._workspace.address(sum(self._extent(r)[1] for r in self._taken) + margin)
            self._taken.append(rows)
        return Buffer(self.builder, pointer, (*rows, self.size), symmetric and self.unrolled)

    def _extent(self, rows: tuple[Any, ...]) -> tuple[Any, Any]:
        """A buffer's margin, and its length with one at each end."""
        margin = _REACH * self.size if rows else LANES
        return margin, math.prod(rows) * self.size + 2 * margin

    def temporary(self, *rows: Any) -> Any:
        """The same within one turn, which lets unrolled code see the constants in it."""
        return defaultdict(int) if self.unrolled else self.carried(*rows)


def workspace_length(size: int) -> int:
    """Room for two matrices, a banded one and a dozen vectors, with their margins."""
    return 2 * size * size + 40 * (size + LANES)


_recursions: dict[str, Callable[..., None]] = {}


@intrinsic(prefer_literal=True)
def _emit(typing_context: Any, key: Any, arrays: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        buffers = []
        for kind, value in zip(arrays, cgutils.unpack_tuple(builder, arguments[1]), strict=True):
            assert kind.layout == "C"
            array = context.make_array(kind)(context, builder, value)
            shape = [Symbol(builder, n) for n in cgutils.unpack_tuple(builder, array.shape)]
            buffers.append(Buffer(builder, array.data, shape))
        _recursions[key.literal_value](builder, *buffers)
        return context.get_dummy_value()

    return numba.void(key, arrays), emit


@cache
def traced(recursion: Callable[..., None], *constants: Any) -> Callable[..., None]:
    """Compile recursion(*constants, builder, *buffers) as a function of C-ordered arrays."""
    # Numba's cache watches only this file, but it keys on what the loop closes over.
    source = Path(inspect.getfile(recursion)).read_bytes()
    key = f"{recursion.__name__}_{hashlib.sha1(source + repr(constants).encode()).hexdigest()[:16]}"
    _recursions[key] = lambda *arguments: recursion(*constants, *arguments)

    def loop(*arrays: Any) -> None:
        _emit(key, arrays)

    loop.__qualname__ = key
    return compiled(loop)
