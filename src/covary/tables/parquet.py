"""A Parquet file to columns as they are stored."""

import os
from pathlib import Path

import pandas as pd
import pyarrow as pa

from covary.errors import InputError, listing
from covary.tables.limits import check_size
from covary.tables.names import unique_names


def is_parquet(data: bytes) -> bool:
    return data.startswith(b"PAR1") and b"\0" in data[:1000]  # PAR1 could be a column's name


def is_parquet_file(path: str | os.PathLike[str]) -> bool:
    """Whether it can be read where it lies, without a copy of its bytes."""
    if path == "-" or not (file := Path(path).expanduser()).is_file():
        return False
    with file.open("rb") as stream:
        return is_parquet(stream.read(1000))


def read_parquet(data: bytes | str | os.PathLike[str]) -> pd.DataFrame:
    try:
        if isinstance(data, bytes):
            return _frame(_table(pa.BufferReader(data)))
        with pa.OSFile(str(Path(data).expanduser())) as stream:
            return _frame(_table(stream))
    except InputError, MemoryError:
        raise
    except (pa.ArrowException, OSError, ValueError, LookupError) as error:
        raise InputError(f"The Parquet file is damaged or cut short ({error}).") from None


def _table(stream: pa.NativeFile) -> pa.Table:
    from pyarrow.parquet import ParquetFile

    about = (file := ParquetFile(stream, pre_buffer=False)).metadata
    groups = map(about.row_group, range(about.num_row_groups))
    check_size(sum(group.total_byte_size for group in groups), "bytes")
    check_size(about.num_columns, "columns")
    check_size(about.num_columns * about.num_rows, "cells")
    table = file.read()
    table.validate(full=True)  # reading does not check that text is UTF-8
    return table


def _frame(table: pa.Table) -> pd.DataFrame:
    if not table.num_rows:
        raise InputError(
            f"There are no rows of data under the names {listing(table.column_names)}."
        )
    # An index that pandas stored is a column like any other, unless it only numbers the rows.
    noted = table.schema.pandas_metadata or {}
    for field in table.schema:
        if field.name.startswith("__index_level_") and pa.types.is_integer(field.type):
            table = table.drop_columns(field.name)
    for index in noted.get("index_columns", []):
        if isinstance(index, dict) and index["name"] is not None:  # a range is only described
            steps = range(index["start"], index["stop"], index["step"])
            if len(steps) == table.num_rows:
                table = table.append_column(str(index["name"]), pa.array(steps))
    # Parquet has no categories of numbers, so pandas notes them.
    labels = [c["name"] for c in noted.get("columns", []) if c["pandas_type"] == "categorical"]
    names = unique_names(table.column_names)
    labels = [new for old, new in zip(table.column_names, names, strict=True) if old in labels]
    frame = table.rename_columns(names).to_pandas(ignore_metadata=True, types_mapper=_kept)
    frame = frame.astype(dict.fromkeys(labels, "category"))
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="line"))


def _kept(kind: pa.DataType) -> pd.ArrowDtype | None:
    """Left in Arrow, long integers beside a null keep their digits."""
    return pd.ArrowDtype(kind) if pa.types.is_integer(kind) else None
