"""Samples of a large table that show enough of it to start a search from."""

import numpy as np

from covary.inference.information import nearest_rows
from covary.inference.process import Rows
from covary.inference.search import pilot_sizes
from covary.kernels.columns import Scales
from covary.numerics import Array, Indices

_PILOT = 1000  # rows
_PATCHES = 4
_LONG = 20_000  # rows of a series, past which a search starts on stretches of it


def pilot_rows(rows: Rows, rng: np.random.Generator) -> Indices:
    """Random rows. In a series or on a map those would miss fine detail, so there half of
    them crowd about a few centres, ever more thinly, and show every scale."""
    n = len(rows)
    if len(rows.X) > 3 or n <= 2 * _PILOT:
        return np.sort(rng.choice(n, min(n, _PILOT), replace=False))
    coordinates = rows.X / Scales(rows.X, rows.y, 1.0).std[:, None]
    each, reach = _PILOT // 2 // _PATCHES, n // (2 * _PATCHES)
    places = np.arange(each) + np.geomspace(1, reach - each, each).astype(int) - 1
    centres, scattered = np.split(rng.choice(n, _PILOT // 2, replace=False), [_PATCHES])
    patches = [nearest_rows(coordinates, centre, reach)[places] for centre in centres]
    return np.unique(np.concatenate([scattered, *patches]))


def stretches(
    rows: Rows, times: Array, pilot: Indices, first: int, rng: np.random.Generator
) -> list[Rows]:
    """Growing parts of a series, from about `first` rows to all of them. Each has the pilot's
    rows too, which hold the long ranges."""
    if len(rows) <= _LONG:
        return [rows]
    centres, parts = rng.choice(len(rows), _PATCHES, replace=False), []
    for size in pilot_sizes(len(rows), first)[:-1]:
        near = [nearest_rows(times, centre, size // _PATCHES) for centre in centres]
        parts.append(rows.take(np.unique(np.concatenate([pilot, *near]))))
    return [*parts, rows]
