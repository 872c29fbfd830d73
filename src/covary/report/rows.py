"""The lines of a summary that say what became of the table's rows and columns."""

from covary.errors import listing
from covary.report.summary import Fact
from covary.report.text import count, label
from covary.tables.schema import Schema


def table_facts(
    schema: Schema, used: int, dropped: int, copies: int = 0, with_gaps: int = 0
) -> list[Fact]:
    """`used` includes the `copies`, and the rows `with_gaps` among their numbers or dates."""
    rows = [f"{used:,} used"]
    if dropped:
        rows.append(f"{dropped:,} more left out for lack of a target")
    if copies:
        rows.append(f"exact copies count once, which leaves {used - copies:,}")
    counts = {"used": used, "without_target": dropped, "copies": copies}
    unused = [column.name for column in schema.inputs if column.kind == "unused"]
    inputs = count(len(schema.inputs) - len(unused), "column")
    if unused:
        inputs += f"; not used, being empty or a different label in every row: {_names(unused)}"
    return [
        Fact("Rows", "; ".join(rows), {"rows": counts}),
        Fact("Inputs", inputs, {"unused_columns": unused}),
        _empty_cells(schema, with_gaps),
    ]


def _empty_cells(schema: Schema, with_gaps: int) -> Fact:
    marked = [schema.inputs[k].name for k in schema.marked]
    labelled = [column.name for column in schema.inputs if "" in column.levels]
    said = []
    if with_gaps:
        said.append(
            f"in {count(with_gaps, 'row')}: estimated from the other cells, "
            "with the doubt counted as noise"
        )
    if marked:
        said.append(f"being empty is itself an input for {_names(marked)}")
    if labelled:
        said.append(f"a category of their own in {_names(labelled)}")
    values = {"rows_filled": with_gaps, "marked": marked, "as_category": labelled}
    return Fact("Empty cells", "; ".join(said), {"empty_cells": values})


def _names(names: list[str]) -> str:
    return listing(map(label, names))
