"""Collapsed Gibbs scans and split–merge moves, compiled.

A cluster keeps the inverse of its posterior Ψ, so a row joins or leaves by a rank-one update, and
its evidence is the sum of the predictive densities of its rows as they join.
"""

import math
from typing import NamedTuple

import numpy as np

from covary.numerics import Array, Indices
from covary.numerics.compiler import compiled, inlined


class Room(NamedTuple):
    """Slots for clusters. Slot 0 stays empty, for the prior predictive."""

    X: Array
    codes: Indices
    kappa: float
    nu: float
    heights: Array  # by a cluster's size: the predictive density's constant, times that size or α
    size: Indices
    mean: Array
    inverse: Array
    log_det: Array
    levels: Array  # counts with the prior's
    totals: Array  # of those, by column
    work: Array


_ROUNDING = 1.0  # nats
# As plain literals, each would make Numba compile another copy of the function that it goes to.
_JOIN, _LEAVE, _GUEST, _WHOLE = np.int64(1), np.int64(-1), np.int64(0), np.int64(3)


@compiled
def fill_heights(out: Array, columns: int, alpha: float, kappa: float, nu: float) -> None:
    """Those of `Room`. Γ(x + 1) = x Γ(x) links each ratio of gammas to the last but one."""
    gammas = earlier = 0.0
    for size in range(len(out)):
        high, low = (nu + size + 1) / 2, (nu + size + 1 - columns) / 2
        if size < 2:
            gammas, earlier = math.lgamma(high) - math.lgamma(low), gammas
        else:
            gammas, earlier = earlier + math.log((high - 1) / (low - 1)), gammas
        width = math.log(math.pi * (1 + 1 / (kappa + size)))
        out[size] = gammas - columns / 2 * width + math.log(size if size else alpha)


@inlined
def _clear(room: Room, k: int) -> None:
    room.size[k], room.log_det[k] = 0, room.log_det[0]
    for a in range(room.X.shape[1]):
        room.mean[k, a] = 0.0
        for b in range(room.X.shape[1]):
            room.inverse[k, a, b] = room.inverse[0, a, b]
    for level in range(room.levels.shape[1]):
        room.levels[k, level] = room.levels[0, level]
    for column in range(room.totals.shape[1]):
        room.totals[k, column] = room.totals[0, column]


@inlined
def _stretch(room: Room, k: int, i: int, sign: int) -> float:
    """The factor on det Ψ if row i joins (+1) or leaves (−1). Leaves Ψ⁻¹(x − mean) in `work`."""
    distance, kappa = 0.0, room.kappa + room.size[k]
    for a in range(room.X.shape[1]):
        pull = 0.0
        for b in range(room.X.shape[1]):
            pull += room.inverse[k, a, b] * (room.X[i, b] - room.mean[k, b])
        room.work[a] = pull
        distance += pull * (room.X[i, a] - room.mean[k, a])
    factor = 1 + sign * kappa / (kappa + sign) * distance
    return factor if factor > 1e-12 else 1e-12


@inlined
def _log_predictive(room: Room, k: int, i: int, own: int) -> float:
    """Of row i given the cluster's other rows, times their number. `own`: is it a member?"""
    others, sign = room.size[k] - own, 1 - 2 * own
    power = sign * (room.nu + room.size[k] + sign) / 2
    value = (
        room.heights[others] - room.log_det[k] / 2 - power * math.log(_stretch(room, k, i, sign))
    )
    for column in range(room.codes.shape[1]):
        code = room.codes[i, column]
        if code >= 0:
            value += math.log((room.levels[k, code] - own) / (room.totals[k, column] - own))
    return value


@inlined
def _move(room: Room, k: int, i: int, sign: int) -> None:
    factor, kappa = _stretch(room, k, i, sign), room.kappa + room.size[k]
    gain = sign * kappa / (kappa + sign) / factor
    for a in range(room.X.shape[1]):
        room.mean[k, a] += sign * (room.X[i, a] - room.mean[k, a]) / (kappa + sign)
        for b in range(room.X.shape[1]):
            room.inverse[k, a, b] -= gain * room.work[a] * room.work[b]
    room.log_det[k] += math.log(factor)
    room.size[k] += sign
    for column in range(room.codes.shape[1]):
        code = room.codes[i, column]
        if code >= 0:
            room.levels[k, code] += sign
            room.totals[k, column] += sign


@inlined
def _pick(log_weights: Array, count: int, uniform: float) -> int:
    top, total = -math.inf, 0.0
    for k in range(count):
        top = log_weights[k] if log_weights[k] > top else top
    for k in range(count):
        if log_weights[k] > top - 40:
            total += math.exp(log_weights[k] - top)
        log_weights[k] = total
    k = 0
    while k < count - 1 and log_weights[k] <= uniform * total:
        k += 1
    return k


@compiled
def scan(room: Room, labels: Indices, uniforms: Array, weights: Array, start: int) -> int:
    """Redraw the labels, which count from 1, from row `start` (Neal 2000, algorithm 3).

    Returns the row at which the slots ran out, or the number of rows.
    """
    used: int = np.int64(1)  # type: ignore[assignment]
    for i in range(len(labels)):
        while used <= labels[i]:
            _clear(room, used)
            used += 1
        _move(room, labels[i], i, _JOIN)
    for i in range(start, len(labels)):
        if used == len(room.size):
            return i
        old, free = labels[i], used
        for k in range(used):
            own = 1 if k == old else 0
            if k and room.size[k] == own:
                weights[k], free = -math.inf, k
            else:
                weights[k] = _log_predictive(room, k, i, own)
        new = _pick(weights, used, uniforms[i])
        if new != old:
            _move(room, old, i, _LEAVE)
            if new == 0:
                new, used = free, used + (free == used)
                _clear(room, new)
            _move(room, new, i, _JOIN)
            labels[i] = new
    return len(labels)


@inlined
def _log_evidence(room: Room, labels: Indices, rows: Indices, first: int, second: int) -> float:
    """Of those `rows` that have either label, as one cluster. It works in slot 1."""
    d, size, origin = room.X.shape[1], 0, -1
    _clear(room, _JOIN)
    total, psi = room.mean[1], room.inverse[1]
    for a in range(d):
        psi[a, a] = 1 / psi[a, a]
    value = 0.0
    for i in rows:
        if labels[i] == first or labels[i] == second:
            origin = i if origin < 0 else origin  # sums about a member keep their digits
            for a in range(d):
                room.work[a] = room.X[i, a] - room.X[origin, a]
                total[a] += room.work[a]
                for b in range(a + 1):
                    psi[a, b] += room.work[a] * room.work[b]
            for column in range(room.codes.shape[1]):
                code = room.codes[i, column]
                if code >= 0:
                    value += math.log(room.levels[1, code] / room.totals[1, column])
                    room.levels[1, code] += 1
                    room.totals[1, column] += 1
            value += room.heights[size]
            size += 1
    log_det, pull = 0.0, room.kappa * size / (room.kappa + size)
    for a in range(d):  # Ψ, and its Cholesky factor in place
        room.work[a] = room.X[origin, a] + total[a] / size
        for b in range(a + 1):
            rest = psi[a, b] - total[a] * total[b] / size + pull * room.work[a] * room.work[b]
            for c in range(b):
                rest -= psi[a, c] * psi[b, c]
            psi[a, b] = math.sqrt(rest) if a == b else rest / psi[b, b]
        log_det += 2 * math.log(psi[a, a])
    return value + (room.nu * room.log_det[0] - (room.nu + size) * log_det) / 2


@compiled
def split_merge(
    room: Room, labels: Indices, uniforms: Array, order: Indices, sides: Indices
) -> None:
    """A proposal for each row of `uniforms`, which is two longer than twice the labels."""
    n = len(labels)
    for proposal in range(len(uniforms)):
        chance = uniforms[proposal]
        i, j = int(chance[-1] * n), int(chance[-2] * (n - 1))
        j += j >= i
        first, second, count = labels[i], labels[j], 2
        order[0], order[1] = i, j
        for row in range(n):
            if (labels[row] == first or labels[row] == second) and row != i and row != j:
                place = 2 + int(chance[n + count - 2] * (count - 1))  # a shuffle, inside out
                order[count] = order[place]
                order[place] = row
                count += 1
        rows = order[:count]
        if first != second:
            # The chance of the reverse proposal is at most 1, so evidence alone fails most merges.
            gain = 0.0
            for a, b, sign in ((first, second, 1), (first, first, -1), (second, second, -1)):
                gain += sign * _log_evidence(room, labels, rows, a, b)
            if gain + _ROUNDING < math.log(chance[0]):
                continue
        _allocate(room, labels, rows, n + proposal, chance, sides)


@inlined
def _allocate(
    room: Room, labels: Indices, order: Indices, fresh: int, uniforms: Array, sides: Indices
) -> None:
    """Split the pair's cluster between them, or merge their two: Dahl's sequential allocation.

    Slots 1 and 2 hold the parts, and 3 the whole. Rows join in the random `order`, which starts
    with the pair and holds only the rows of their clusters.
    """
    first, second = labels[order[0]], labels[order[1]]
    splitting = first == second
    for k in range(1, 4):
        _clear(room, k)
    log_odds = 0.0  # of the split against the whole, over the chance of proposing it
    for place in range(len(order)):
        i = order[place]
        for k in range(1, 4):
            room.work[-k] = _log_predictive(room, k, i, _GUEST)
        left, right = room.work[-1], room.work[-2]
        if place < 2:
            side, either = place, room.work[-1 - place]
        else:
            either = (left if left > right else right) + math.log(1 + math.exp(-abs(left - right)))
            moved = uniforms[place] < math.exp(right - either) if splitting else labels[i] == second
            side = 1 if moved else 0
        log_odds += either - room.work[-3]
        sides[place] = side
        _move(room, 1 + side, i, _JOIN)
        _move(room, _WHOLE, i, _JOIN)
    if math.log(uniforms[0]) < (log_odds if splitting else -log_odds):
        for place in range(len(order)):
            if sides[place]:
                labels[order[place]] = fresh if splitting else first


@compiled
def reassign(labels: Indices, size: Indices, rows: Indices, terms: Array, uniforms: Array) -> None:
    """Redraw these rows' labels among the clusters that exist, given their log densities."""
    for place in range(len(rows)):
        i = rows[place]
        if size[labels[i]] > 1:
            size[labels[i]] -= 1
            for k in range(len(size)):
                terms[place, k] += math.log(size[k])
            labels[i] = _pick(terms[place], len(size), uniforms[place])
            size[labels[i]] += 1
