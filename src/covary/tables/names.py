"""Column names: tidying those of a file, and finding the one that a user means."""

import re
import unicodedata
from collections.abc import Hashable, Iterable, Sequence

from covary.errors import InputError, choices

INVISIBLE = "[\u200b\u200e\u200f\u2060\ufeff]"  # left by web pages, Windows and joined files


def tidy(name: object) -> str:
    """The name with single spaces, none at its ends, and composed accents."""
    return " ".join(unicodedata.normalize("NFC", re.sub(INVISIBLE, "", str(name))).split())


def match_names[Name: Hashable](
    wanted: Iterable[Hashable], available: Iterable[Name]
) -> list[Name | None]:
    """For each wanted name the available one that it means, or None.

    An exact match wins. Otherwise letter case, stray spaces and Unicode normal form are ignored,
    provided that this leaves one candidate, and that no other wanted name spells it exactly.

    >>> match_names(["age ", "Y", "z"], ["Age", "y", "Y"])
    ['Age', 'Y', None]
    """
    wanted = list(wanted)
    exact: dict[Hashable, Name] = {name: name for name in available}
    if all(name in exact for name in wanted):
        return [exact[name] for name in wanted]
    taken = set(wanted)
    loose: dict[str, Name | None] = {}
    for name in exact.values():
        key = tidy(name).casefold()
        loose[key] = None if key in loose or name in taken else name
    return [exact.get(name, loose.get(tidy(name).casefold())) for name in wanted]


def find_columns[Name: Hashable](
    wanted: Iterable[Hashable], available: Iterable[Name], source: str = "The table"
) -> list[Name]:
    """Like `match_names`, but a name without a match is an error. A string is one name."""
    wanted, available = [wanted] if isinstance(wanted, str) else list(wanted), list(available)
    found = []
    for name, match in zip(wanted, match_names(wanted, available), strict=True):
        if match is None:
            raise InputError(f"{source} has no column {name!r}. {choices(name, available)}")
        found.append(match)
    return found


def unique_names(names: Sequence[str]) -> list[str]:
    """Tidy names, with the empty ones called after their position and the repeats numbered.

    >>> unique_names(["", "x ", "x", "x_2"])
    ['column_1', 'x', 'x_3', 'x_2']
    """
    names = [tidy(name) for name in names]
    given = set(names)
    result: dict[str, None] = {}
    for position, name in enumerate(names, 1):
        stem = candidate = name or f"column_{position}"
        count = 1
        while candidate in result or (candidate != name and candidate in given):
            count += 1
            candidate = f"{stem}_{count}"
        result[candidate] = None
    return list(result)
