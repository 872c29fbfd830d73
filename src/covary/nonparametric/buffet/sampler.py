"""A Markov chain over the features that rows have, the scales and the empty cells."""

from dataclasses import dataclass, replace

import numpy as np

from covary.nonparametric.buffet import loops
from covary.nonparametric.buffet.evidence import CONSTANT, RATIOS, SHAPE, Moments
from covary.nonparametric.draws import choose
from covary.nonparametric.processes import IndianBuffetProcess
from covary.numerics import Array, Mask

MOST_FEATURES = 100


@dataclass
class Chain:
    X: Array  # with a guess in each empty cell
    seen: Mask
    Z: Mask
    rng: np.random.Generator
    noise: Array  # each column's variance
    alpha: float = 1.0
    learn_alpha: bool = True
    ratio: float = 1.0
    rate: float = 1.0

    def with_features(self, Z: Mask) -> Chain:
        """A separate chain."""
        chain = replace(self, X=self.X.copy(), Z=Z[:, Z.any(axis=0)])
        chain.draw_scales(chain.moments())
        return chain

    def moments(self) -> Moments:
        return Moments.of(self.Z, self.X)

    def step(self, proposals: int = 2) -> Moments:
        self.scan()
        moments = self.recombine(self.moments(), proposals)
        self.draw_scales(moments)
        return moments

    def scan(self) -> None:
        (n, count), rng, std = self.Z.shape, self.rng, np.sqrt(self.noise)
        births = rng.poisson(self.alpha / n, n)
        slots = min(count + int(births.sum()), MOST_FEATURES) + 1
        mean, root = self.moments().weights(self.ratio)
        Z, M, B = np.zeros((n, slots)), self.ratio * np.eye(slots), np.zeros((slots, len(std)))
        used = slice(count + 1)
        Z[:, 0], Z[:, 1 : count + 1], M[used, used], B[used] = CONSTANT, self.Z, root @ root.T, mean
        X = self.X / std
        loops.scan(
            X, self.seen, Z, Z.sum(axis=0), M, B / std, self.ratio, births,
            1 + rng.permutation(slots - 1), rng.random((n, slots)),
            rng.standard_normal(X.size - np.count_nonzero(self.seen)),
            np.empty(slots), np.empty(len(std)),
        )  # fmt: skip
        np.copyto(self.X, X * std, where=~self.seen)
        self.Z = (Z[:, 1:] > 0)[:, Z[:, 1:].any(axis=0)]

    def recombined(self, k: int, other: int) -> Mask:
        """Feature k, flipped in the rows that have the other; in all rows if that is k itself."""
        return ~self.Z[:, k] if k == other else self.Z[:, k] ^ self.Z[:, other]

    def recombine(self, moments: Moments, proposals: int) -> Moments:
        """Metropolis moves on whole columns, since no single row can turn {a + b, −b} into {a, b}.

        Each undoes itself, so the proposal is symmetric. They integrate the noise out.
        """
        count, scales = self.Z.shape[1], (self.alpha, self.ratio, self.rate)
        present = moments.log_joint(*scales)
        for k, other in self.rng.integers(count, size=(proposals, 2)) if count else ():
            if (column := self.recombined(k, other)).any():
                moved = moments.replaced(k, column, self.Z, self.X)
                if (proposed := moved.log_joint(*scales)) > present - self.rng.exponential():
                    self.Z[:, k], moments, present = column, moved, proposed
        return moments

    def draw_scales(self, moments: Moments) -> None:
        (n, count), rng, d = self.Z.shape, self.rng, len(self.noise)
        self.ratio = float(RATIOS[choose(moments.log_evidence(RATIOS, self.rate), rng)])
        rates = moments.noise_rates(self.ratio, self.rate)
        self.noise = rates / rng.standard_gamma(SHAPE + n / 2, d)
        self.rate = float(rng.gamma(1 + d * SHAPE) / (1 + (1 / self.noise).sum()))
        if self.learn_alpha:
            self.alpha = float(
                rng.gamma(1 + count) / (1 + IndianBuffetProcess().expected_dishes(n))
            )
