"""`covary embed`."""

import numpy as np
import pandas as pd

from covary.cli.unlabelled import Analysis
from covary.latent.gplvm_fit import coordinates
from covary.models.gplvm import GPLVM, MOST_COMPONENTS
from covary.solvers.base import require_count


def analysis(components: int, bayesian: bool, seed: int) -> Analysis:
    require_count("--components", components, MOST_COMPONENTS)

    def analyse(table: pd.DataFrame) -> tuple[GPLVM, dict[str, np.ndarray]]:
        model = GPLVM(components, bayesian=bayesian, random_state=seed).fit(table)
        names = coordinates(components).names
        added = dict(zip(names, model.embedding_.T, strict=True))
        if bayesian:
            added |= {f"{n}_std": std for n, std in zip(names, model.embedding_std_.T, strict=True)}
        return model, added

    return analyse
