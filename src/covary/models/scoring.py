"""scikit-learn's `score`, for Dask's frames and arrays too."""

from typing import Any

from sklearn.base import is_classifier

from covary.models.on_dask import is_dask


class Scoring:
    """It must come before scikit-learn's mixins."""

    def score(self: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² over all the rows or, for classes, the share that is right."""
        from sklearn.metrics import accuracy_score, r2_score

        y, predicted, weights = (
            each.compute() if is_dask(each) else each
            for each in (y, self.predict(X), sample_weight)
        )
        metric = accuracy_score if is_classifier(self) else r2_score
        return float(metric(y, predicted, sample_weight=weights))
