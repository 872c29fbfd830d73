"""The options that several subcommands share."""

from typing import Annotated, Any

import typer

from covary.errors import InputError


def option(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text)


def _share(level: float) -> float:
    if not 0 < level < 1:
        raise InputError(f"--level must lie between 0 and 1, such as 0.95, not {level:g}.")
    return level


Text = str | None
Texts = list[str] | None
Data = Annotated[
    str, typer.Argument(metavar="DATA", help="CSV, TSV, text, Excel or Parquet; - for a pipe.")
]
Json = Annotated[bool, typer.Option("--json", help="Write JSON, for scripts.")]
Out = Annotated[Text, option("FILE", "Write here, not to standard output.")]
Level = Annotated[
    float, typer.Option(metavar="SHARE", help="What lower to upper should hold.", callback=_share)
]
NoiseColumn = Annotated[Text, option("COLUMN", "Holds each row's known noise variance.")]
Separator = Annotated[Text, option("CHAR", "Between cells: a character, tab or space.")]
Decimal = Annotated[Text, option(".|,", "The decimal mark.")]
DateOrder = Annotated[Text, option("dmy|mdy|ymd", "How to read dates like 01/02/03.")]
Header = Annotated[int | None, option("LINE", "The header's line, or 0 for none.")]
Sheet = Annotated[Text, option("NAME", "A workbook's sheet, or its position from 1.")]
Encoding = Annotated[Text, option("NAME", "Of text that is not UTF-8, such as cp1250.")]
Missing = Annotated[list[str], option("TEXT", "Also means an empty cell. Repeatable.")]


Model = Annotated[str, typer.Argument(metavar="MODEL", help="Saved by covary fit --out.")]
Seed = Annotated[int, option("N", "The same data and seed give the same result.")]
Columns = Annotated[Texts, option("A,B", "The only inputs. Repeatable.")]
Ignore = Annotated[Texts, option("A,B", "Columns to leave out. Repeatable.")]
Category = Annotated[Texts, option("A,B", "Labels that look like numbers. Repeatable.")]
