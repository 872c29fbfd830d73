"""Numbers as people write them: decimal commas, thousands marks, signs and units."""

import unicodedata
from itertools import pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covary.tables.column import SPACE, Column, keep, mask, matches, option

GAPS = " '’\u00a0\u2009\u202f"  # thousands marks that can mean nothing else
SYMBOLS = r"(?:[A-Z]{1,2})?\$|[€£¥₹₩₽%]|USD|EUR|GBP|CHF|kr\.?|zł|Kč"
UNIT = r"[a-zA-ZµμΩÅ°‰℃][a-zA-Zµμ°/²³^23]{0,8}"


def _number(decimal: str, thousands: str, *more: str) -> str:
    whole = "|".join([r"\d+", rf"[1-9]\d{{0,2}}(?:[{thousands}{GAPS}]\d{{3}})+", *more])
    digits = rf"(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"[-+]?(?:(?:{digits})(?:e[-+]?\d+)?|inf|infinity)"


LAKHS = r"[1-9]\d?(?:,\d\d)+,\d{3}"
NUMBER = {".": _number(".", ",", LAKHS), ",": _number(",", ".")}
ANY_NUMBER = "|".join(NUMBER.values())
EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
SIGNS = [
    (r"^(.*\d)[dD]([-+]\d+)$", r"\1e\2"),
    ("[−–]", "-"),
    (r"^\((.+)\)$", r"-\1"),
    (r"^([\d.,]+)-$", r"-\1"),
]
_CELLS_A_CAST = 2**18
_USUAL_GAPS = pa.array(["", "NA"])


def marks_in_use(text: pa.Array) -> str:
    """The decimal marks that some cell proves: "", ".", "," or ".,"."""
    point, comma = (matches(text, pattern) for pattern in NUMBER.values())
    return "." * bool((point & ~comma).any()) + "," * bool((comma & ~point).any())


def undress(text: pa.Array) -> tuple[pa.Array, str]:
    """The cells with a leading minus for negatives, and without a unit that they share."""
    unit = ""
    if matches(text, ".*[０-９].*").any():
        text = pa.array(
            [c and unicodedata.normalize("NFKC", c) for c in text.to_pylist()], text.type
        )
    cells = text.drop_null()
    symbols = pc.extract_regex(cells, f"(?P<s>{SYMBOLS})").drop_null().field("s")
    if len(symbols.unique()) == 1:
        # Beside 12%, a bare 0.15 may mean 15% or 0.15%.
        if symbols[0].as_py() != "%" or matches(cells, ".*%.*|[0.,]+").all():
            text = pc.replace_substring_regex(text, rf"{SPACE}*(?:{SYMBOLS}){SPACE}*", "")
    elif len(cells) and not matches(cells[:1], ANY_NUMBER)[0]:
        found = pc.extract_regex(cells, rf"^[-−+]?[\d.,{GAPS}]*\d{SPACE}?(?P<u>{UNIT})$")
        if not found.null_count and len(units := found.field("u").unique()) == 1:
            unit = units[0].as_py()
            text = pc.utf8_rtrim_whitespace(pc.utf8_slice_codeunits(text, 0, -len(unit)))
    for pattern, replacement in SIGNS:
        text = pc.replace_substring_regex(text, pattern, replacement)
    return text, unit


def looks_numeric(text: pa.Array) -> np.ndarray:
    """Which cells a person would take for a number, whether or not it can be read."""
    before = rf"(?:[-−–(<>~≈≤≥ ]|{SYMBOLS})*"
    dressed = rf"{before}(?:{ANY_NUMBER})(?:d[-+]\d+|{SPACE}?(?:[-)*]+|{SYMBOLS})|{SPACE}{UNIT})?"
    return matches(text, dressed)


def plain_numbers(column: Column, decimal: str | None, marks: str) -> tuple[pa.Array, str]:
    """The cells as a program writes numbers, null where they are none; and their unit.

    The decimal mark is the one given, else the one that the column proves, else the one that
    the rest of the file proves (`marks`).
    """
    text, unit = undress(column.text)
    if decimal is None:
        point, comma = (matches(text, pattern) for pattern in NUMBER.values())
        decimal = "," if comma.sum() > point.sum() else "."
        if (point == comma).all() and (unsure := matches(text, EITHER_WAY)).any():
            if len(marks) == 1:
                decimal = marks
            elif marks or mask(pc.match_substring(keep(text, unsure), ",")).any():
                raise column.error(
                    unsure,
                    "where the mark could set off decimals or thousands. To name the decimal "
                    f"mark, pass {option('decimal', ',')} or {option('decimal', '.')}",
                )
    text = keep(text, matches(text, NUMBER[decimal]))
    thousands = ",."[decimal == ","]
    text = pc.replace_substring_regex(text, f"[{thousands}{GAPS}]", "")
    return pc.replace_substring(text, ",", "."), unit


def to_floats(text: pa.Array) -> np.ndarray:
    """Arrow rounds correctly, so a float that was written in full comes back the same."""
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False, writable=True)


def quick_floats(text: pa.Array, decimal: str | None, marks: str) -> np.ndarray | None:
    """The numbers, if the cells have no frills and leave no doubt. This skips all patterns."""
    top = text[:50]
    doubtful = marks not in ("", ".") or mask(pc.match_substring(top, ",")).any()
    proved = decimal or (marks_in_use(top) or marks or "." if doubtful else ".")
    values = np.empty(len(text))
    # A failing cast still visits every cell, and slowly, so it starts with a few.
    for start, end in pairwise([0, *range(50, len(text), _CELLS_A_CAST), len(text)]):
        part = text[start:end]
        if proved != ".":
            chunks = part.chunks if isinstance(part, pa.ChunkedArray) else [part]
            part = pa.chunked_array([_swapped(chunk, proved == ",") for chunk in chunks], part.type)
        if (floats := _cast(part)) is None:
            return None
        values[start:end] = floats
    return values


def _swapped(text: pa.Array, both_ways: bool) -> pa.Array:
    """With commas for points, which no cast takes. Bytes are quicker to change than cells."""
    text = pa.concat_arrays([text])  # a slice would bring all of its array's bytes
    valid, offsets, letters = text.buffers()
    table = bytes.maketrans(b".,", b",." if both_ways else b",,")
    swapped = pa.py_buffer(bytes(letters or b"").translate(table))
    return pa.Array.from_buffers(text.type, len(text), [valid, offsets, swapped])


def _cast(text: pa.Array) -> np.ndarray | None:
    lengths = pc.binary_length(text)  # far quicker than comparing
    if pc.min(lengths).as_py() in (0, 1, 2) and (gaps := mask(pc.is_in(text, _USUAL_GAPS))).any():
        text = keep(text, ~gaps)
    try:
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
