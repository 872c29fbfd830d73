"""The parts that a series is the sum of, or the product of, each with its own uncertainty."""

from typing import Any

import numpy as np

from covary.distributions import Distribution, Normal
from covary.distributions.warped import Warped
from covary.forecasting.blend import Blend
from covary.forecasting.fitted import Fitted, Voice
from covary.numerics import Array
from covary.warps import Log


def component(
    fitted: Fitted, name: str, steps: Array, regressors: Array, features: list[int]
) -> Distribution:
    """Each row taken alone. If the component is a regressor's, `features` are its rows.

    The trend is in the target's units. On a multiplicative scale the others are factors.
    """
    scale, mean, voices = fitted.rivals[0].scale, fitted.history.mean, _on_one_scale(fitted)
    basis = np.zeros((len(steps), len(mean.coefficients)))
    basis[:, 0] = name == "trend"
    basis[:, 1:] = (regressors[features].T - mean.centre[features]) @ mean.directions[features]

    def part(voice: Voice) -> Distribution:
        posterior: Any = voice.member.posterior
        terms = [k for k, term in enumerate(voice.rival.design.terms) if term.component == name]
        centre, variance = posterior.moments_of(terms, steps[None], basis)
        if name == "trend":
            level = scale.centre + scale.unit * centre
            return Warped.of(Normal.independent_rows(level, scale.unit**2 * variance), scale.warp)
        effect = Normal.independent_rows(
            scale.effect_unit * centre, scale.effect_unit**2 * variance
        )
        return effect if scale.name == "additive" else Warped.of(effect, Log())

    return Blend(fitted.each(part, voices), np.array([voice.weight for voice in voices]))


def _on_one_scale(fitted: Fitted) -> list[Voice]:
    """Those on the weightiest rival's, since sums and products do not mix."""
    return [v for v in fitted.voices if v.rival.scale.name == fitted.rivals[0].scale.name]


def effects(fitted: Fitted, changes: Array) -> tuple[Array, Array]:
    """The effect of each row of changes to the regressors' features, and its standard deviation,
    on the weightiest rival's scale."""
    scale, directions = fitted.rivals[0].scale, changes @ fitted.history.mean.directions
    voices = _on_one_scale(fitted)
    trends = [voice.member.posterior.trend for voice in voices]
    each = [Normal.from_root(-directions @ t.residual[2:], directions @ t.root[1:]) for t in trends]
    blend = Blend(each, np.array([voice.weight for voice in voices]))
    return scale.effect_unit * blend.mean, scale.effect_unit * blend.std
