"""`covary cluster`."""

from typing import Any

import numpy as np
import pandas as pd

import covary


def analyse(
    table: pd.DataFrame, concentration: float | None, inference: str, seed: int
) -> tuple[Any, dict[str, np.ndarray]]:
    """The model, each row's cluster, and the probability that the row belongs to it."""
    model = covary.DirichletProcessMixture(concentration, inference=inference, random_state=seed)
    model.fit(table)
    probability = model.predict_proba(table).max(axis=1)
    return model, {"cluster": model.labels_, "probability": probability.round(4)}
