"""Draws that the samplers share."""

import numpy as np

from covary.numerics import Array, Indices


def choose(log_weights: Array, rng: np.random.Generator) -> Indices:
    """A position along the first axis, in proportion to the weights (the Gumbel-max trick)."""
    return np.argmax(log_weights + rng.gumbel(size=log_weights.shape), axis=0)


def some(count: int, most: int, rng: np.random.Generator) -> Indices:
    """At most `most` of range(count), in order."""
    return np.arange(count) if count <= most else np.sort(rng.choice(count, most, replace=False))
