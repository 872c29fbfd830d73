"""Pieces of a table on Dask's workers, and the few things that are done with them.

Every step is a pure function of a piece, and sums have a fixed order. So Dask can redo what a lost
worker held, and no digit changes.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, is_dataclass
from functools import partial
from itertools import cycle
from typing import Any, Self
from uuid import uuid4

import dask
import distributed
import numpy as np

from covary.errors import CovaryWarning, collected_warnings
from covary.numerics.memory import usable_bytes
from covary.numerics.threads import add_up, blocks, own_threads

# Graphs go unoptimised, since Dask's culling of delayed tasks takes the square of their number.
_FAN = 8  # results that one task adds up, or sends pieces to
_KEPT = "kept-"
_UNSTOLEN = "split-stage"  # by default Dask lets no worker steal a task of this name

# An inducing basis is broadcast as part of the graph on purpose: only so does it outlive a worker.
_SETTINGS = {"distributed.admin.large-graph-warning-threshold": "1 TB"}


type Step = partial[Any]


class Sized:
    """Dask spills to disk by `sys.getsizeof`, which knows nothing of the arrays inside."""

    def __sizeof__(self) -> int:
        return _bytes(self)


def _bytes(value: Any) -> int:
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, tuple):
        return sum(map(_bytes, value))
    return sum(map(_bytes, vars(value).values())) if is_dataclass(value) else 0


def _client() -> Any:
    """That of the cluster which Dask would use here, or None."""
    return getattr(dask.base.get_scheduler(), "__self__", None)


@contextmanager
def relayed_warnings() -> Iterator[None]:
    """A worker's warnings go to its own log. These reach the client."""
    with collected_warnings() as messages:
        yield
    for message in messages:
        distributed.warn(message, CovaryWarning)


@dataclass(frozen=True)
class Capacity:
    threads: int
    memory: float  # bytes

    @classmethod
    def present(cls) -> Self:
        workers = _client().scheduler_info(-1)["workers"].values() if _client() else ()
        if not workers:
            return cls(dask.system.CPU_COUNT, usable_bytes())
        limits = (worker["memory_limit"] or usable_bytes() for worker in workers)
        return cls(sum(worker["nthreads"] for worker in workers), sum(limits))


class Partitions:
    """Pieces that are worked out anew at each use or, if `kept`, once for each cluster."""

    def __init__(
        self, build: Callable[[], list[Any]], steps: tuple[Step, ...] = (), kept: bool = False
    ) -> None:
        self.build, self.steps, self.is_kept = build, steps, kept
        self._held: tuple[Any, list[Any]] | None = None  # with the client whose workers hold them

    @classmethod
    def of(cls, pieces: list[Any]) -> Partitions:
        return cls(partial(list, pieces))

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_held": None}

    def kept(self, wanted: bool = True) -> Partitions:
        return Partitions(self.build, self.steps, wanted)

    def delayed(self) -> list[Any]:
        if self._held and self._held[0] is _client():
            return self._held[1]
        pieces = self.build()
        if self.steps:  # one task does them all, so a piece never travels in between
            shared = dask.delayed(partial(_run, self.steps))
            pieces = [_beside(piece, _call, shared) for piece in pieces]
        if self.is_kept:
            self._held = _client(), (pieces := _persisted(pieces))
        return pieces

    def _parts(self) -> tuple[Callable[[], list[Any]], tuple[Step, ...]]:
        return (self.delayed, ()) if self.is_kept else (self.build, self.steps)

    def map(self, function: Callable[..., Any], *shared: Any) -> Partitions:
        """function(*shared, piece). What is shared travels once to each worker."""
        build, steps = self._parts()
        return Partitions(build, (*steps, partial(function, *shared)))

    def picked(self, places: list[int]) -> Partitions:
        build, steps = self._parts()
        return Partitions(partial(_picked, build, places), steps)

    def paired(self, others: Partitions | dict[int, Any]) -> Partitions:
        """Each piece with its like among the others. A dict also picks the pieces."""
        return Partitions(partial(_paired, self, others))

    def grouped(self, count: int) -> Partitions:
        """At most this many tuples of consecutive pieces."""
        return Partitions(partial(_grouped, self, count))

    def exchanged(self, count: int) -> Partitions:
        """From pieces that are dicts of parcels by destination, each destination's parcels."""
        return Partitions(partial(_exchanged, self, count))

    def compute(self) -> list[Any]:
        with dask.config.set(_SETTINGS):
            return list(dask.compute(*self.delayed(), optimize_graph=False))

    def sum(self, function: Callable[..., tuple[Any, ...]], *shared: Any) -> tuple[Any, ...]:
        """The results, which are tuples, added up on the workers."""
        return self.map(function, *shared).reduced(add_up)

    def reduced(self, combine: Callable[[Any], Any]) -> Any:
        level = self
        while len(pieces := level.delayed()) > 1:
            level = Partitions.of(pieces).grouped(-(-len(pieces) // _FAN)).map(combine)
        return Partitions.of(pieces).compute()[0]


def _persisted(pieces: list[Any]) -> list[Any]:
    """Dealt out to the workers in turn, since all later work follows the pieces."""
    threads = _client().nthreads() if _client() else {}
    places = cycle([worker for worker in sorted(threads) for _ in range(threads[worker])] or [""])

    name = f"{_KEPT}{uuid4().hex}"

    def placed(number: int, worker: str) -> Any:
        with _on(worker):
            return dask.delayed(_same)(pieces[number], dask_key_name=(name, number, worker))

    with dask.config.set(_SETTINGS):
        kept = map(placed, range(len(pieces)), places, strict=False)
        return list(dask.persist(*kept, optimize_graph=False))


def _on(worker: str) -> AbstractContextManager[Any]:
    """If that worker has died, any other will do."""
    return dask.annotate(workers=worker, allow_other_workers=True) if worker else nullcontext()


def _beside(piece: Any, function: Callable[..., Any], other: Any) -> Any:
    """function(piece, other). If the piece is kept, on its worker: to even out the last seconds
    of a pass, Dask would send the rows to another."""
    if not str(piece.key[0]).startswith(_KEPT):
        return dask.delayed(function)(piece, other)
    with _on(piece.key[2]):
        return dask.delayed(function)(piece, other, dask_key_name=f"{_UNSTOLEN}-{uuid4().hex}")


def _opaque(value: Any) -> Any:
    """Dask would take a dataclass or a long list apart, to look for its own objects."""
    return dask.delayed(partial(_same, value))


def _same(value: Any) -> Any:
    return value


def _call(piece: Any, job: Callable[[Any], Any]) -> Any:
    return job(piece)


@own_threads
def _run(steps: tuple[Step, ...], piece: Any) -> Any:
    for step in steps:
        piece = step(piece)
    return piece


def _picked(build: Callable[[], list[Any]], places: list[int]) -> list[Any]:
    pieces = build()
    return [pieces[k] for k in places]


def _together(*pieces: Any) -> tuple[Any, ...]:
    return pieces


def _paired(source: Partitions, others: Partitions | dict[int, Any]) -> list[Any]:
    pieces = source.delayed()
    if isinstance(others, dict):
        return [_beside(pieces[k], _together, _opaque(other)()) for k, other in others.items()]
    pairs = zip(pieces, others.delayed(), strict=True)
    return [_beside(piece, _together, other) for piece, other in pairs]


def _runs(count: int, most: int) -> list[slice]:
    most = min(count, most)
    return [slice(count * k // most, count * (k + 1) // most) for k in range(most)]


def _grouped(source: Partitions, count: int) -> list[Any]:
    pieces = source.delayed()
    return [dask.delayed(_together)(*pieces[run]) for run in _runs(len(pieces), count)]


def _exchanged(source: Partitions, count: int) -> list[Any]:
    """In stages, so that tasks grow as pieces × log(count), not as pieces × count."""

    def route(bundles: list[Any], to: range) -> list[Any]:
        if len(to) == 1:
            return [dask.delayed(_opened)(*bundles)]
        routed = []
        for run in (runs := _runs(len(to), _FAN)):
            picked = [dask.delayed(_bound_for)(bundle, to[run]) for bundle in bundles]
            joined = [dask.delayed(_joined)(*picked[at]) for at in blocks(len(picked), len(runs))]
            routed += route(joined, to[run])
        return routed

    return route([dask.delayed(_bundle)(piece) for piece in source.delayed()], range(count))


type Bundle = list[tuple[int, Any]]


def _bundle(parcels: dict[int, Any]) -> Bundle:
    return list(parcels.items())


def _bound_for(bundle: Bundle, to: range) -> Bundle:
    return [parcel for parcel in bundle if parcel[0] in to]


def _joined(*bundles: Bundle) -> Bundle:
    return [parcel for bundle in bundles for parcel in bundle]


def _opened(*bundles: Bundle) -> list[Any]:
    return [content for _, content in _joined(*bundles)]
