"""A fitted kernel in plain sentences, one for each term of its sum, in the user's units."""

from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np

from covary import kernels
from covary.kernels import Kernel, Product, Sum
from covary.numerics import Array
from covary.report.hyperparameters import slope
from covary.report.text import figure, label
from covary.solvers.base import Posterior
from covary.tables.schema import Schema
from covary.warps import Warp, Warps

_MOST_TERMS, _MOST_COLUMNS = 12, 4
_IDLE = 20.0  # times its range: a length scale this long is not worth a mention
_SPANS = (("year", 365.25), ("day", 1.0), ("hour", 1 / 24), ("minute", 1 / 1440))
_CYCLES = kernels.Periodic, kernels.Cosine, kernels.DampedOscillator


def describe(
    posterior: Posterior, warps: Warps, schema: Schema, target: str, medians: Array, noisy: bool
) -> list[str]:
    """The largest part comes first, and the noise last. `medians` are those of each input and
    then of the target: where a warp's scale is turned back into the user's."""
    data, alpha = posterior.data, posterior.duals()[:, :1]
    stretch = slope(warps.target, medians[-1])
    words, parts = _Words(schema, warps, medians, data.X), []
    for factors in _terms(posterior.kernel):
        values = Product(tuple(factors)).times(data.X, data.X, alpha)[:, 0] / stretch
        if any(not isinstance(factor, kernels.Constant) for factor in factors):
            parts.append((np.ptp(values), words.sentence(factors, values, label(target, 64))))
    said = [text for _, text in sorted(parts, key=lambda part: -part[0])]
    if len(said) > _MOST_TERMS:
        said[_MOST_TERMS:] = [f"And {len(said) - _MOST_TERMS} smaller terms."]
    said = said or [f"No structure: {label(target)} does not vary with the inputs."]
    noise = figure(np.sqrt(np.median(data.noise)) / stretch)
    said += [f"Noise, with a standard deviation of {noise}."] * noisy
    return said + ["Sizes are those at the median, since the scale is warped."] * bool(warps)


def _terms(kernel: Kernel) -> list[list[Kernel]]:
    """With the brackets multiplied out, unless that makes too many terms."""
    if isinstance(kernel, Sum):
        return [term for part in kernel.kernels for term in _terms(part)]
    if not isinstance(kernel, Product):
        return [[kernel]]
    each = [_terms(part) for part in kernel.kernels]
    if np.prod([float(len(terms)) for terms in each]) > 4 * _MOST_TERMS:
        return [[kernel]]
    return [[factor for term in choice for factor in term] for choice in product(*each)]


def _and(items: list[str]) -> str:
    if len(items) > _MOST_COLUMNS:
        items = [*items[: _MOST_COLUMNS - 1], f"{len(items) - _MOST_COLUMNS + 1} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def _texture(kernel: Any) -> str:
    nu = getattr(kernel, "nu", getattr(kernel, "smoothness", 2) + 0.5)
    rough = nu < 1 or getattr(kernel, "gamma", 2) < 1.5
    return "rough" if rough else "fairly smooth" if nu < 2 else "smooth"


@dataclass(frozen=True)
class _Words:
    schema: Schema
    warps: Warps
    medians: Array
    X: Array  # on the warped scale

    def sentence(self, factors: list[Any], values: Array, target: str) -> str:
        varying = [k for k in factors if not isinstance(k, kernels.Constant)]
        # A cycle is what a product is about, then any other shape, and a line only scales it.
        varying.sort(key=lambda k: (not isinstance(k, _CYCLES), type(k) is kernels.Linear))
        head, *others = varying
        if type(head) is kernels.Linear and not others and not head.categorical.any():
            return f"A straight line: {target} {self._rates(head, values)}."
        text = self.noun(head) + "".join(f", {self.modifier(k, head)}" for k in others)
        return f"{text[0].upper()}{text[1:]}. It moves {target} by up to {figure(np.ptp(values))}."

    def noun(self, k: Any) -> str:
        match k:
            case kernels.Periodic() | kernels.Cosine():
                kind = "cycle" if isinstance(k, kernels.Periodic) else "sine wave"
                return f"a {kind} that repeats every {self._each(k, 'period', 5)}"
            case kernels.DampedOscillator():
                steady = f"stays in step for about {figure(k.quality / np.pi)} periods"
                return f"an oscillation with a period of {self._each(k, 'period', 4)} that {steady}"
            case kernels.Stationary() if self._labels(k).all():
                return f"a level for each value of {self._names(k)}"
            case kernels.Stationary():
                kind = "trend" if self._is_trend(k) else "variation"
                article = "a " * (kind == "trend")
                return f"{article}{_texture(k)} {kind} {self._scales(k)}"
            case kernels.Linear():
                return f"a straight line in {self._names(k)}"
            case kernels.Polynomial():
                return f"a polynomial of degree {k.degree} in {self._names(k)}"
            case kernels.Brownian():
                return f"a random walk in {self._names(k)}"
            case kernels.Gibbs():
                ends = (self.length(k.inputs[0], f(k.lengthscale)) for f in (np.min, np.max))
                return f"smooth variation on scales from {' to '.join(ends)} in {self._names(k)}"
            case kernels.ChangePoint():
                place = self.place(k.inputs[0], k.location)
                return f"a change at {place}, from {self.whole(k.before)}, to {self.whole(k.after)}"
            case kernels.Additive():
                joint = f", and of up to {k.order} of them together" * (k.order > 1)
                return f"a sum of smooth effects of {self._names(k)}{joint}"
            case kernels.Coregion():
                return f"a level for each value of {self._names(k)}"
            case kernels.Rotated() | kernels.Geographic():
                return self._on_a_map(k)
            case kernels.Constant():
                return "a constant"
        where = f" in {self._names(k)}" if hasattr(k, "inputs") else ""
        return f"variation of the {type(k).__name__} kind{where}"

    def whole(self, kernel: Kernel) -> str:
        return " plus ".join(" times ".join(map(self.noun, term)) for term in _terms(kernel))

    def modifier(self, k: Any, head: Kernel) -> str:
        if isinstance(k, kernels.Coregion) or (
            isinstance(k, kernels.Stationary) and self._labels(k).all()
        ):
            return f"which differs with {self._names(k)}"
        if isinstance(k, kernels.Stationary):
            return (
                f"whose {'shape' if isinstance(head, _CYCLES) else 'form'} drifts {self._scales(k)}"
            )
        if type(k) is kernels.Linear:
            return f"whose size changes in a straight line with {self._names(k)}"
        return f"times {self.noun(k)}"

    def _on_a_map(self, k: Any) -> str:
        scales = np.ravel(getattr(k.kernel, "lengthscale", []))
        text = f"{_texture(k.kernel)} variation over {self._names(k)}"
        if isinstance(k, kernels.Geographic) and len(scales):
            unit = " km" * (abs(k.radius - 6371) < 30)
            return f"{text}, on a scale of {figure(scales.mean())}{unit}"
        if isinstance(k, kernels.Rotated) and len(scales) == 2:
            angle = (k.angle + 90 * (scales[1] > scales[0])) % 180
            along = f"{figure(scales.max())} at {angle:.0f}° from the first towards the second"
            return f"{text}, on a scale of {along}, and of {figure(scales.min())} across that"
        return text

    def _rates(self, k: Any, values: Array) -> str:
        X = self.X[k.inputs] - self.X[k.inputs].mean(axis=1, keepdims=True)
        rates, said = np.linalg.lstsq(X.T, values - values.mean())[0], []
        for column, rate in zip(
            k.inputs, rates * [self._stretch(j) for j in k.inputs], strict=True
        ):
            step, size = "unit", 1.0
            if self._dated(column):
                step, size = self._time_unit(np.ptp(self.X[column]) / 2)
            verb = "rises" if rate > 0 else "falls"
            said.append(
                f"{verb} by {figure(abs(rate) * size)} for each {step} of {self._name(column)}"
            )
        return _and(said)

    def _scales(self, k: Any) -> str:
        scales, labels = np.broadcast_to(k.lengthscale, len(k.inputs)), self._labels(k)
        reach = scales / np.where(labels, 1.0, np.ptp(self.X[k.inputs], axis=1) + 1e-300)
        order = [j for j in np.argsort(reach) if reach[j] <= max(_IDLE, reach.min())]
        numbers = [
            f"{self.length(k.inputs[j], scales[j])} in {self._name(k.inputs[j])}"
            for j in order
            if not labels[j]
        ]
        groups = [self._name(k.inputs[j]) for j in order if labels[j]]
        said = [f"on a scale of {_and(numbers)}"] * bool(numbers)
        return ", and ".join(said + [f"with {_and(groups)}"] * bool(groups))

    def _is_trend(self, k: Any) -> bool:
        return len(k.inputs) == 1 and np.max(k.lengthscale) > np.ptp(self.X[k.inputs[0]]) / 3

    def _labels(self, k: Any) -> Any:
        return k.categorical | isinstance(k, kernels.Categorical)

    def _each(self, k: Any, name: str, digits: int) -> str:
        pairs = zip(k.inputs, np.broadcast_to(getattr(k, name), len(k.inputs)), strict=True)
        return _and([f"{self.length(j, v, digits)} in {self._name(j)}" for j, v in pairs])

    def _names(self, k: Any) -> str:
        return _and([self._name(column) for column in k.inputs])

    def _name(self, column: int) -> str:
        return f"'{label(self.schema.columns.names[column])}'"

    def _dated(self, column: int) -> bool:
        return column < len(self.schema.inputs) and self.schema.inputs[column].kind == "date"

    def _warp(self, column: int) -> Warp:
        return dict(zip(self.warps.positions, self.warps.inputs, strict=True)).get(column, Warp())

    def _stretch(self, column: int) -> float:
        return slope(self._warp(column), self.medians[column])

    def _time_unit(self, days: float) -> tuple[str, float]:
        return next((each for each in _SPANS if days >= 0.98 * each[1]), ("second", 1 / 86_400))

    def length(self, column: int, value: float, digits: int = 3) -> str:
        value, unit = value / self._stretch(column), ""
        if self._dated(column):
            unit, size = self._time_unit(value)
            value /= size
        number = figure(value) if digits == 3 else f"{value:.{digits}g}"
        return f"{number} {unit}{'s' * (number != '1')}" if unit else number

    def place(self, column: int, value: float) -> str:
        value = float(self._warp(column).inverse(np.array(value)))
        if not self._dated(column):
            resolution = 10.0 ** np.floor(np.log10(np.ptp(self.X[column]) or 1.0) - 2)
            value = round(value / resolution) * resolution
        elif np.ptp(self.X[column]) > 100:
            value = round(value)
        return f"{self._name(column)} = {self.schema.inputs[column].show(value)}"
