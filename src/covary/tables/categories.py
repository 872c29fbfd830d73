"""The labels of a column of text: which are empty, which are one, and which are none at all."""

import unicodedata
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from covary.errors import listing, warn
from covary.tables.column import SPACE, Column, keep, mask, matches, stripped

_ERRORS = r"#(?:n/[ad]|nv|(?-i:[¡¿]?[A-ZÉ/]{3,9})0?[!?])"  # a spreadsheet's, in any language
NEVER_A_LABEL = rf"n/a|<na>|(?-i:NaN|nan|NULL|NaT|\\N)|{_ERRORS}"
ENUMERATED = r"\d\d?(?:[.):] *| +)(?:[-–=<>] *)?[^\d.,±%][^±]+"  # as in surveys: 1. White
_FEWEST_TO_SUSPECT = 8  # labels that start with a digit
_LONGEST_SYMBOL = 3  # letters


def read_labels(column: Column, merge: bool) -> pa.Array:
    coded = column.text.dictionary_encode()
    labels = coded.dictionary
    if not mask(pc.string_is_ascii(labels)).all():
        labels = pa.array([unicodedata.normalize("NFC", label) for label in labels.to_pylist()])
        labels = pc.replace_substring_regex(labels, SPACE, " ")
    empty = matches(labels, NEVER_A_LABEL)
    # R writes NA for a missing label, but among codes like EU and APAC it is a place.
    if (doubtful := mask(pc.equal(labels, "NA"))).any():
        codes = matches(labels, "(?-i:[A-Z]{2,5})") & ~matches(labels, "yes|true|false|male|low")
        empty |= doubtful & ~(codes | empty).all()
    labels = keep(labels, ~empty)
    if merge:
        labels = _merged(column, labels, coded.indices)
    return labels.take(coded.indices)


def loosely(labels: pa.Array) -> pa.Array:
    """Without what differs when one label is typed twice: case, spacing, width, a full stop."""
    return pc.utf8_lower(_respaced(labels))


def _respaced(labels: pa.Array) -> pa.Array:
    labels = pc.utf8_rtrim(pc.utf8_normalize(labels, "NFKD"), ".")
    return pc.replace_substring_regex(labels, r"\s\s+", " ")


def _alike(labels: pa.Array) -> list[list[int]]:
    """The places of the labels that are loosely the same, set by set."""
    key = loosely(labels).dictionary_encode().indices.fill_null(-1).to_numpy() + 1
    groups = defaultdict(list)
    for at in np.flatnonzero((np.bincount(key)[key] > 1) & (key > 0)):
        groups[key[at]].append(int(at))
    return list(groups.values())


def flag_alike(name: object, labels: pa.Array) -> None:
    """Warn of distinct labels that may be one."""
    if groups := _alike(stripped(labels)):
        alike = listing(labels.take(groups[0]).to_pylist())
        warn(f"Column {name!r} has {alike}, which count as different. Is that meant?")


def _merged(column: Column, labels: pa.Array, codes: pa.Array) -> pa.Array:
    """Each label in its commonest spelling."""
    if not (groups := _alike(labels)):
        return labels
    counts = np.bincount(codes.drop_null().to_numpy(), minlength=len(labels))
    chosen, joined, apart = np.arange(len(labels)), [], []
    for group in groups:
        spellings = labels.take(group)
        if _are_one(_respaced(spellings).to_pylist()):
            chosen[group] = group[counts[group].argmax()]
            joined += [spellings.unique().to_pylist()] * (len(spellings.unique()) > 1)
        else:
            apart += group
    if joined:
        others = f", and likewise {len(joined) - 1:,} more" * (len(joined) > 1)
        warn(
            f"Column {column.name!r} has {listing(joined[0])}, which are read as one label"
            f"{others}. To keep them apart, {column.as_labels}."
        )
    if apart:
        flag_alike(column.name, labels.take(apart))
    return labels.take(chosen)


def may_mean(name: str, label: str, level: str) -> bool:
    """Whether a label that the fit never saw is this level of it, which is loosely the same."""
    if _are_one(_respaced(pa.array([label, level])).to_pylist()):
        return True
    if len(level) <= _LONGEST_SYMBOL and {label, level} != {level.lower(), level.upper()}:
        return False  # Co and CO, or mPa and MPa
    warn(f"Column {name!r} has {label!r}, which is read as the fit's {level!r}.")
    return True


def _are_one(spellings: list[str]) -> bool:
    """Case tells symbols apart, like Co and CO or the genotypes AaBb and aabb, but not words."""
    lower = spellings[0].lower()
    word = len(set(filter(str.isalpha, lower))) > 2 or lower == "no"
    usual = {lower, lower.upper(), lower.title(), lower.capitalize()}
    return bool(lower) and (len(set(spellings)) == 1 or (word and usual.issuperset(spellings)))


def flag_unread_values(name: str, labels: pa.Array) -> None:
    """Warn if these distinct labels look like numbers or dates in a spelling that is not known."""
    suspects = matches(labels, r"\W{0,2}\d+[.,]\d+\D.*")
    if len(labels) >= _FEWEST_TO_SUSPECT:
        bands = matches(labels, r"\d{1,3} ?(?:[-–]|to) ?\d{1,3}\b.*|\d\d?[.):] .*")
        suspects |= matches(labels, r"\W{0,2}\d.*|.*\d[.,]\d.*|.*\b(?:19|20)\d\d\b.*") & ~bands
    if 2 * suspects.sum() > len(labels):
        warn(
            f"Column {name!r} has values like {labels[int(suspects.argmax())].as_py()[:60]!r}, "
            f"which are not read as numbers or dates, so they count as {len(labels):,} unrelated "
            "labels. Write them like 1.5 or 2024-01-31, or if they are labels, pass --category "
            "(dtype='category' in Python)."
        )
