"""What a fit must know of a partitioned table before it starts: its size, columns and a sample."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from covary import progress
from covary.errors import InputError, collected_warnings, warn
from covary.likelihoods.labels import MOST_CLASSES
from covary.models.base import Labelled
from covary.models.on_dask import is_dask
from covary.models.on_dask.batches import Batch, batches, located
from covary.numerics import Array
from covary.partitioned.partitions import Partitions
from covary.partitioned.whole import chances
from covary.tables.categories import read_labels
from covary.tables.column import Column
from covary.tables.frames import as_target
from covary.tables.labels import Coding
from covary.tables.schema import Input, Schema

SAMPLE = 20_000  # rows. Part of the file format: a model knows its table again by the sample
MOST_LEVELS = 100_000


class Part(NamedTuple):
    """The rows of a partition that have a target."""

    number: int
    start: int  # the place of the first among all such rows
    rows: Labelled


@dataclass(frozen=True)
class Survey:
    parts: Partitions  # of `Part`s, none of them empty
    size: int  # in parts
    count: int
    seed: int
    classes: list[int]  # how many rows each has, if there are any
    sample: Labelled  # all the rows if they are few, in the table's order

    @classmethod
    def of(cls, X: Any, y: Any, seed: int, coding: Coding | None = None, **facts: Any) -> Self:
        """In two passes."""
        if not is_dask(y):
            raise InputError(
                "X is a Dask collection, so y must be one too, in the same partitions."
            )
        if y.ndim > 1 and y.shape[1] > 1:
            raise InputError("On Dask a model has one target. Fit each column of y alone.")
        progress.report("Counting the rows")
        present = batches(X, y=y, **facts).map(_with_target, coding)
        sizes = np.array(present.map(_sizes, len(coding.classes) if coding else 0).compute())
        count, dropped, *classes = sizes.sum(axis=0).tolist()
        name = str(y.name) if hasattr(y, "divisions") and y.ndim == 1 and y.name else "y"
        if not count:
            raise InputError(f"No row has a value for the target {name!r} ({dropped} rows in all).")
        if dropped:
            warn(f"Left out {dropped:,} of {count + dropped:,} rows, where {name!r} is empty.")
        starts = accumulate(sizes[:, 0].tolist(), initial=0)
        places = {k: start for k, start in enumerate(starts) if k < len(sizes) and sizes[k, 0]}
        parts = present.picked(list(places)).map(_part, places)
        progress.report(f"Sampling {count:,} rows")
        sample = _joined(parts.map(_sample, SAMPLE / count, seed).compute(), dropped)
        return cls(parts, len(places), count, seed, classes, sample)

    @property
    def is_whole(self) -> bool:
        return len(self.sample.y) == self.count

    def map(self, function: Callable[..., Any], *shared: Any) -> Partitions:
        return self.parts.map(located, function, *shared)

    def schema(self, mark_gaps: bool) -> tuple[Schema, Array, int]:
        """With the sample's points, and how many rows have gaps. The sample says what kind each
        column is, and a pass finds its range or its levels."""
        progress.report(f"Reading the columns of {self.count:,} rows")
        with collected_warnings() as messages:
            kinds = Schema.learn(self.sample.table, mark_gaps)[0]
        scope = f"In a sample of {len(self.sample.y):,} of the {self.count:,} rows: "
        for message in messages:
            warn(message if self.is_whole else scope + message)
        blank = replace(kinds, inputs=tuple(replace(c, levels=()) for c in kinds.inputs))
        inputs, gaps = self.map(_seen, blank).reduced(_merged)
        sampled = blank.read(self.sample.table)[1].inputs
        columns = (column for _, column in pd.DataFrame(self.sample.table).items())
        inputs = tuple(map(_respelled, inputs, kinds.inputs, sampled, columns, strict=True))
        schema = replace(kinds, inputs=inputs)
        return schema, schema.read(self.sample.table)[0], gaps


def distinct(y: Any) -> Any:
    """The values of a target that has few. Of one that has many, too many for classes."""
    return batches(y).map(_column).reduced(_distinct)


def _column(batch: Batch) -> pd.Series:
    column = pd.DataFrame(batch.X).iloc[:, 0]
    return _distinct([column.rename(column.name or "y")])


def _distinct(columns: Iterable[pd.Series]) -> pd.Series:
    return pd.concat(columns, ignore_index=True).drop_duplicates().head(10 * MOST_CLASSES)


def _with_target(coding: Coding | None, batch: Batch) -> tuple[Batch, int]:
    """And how many rows have none."""

    def read(batch: Batch) -> pd.Series:
        y = batch.facts["y"]
        if coding:
            return coding.read(y, batch.X)
        values, name = as_target(y, batch.X)
        return pd.Series(values, name=name)

    y = located(read, batch)
    batch, kept = batch._replace(facts=batch.facts | {"y": y}), y.notna().to_numpy()
    return batch if kept.all() else batch.take(np.flatnonzero(kept)), int((~kept).sum())


def _sizes(classes: int, present: tuple[Batch, int]) -> list[int]:
    y = present[0].facts["y"]
    return [len(y), present[1], *(np.bincount(y.astype(int), minlength=classes) if classes else ())]


def _part(starts: dict[int, int], present: tuple[Batch, int]) -> Part:
    def read(batch: Batch) -> Labelled:
        facts = dict(batch.facts)
        return Labelled.read(batch.X, facts.pop("y").reset_index(drop=True), **facts)

    batch = present[0]
    return Part(batch.number, starts[batch.number], located(read, batch))


def _sample(share: float, seed: int, part: Part) -> Labelled:
    rows = part.rows
    picked = chances(part.start, len(rows.y), seed) < share
    noise = None if rows.noise is None else rows.noise[picked]
    facts = {name: values[picked] for name, values in rows.facts.items()}
    return replace(rows, table=rows.table[picked], y=rows.y[picked], noise=noise, facts=facts)


def _joined(samples: list[Labelled], dropped: int) -> Labelled:
    first, tables = samples[0], [sample.table for sample in samples]
    if isinstance(first.table, np.ndarray):
        table: Any = np.concatenate(tables)
    else:  # categories that differ among partitions would come out as plain values
        labels = first.table.select_dtypes("category").columns
        table = pd.concat(tables).astype(dict.fromkeys(labels, "category"))
    return Labelled(
        table,
        np.concatenate([sample.y for sample in samples]),
        None if first.noise is None else np.concatenate([sample.noise for sample in samples]),
        first.target,
        dropped,
        {name: np.concatenate([sample.facts[name] for sample in samples]) for name in first.facts},
    )


def _respelled(found: Input, chosen: Input, sampled: Input, column: pd.Series) -> Input:
    """With one spelling of each label, as in memory. `chosen` has the sample's commonest."""
    if found.kind != "category" or isinstance(column.dtype, pd.CategoricalDtype):
        return found
    unsampled = sorted(set(found.levels) - set(sampled.levels))
    labels = pa.array([*chosen.levels, *unsampled])
    if unsampled:
        labels = read_labels(Column(labels, found.name, pd.RangeIndex(len(labels))), merge=True)
    return replace(found, levels=tuple(sorted(set(labels.fill_null("").to_pylist()))))


type Seen = tuple[tuple[Input, ...], int]


def _seen(blank: Schema, part: Part) -> Seen:
    points, schema = blank.read(part.rows.table)
    return _merged([(schema.inputs, int(np.isnan(points).any(axis=0).sum()))])


def _merged(parts: Iterable[Seen]) -> Seen:
    def merged(*alike: Input) -> Input:
        levels = set().union(*(column.levels for column in alike))
        if len(levels) > MOST_LEVELS:
            raise InputError(
                f"Column {alike[0].name!r} has over {MOST_LEVELS:,} different labels. Leave it out."
            )
        low, high = min(column.low for column in alike), max(column.high for column in alike)
        return replace(alike[0], levels=tuple(sorted(levels)), low=low, high=high)

    inputs, gaps = zip(*parts, strict=True)
    return tuple(map(merged, *inputs, strict=True)), sum(gaps)
