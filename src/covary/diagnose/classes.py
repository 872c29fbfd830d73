"""A classifier's leave-one-out probabilities, scored beside those of two baselines."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from covary.diagnose.baselines import design
from covary.diagnose.dependence import in_groups
from covary.diagnose.validation import FEWEST_ROWS, Gain
from covary.numerics import Array, Indices, Mask

_MOST_ROWS, _MOST_CELLS = 5000, 500_000
_PENALTIES = (33.0, 1.0, 0.033)  # scikit-learn's alpha
_FOLDS = 5


@dataclass(frozen=True)
class ClassScore:
    log_loss: float
    accuracy: float
    confidence: float  # the mean probability of the likeliest class

    @classmethod
    def of(cls, probabilities: Array, y: Indices) -> ClassScore:
        right = probabilities.argmax(axis=1) == y
        loss, confidence = _losses(probabilities, y).mean(), probabilities.max(axis=1).mean()
        return cls(float(loss), float(right.mean()), float(confidence))


@dataclass(frozen=True)
class ClassValidation:
    rows: int
    scores: dict[str, ClassScore]  # of the "model", a "linear" one and the "mean"
    gains: dict[str, Gain]  # in log loss, over the last two
    chance: float  # the standard error of the accuracy, were the probabilities right
    grouped: bool

    @property
    def miscalibrated(self) -> bool:
        score = self.scores["model"]
        return abs(score.accuracy - score.confidence) > max(2.6 * self.chance, 0.02)


def validate_classes(
    X: Array, categorical: Mask, y: Indices, probabilities: Array, optimism: float
) -> ClassValidation | None:
    """`optimism` is the log loss a row that tuning on these same rows could have saved."""
    if len(y) < 2 * FEWEST_ROWS:
        return None
    most = min(_MOST_ROWS, _MOST_CELLS // len(X))
    rows = np.random.default_rng(0).permutation(len(y))[:most]
    y, probabilities, classes = y[rows], probabilities[rows], probabilities.shape[1]
    shares = (np.bincount(y, minlength=classes) + 0.5) / (len(y) + 0.5 * classes)
    rates = np.tile(shares, (len(y), 1))
    baselines = {"linear": _logistic(design(X[:, rows], categorical), y, rates), "mean": rates}
    losses, sure = _losses(probabilities, y), probabilities.max(axis=1)
    return ClassValidation(
        len(y),
        {name: ClassScore.of(p, y) for name, p in ({"model": probabilities} | baselines).items()},
        {name: _gain(losses, _losses(p, y), optimism) for name, p in baselines.items()},
        float(np.sqrt(sure @ (1 - sure)) / len(y)),
        in_groups(X),
    )


def _losses(probabilities: Array, y: Indices) -> Array:
    return -np.log(np.maximum(probabilities[np.arange(len(y)), y], 1e-15))


def _gain(ours: Array, theirs: Array, optimism: float) -> Gain:
    saved, n = theirs - ours, len(ours)
    error = saved.std(ddof=1) / np.sqrt(n)
    clear = saved.mean() - optimism > stdtrit(n - 1, 0.975) * error
    return Gain(float(saved.mean() / theirs.mean()), float(error / theirs.mean()), bool(clear))


def _logistic(Z: Array, y: Indices, rates: Array) -> Array:
    """Cross-validated, at the best of a few penalties. The rows are in random order."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression

    fold, options = np.arange(len(y)) % _FOLDS, [rates]
    for penalty in _PENALTIES if Z.shape[1] else ():
        out = rates / len(y)  # for a class that the other folds lack
        for held in (fold == k for k in range(_FOLDS) if np.ptp(y[fold != k])):
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                model = LogisticRegression(alpha=penalty).fit(Z[~held], y[~held])
            out[np.ix_(held, model.classes_)] += model.predict_proba(Z[held])
        options.append(out / out.sum(axis=1, keepdims=True))
    return min(options[1:] or options, key=lambda p: _losses(p, y).mean())
