"""The observed series, and the scales on which it may be a sum of components."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from covary.inference.process import Rows
from covary.means import Mean
from covary.numerics import Array, Indices
from covary.warps import Log, ShiftedLog, Warp

_RECENT, _EARLIER = 1400, 700  # rows that hyperparameters are learned from
_TOUCHES = 3  # rows
_GROWTH = 20.0  # times the greatest value seen, past which growth is no longer compounded


class BoundedLog(Warp):
    """The logarithm, continued in a straight line above the `knee`. Otherwise the far tail of
    one unlikely rival would decide the mean of a distant forecast."""

    knee: float

    def forward(self, x: Array) -> Array:
        return Log().forward(np.minimum(x, self.knee)) + np.maximum(x / self.knee - 1, 0)

    def inverse(self, w: Array) -> Array:
        beyond = w - np.log(self.knee)
        return self.knee * (np.exp(np.minimum(beyond, 0)) + np.maximum(beyond, 0))

    def log_slope(self, x: Array) -> Array:
        return Log().log_slope(np.minimum(x, self.knee))


@dataclass(frozen=True)
class Scale:
    """The model sees (warp(y) − centre) / unit."""

    name: str
    warp: Warp
    centre: float
    unit: float

    @classmethod
    def of(cls, name: str, y: Array) -> Scale:
        warp = Warp()
        if name == "multiplicative":
            # With zeros, it is the logarithm of y plus half the mean.
            bend = float(np.log1p(2 * y.max() / (y.mean() or 1.0)))
            top = float(y.max()) or 1.0
            warp = BoundedLog(_GROWTH * top) if y.min() > 0 else ShiftedLog(0.0, top, bend)
        warped = warp.forward(y)
        change = float(np.sqrt(np.mean(np.diff(warped) ** 2)))
        return cls(name, warp, float(warped[-1]), change or 1e-6 * (abs(float(warped[0])) or 1.0))

    def forward(self, y: Array) -> Array:
        return (self.warp.forward(y) - self.centre) / self.unit

    @property
    def effect_unit(self) -> float:
        """What turns the model's units into the target's, or into those of its logarithm."""
        warp = self.warp
        return self.unit * (warp.bend / warp.span if isinstance(warp, ShiftedLog) else 1.0)

    def log_jacobian(self, y: Array) -> float:
        return float(self.warp.log_slope(y).sum() - len(y) * np.log(self.unit))


@dataclass(frozen=True)
class History:
    """Rows in order of time."""

    steps: Array
    y: Array
    regressors: Array  # one row each
    excess: Array  # an outlier's extra variance, in units of a design's grain

    def __len__(self) -> int:
        return len(self.y)

    def take(self, rows: Indices | slice) -> History:
        return History(self.steps[rows], self.y[rows], self.regressors[:, rows], self.excess[rows])

    def thinned(self) -> History:
        """The latest rows, which tell of what is quick, and a scatter of the others for what is
        slow. Their evidence is exact: it is that of a series with gaps."""
        if len(self) <= _RECENT + _EARLIER:
            return self
        first = len(self) - _RECENT
        earlier = np.sort(np.random.default_rng(0).choice(first, _EARLIER, replace=False))
        return self.take(np.r_[earlier, first : len(self)])

    @property
    def floor(self) -> float:
        """A series that keeps touching 0 and never passes it, as counts and rain do, cannot."""
        touches = np.count_nonzero(self.y == 0) >= _TOUCHES and self.y.min() == 0
        return 0.0 if touches else -np.inf

    def trusting(self) -> History:
        return replace(self, excess=np.zeros(len(self)))

    @cached_property
    def mean(self) -> Mean:
        """A level and the regressors' effects. Constant and redundant ones drop out."""
        return Mean.linear(self.regressors, self.y, np.ones(len(self.regressors), dtype=bool))

    def rows(self, scale: Scale, grain: float) -> Rows:
        basis, zeros = self.mean.basis(self.regressors), np.zeros(len(self))
        excess = self.excess * grain
        return Rows(self.steps[None], scale.forward(self.y), basis, zeros, gap_noise=excess)
