"""`covary cluster`."""

from typing import Any

import numpy as np
import pandas as pd

import covary
from covary.errors import warn


def analyse(
    table: pd.DataFrame, concentration: float | None, inference: str, seed: int
) -> tuple[Any, dict[str, np.ndarray]]:
    """The model, each row's cluster, and the probability that the row belongs to it."""
    model = covary.DirichletProcessMixture(concentration, inference=inference, random_state=seed)
    counters = [name for name, column in table.items() if _counts_rows(column)]
    if len(counters) < table.shape[1]:
        for name in counters:
            warn(f"Column {name!r} only numbers the rows, so it is not used.")
        table = table.drop(columns=counters)
    model.fit(table)
    probability = model.predict_proba(table).max(axis=1)
    return model, {"cluster": model.labels_, "probability": probability.round(4)}


def _counts_rows(column: pd.Series) -> bool:
    """As 0, 1, 2, … or 1, 2, 3, … do. Left in, it would be cut into stretches."""
    if column.dtype.kind != "f" or len(column) < 10 or column.iloc[0] not in (0, 1):
        return False
    return bool((np.diff(column) == 1).all())
