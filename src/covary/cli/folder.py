"""A folder of Parquet files, as a Dask frame whose partitions the workers read and write."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa

from covary.cli.source import Source
from covary.errors import InputError
from covary.files import atomic_folder
from covary.partitioned.partitions import Partitions
from covary.tables.reading import Cells

_PARTITION = "32 MiB"  # a larger file is read a few row groups at a time
_HEAD = 10_000  # rows
_ROW_NUMBERS = re.compile(r"__null_dask_index__|__index_level_\d+__")


@dataclass(frozen=True)
class Folder:
    source: Source

    @property
    def path(self) -> str:
        """As the workers must find it."""
        return os.fspath(Path(self.source.path).expanduser().absolute())

    def frame(self, columns: list[str] | None = None) -> Any:
        try:
            frame = dd.read_parquet(self.path, columns, index=False, blocksize=_PARTITION)
        except (ValueError, OSError, pa.ArrowException) as error:
            raise InputError(
                f"{self.source.path} must hold Parquet files, named *.parquet ({error})"
            ) from None
        if not len(names := [name for name in frame.columns if not _ROW_NUMBERS.fullmatch(name)]):
            raise InputError(f"{self.source.path} holds no Parquet files, named *.parquet.")
        return frame[names]

    def cells(self, partition: pd.DataFrame) -> Cells:
        source, index = self.source, pd.RangeIndex(1, len(partition) + 1)
        return Cells(partition.set_axis(index), source.path, source.decimal, source.date_order)

    @cached_property
    def head(self) -> Cells:
        """The first rows, by which columns are named and judged."""
        frame = self.frame()
        for partition in frame.partitions:
            if len(rows := partition.head(_HEAD, compute=False).compute()):
                return self.cells(rows)
        raise InputError(f"{self.source.path} has no rows.")

    def read(self, convert: Callable[[Cells], pd.DataFrame], columns: list[str]) -> Any:
        """What `convert` makes of each partition of these columns."""
        light, meta = Folder(self.source), convert(replace(self.head, raw=self.head.raw[columns]))
        options = {"meta": meta[:0], "enforce_metadata": False, "clear_divisions": True}
        return self.frame(columns).map_partitions(_converted, light, convert, **options)

    def write_beside(self, results: Any, names: list[str], out: str) -> int:
        """A file for each partition, with its own columns under these names and then its results.
        Returns how many rows."""
        own, new = (
            Partitions.of(frame.to_delayed(optimize_graph=False))
            for frame in (self.frame(), results)
        )
        with atomic_folder(out) as draft:
            numbered = own.paired(new).paired({k: k for k in range(results.npartitions)})
            return numbered.sum(_write, draft, names)[0]


def _converted(
    partition: pd.DataFrame, folder: Folder, convert: Callable[[Cells], pd.DataFrame]
) -> pd.DataFrame:
    return convert(folder.cells(partition))


def _write(
    draft: Path, names: list[str], job: tuple[tuple[pd.DataFrame, pd.DataFrame], int]
) -> tuple[int]:
    (own, results), number = job
    parts = own.set_axis(names, axis=1), results
    table = pd.concat([part.reset_index(drop=True) for part in parts], axis=1)
    table.to_parquet(draft / f"part.{number:06}.parquet", index=False)
    return (len(table),)
