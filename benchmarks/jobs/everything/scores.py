"""From what a timed call returns to one figure of accuracy. Higher is better in each."""

import numpy as np
from scipy.spatial import KDTree


def density(log_densities, data):
    """The mean log density of held-out rows."""
    return np.mean(log_densities)


def classes(probabilities, data):
    """The same, for classes."""
    return np.log(probabilities[np.arange(len(data.y_test)), data.y_test]).mean()


def mixture(model, data):
    """The same, for a model of the rows themselves."""
    return model.score(data.X_test)


def neighbours(places, data):
    """The share of rows whose nearest neighbour in the embedding is among their ten true ones."""
    nearest = KDTree(places).query(places, 2)[1][:, 1:]
    return np.mean((KDTree(data.places).query(data.places, 11)[1] == nearest).any(axis=1))


def value(number, data):
    return number
