"""A target of class labels, of any type, as the numbers 0, 1, 2 and so on."""

from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from covary.errors import InputError, listing
from covary.likelihoods.labels import MOST_CLASSES
from covary.numerics import Indices
from covary.tables.categories import flag_alike
from covary.tables.frames import one_column, row_names


@dataclass(frozen=True)
class Coding:
    classes: np.ndarray  # sorted, as scikit-learn's scorers take them to be
    codes: Indices  # of each class

    @classmethod
    def learn(cls, y: Any, table: Any) -> Coding:
        labels, name = _labels(y, table, quiet=True)  # reading the labels warns
        seen = np.asarray(pd.unique(labels[~pd.isna(labels)]))
        if seen.dtype.kind == "O" and len(seen):  # numbers that an empty cell had made objects
            seen = pd.Series(seen, dtype=object).infer_objects().to_numpy()
        if seen.dtype.kind == "c" or (seen.dtype.kind == "f" and not _are_labels(seen)):
            raise InputError(
                f"Unknown label type: the target {name!r} is continuous, with values such as "
                f"{listing(seen, 3)}. Use GPRegressor, or turn the values into text."
            )
        if not 2 <= len(seen) <= MOST_CLASSES:
            raise InputError(
                f"The target {name!r} has {len(seen):,} class{'es' * (len(seen) != 1)}"
                f"{' (' + listing(seen, 3) + ')' if len(seen) else ''}, and a classifier needs "
                f"2 to {MOST_CLASSES}. Check that it is the right column."
            )
        try:
            classes = np.sort(seen)
        except TypeError:  # text among numbers
            classes = seen[np.argsort(seen.astype(str))]
        if all(isinstance(label, str) for label in classes):
            flag_alike(name, pa.array(classes.tolist()))
        return cls(classes, np.arange(len(classes)))

    def in_order(self, y: Any) -> Coding:
        """With codes that follow the classes' own order."""
        dtype = getattr(y.iloc[:, 0] if isinstance(y, pd.DataFrame) else y, "dtype", None)
        if isinstance(dtype, pd.CategoricalDtype) and dtype.ordered:
            places = dtype.categories.get_indexer(self.classes)
            return replace(self, codes=np.argsort(np.argsort(places)))
        if len(self.classes) > 2 and not all(isinstance(c, Real) for c in self.classes):
            raise InputError(
                f"The order of {listing(self.classes, 4)} is not known. Number the classes, or "
                "pass pandas.Categorical(y, categories=[...], ordered=True)."
            )
        return self

    @property
    def names(self) -> list[str]:
        """Of the classes, in the order of their codes."""
        return list(map(class_name, self.classes[np.argsort(self.codes)]))

    def read(self, y: Any, table: Any) -> pd.Series:
        """The codes, with NaN for an empty label."""
        labels, name = _labels(y, table)
        places = pd.Index(self.classes, dtype=object).get_indexer(pd.Index(labels, dtype=object))
        if len(unknown := np.flatnonzero((places < 0) & ~pd.isna(labels))):
            raise InputError(
                f"The target {name!r} is {listing(labels[unknown[:1]])} in "
                f"{row_names(table, unknown)}, and the model knows only {listing(self.classes)}. "
                "Fit it again on all the rows."
            )
        return pd.Series(np.where(places < 0, np.nan, self.codes[places]), name=name)

    def describe(self) -> dict[str, Any]:
        """For the model file."""
        classes = self.classes.astype(str) if self.classes.dtype.kind in "mMS" else self.classes
        return {"labels": classes.tolist(), "type": self.classes.dtype.str, "codes": self.codes}

    @classmethod
    def restore(cls, stored: dict[str, Any]) -> Coding:
        classes, codes = np.array(stored["labels"], dtype=stored["type"]), stored["codes"]
        if sorted(codes.tolist()) != list(range(len(classes))):
            raise ValueError("its record of the classes is not whole")
        return cls(classes, codes)


def class_name(label: Any) -> str:
    """A whole number that was read as a float is written without a point."""
    return str(label).removesuffix(".0") if isinstance(label, float) else str(label)


def _are_labels(values: np.ndarray) -> bool:
    return bool(np.isfinite(values).all() and (len(values) <= 2 or (values % 1 == 0).all()))


def _labels(y: Any, table: Any, quiet: bool = False) -> tuple[np.ndarray, str]:
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        y = np.array(y, dtype=None if all(isinstance(label, str) for label in y) else object)
    elif isinstance(y, pd.api.extensions.ExtensionArray):
        y = pd.Series(y)
    column, name = one_column(y, table, "label", quiet)
    plain = isinstance(column.dtype, np.dtype)
    labels = np.asarray(column if plain else column.astype(object))
    if labels.dtype.kind in "OU":
        blank = [each for each in pd.unique(labels) if isinstance(each, str) and not each.strip()]
        if blank:
            labels = labels.astype(object)
            labels[pd.Series(labels).isin(blank).to_numpy()] = None
    return labels, name
