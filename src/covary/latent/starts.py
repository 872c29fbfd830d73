"""First positions for a GPLVM's rows. It has many peaks, and the start decides among them."""

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, dijkstra, minimum_spanning_tree

from covary.numerics import Array

_NEIGHBOURS = 8
_LANDMARKS = 100


def principal(Y: Array, count: int, rng: np.random.Generator) -> Array:
    """Principal components with unit variance, one a row. Noise stands in for any that lack."""
    U, spreads, _ = np.linalg.svd(Y - Y.mean(axis=0), full_matrices=False)
    rank = min(count, int((spreads > 1e-8 * spreads[0]).sum()))
    X = rng.standard_normal((count, len(Y)))
    X[:rank] = U[:, :rank].T * np.where((U[:, :rank] ** 3).sum(axis=0) < -1e-8, -1, 1)[:, None]
    X -= X.mean(axis=1, keepdims=True)
    return X / X.std(axis=1, keepdims=True)


def geodesic(Y: Array, count: int, rng: np.random.Generator) -> Array:
    """Landmark Isomap (de Silva & Tenenbaum 2003), which unrolls what PCA would fold."""
    n, squares = len(Y), np.einsum("ij,ij->i", Y, Y)
    distances = np.sqrt(np.maximum(squares + squares[:, None] - 2 * Y @ Y.T, 0) + 1e-9)
    neighbours = min(_NEIGHBOURS, n // 4)
    near = distances <= np.partition(distances, neighbours, axis=1)[:, neighbours, None] + 1e-6
    graph = sparse.csr_array(distances * near)
    if connected_components(graph, directed=False)[0] > 1:
        graph = graph.maximum(_bridges(distances, graph))
    landmarks = rng.permutation(n)[:_LANDMARKS]
    paths = dijkstra(graph, directed=False, indices=landmarks) ** 2
    paths -= paths.mean(axis=0)
    return principal(paths.T, count, rng)


def _bridges(distances: Array, graph: sparse.csr_array) -> sparse.csr_array:
    """The shortest links that join the graph's pieces."""
    count, piece = connected_components(graph, directed=False)
    members = [np.flatnonzero(piece == k) for k in range(count)]
    closest = np.array([distances[rows].min(axis=0) for rows in members])
    gaps = np.array([closest[:, rows].min(axis=1) for rows in members])
    links = sparse.lil_array(graph.shape)
    for a, b in zip(*minimum_spanning_tree(gaps).nonzero(), strict=True):
        j = members[b][closest[a, members[b]].argmin()]
        i = members[a][distances[members[a], j].argmin()]
        links[i, j] = distances[i, j]
    return links.tocsr()
