"""The parts that a series is the sum of, or the product of, each with its own uncertainty."""

from typing import Any

import numpy as np

from covary.distributions import Distribution, Normal
from covary.distributions.warped import Warped
from covary.forecasting.blend import Blend
from covary.forecasting.fitted import Fitted, Voice
from covary.numerics import Array
from covary.warps import Log


def components(
    fitted: Fitted, steps: Array, regressors: Array, groups: dict[str, list[int]]
) -> dict[str, Distribution]:
    """Each row taken alone. `groups` names the regressors' rows.

    Only the rivals on the weightiest one's scale speak, since sums and products do not mix. The
    trend is in the target's units. On a multiplicative scale the others are factors.
    """
    scale, mean = fitted.rivals[0].scale, fitted.history.mean
    voices = [voice for voice in fitted.voices if voice.rival.scale.name == scale.name]
    nothing = np.zeros((len(steps), len(mean.coefficients)))
    bases = {name: nothing.copy() for name in [*fitted.component_names, *groups]}
    bases["trend"][:, 0] = 1
    for name, rows in groups.items():
        bases[name][:, 1:] = (regressors[rows].T - mean.centre[rows]) @ mean.directions[rows]

    def part(name: str, voice: Voice) -> Distribution:
        posterior: Any = voice.member.posterior
        terms = [k for k, term in enumerate(voice.rival.design.terms) if term.component == name]
        centre, variance = posterior.moments_of(terms, steps[None], bases[name])
        if name == "trend":
            level = scale.centre + scale.unit * centre
            return Warped.of(Normal.independent_rows(level, scale.unit**2 * variance), scale.warp)
        effect = Normal.independent_rows(
            scale.effect_unit * centre, scale.effect_unit**2 * variance
        )
        return effect if scale.name == "additive" else Warped.of(effect, Log())

    weights = np.array([voice.weight for voice in voices])
    each = fitted.each(lambda voice: [part(name, voice) for name in bases], voices)
    return {name: Blend(parts, weights) for name, *parts in zip(bases, *each, strict=True)}


def effects(fitted: Fitted) -> tuple[Array, Array]:
    """Each regressor's coefficient and its standard deviation, on the weightiest rival's scale."""
    scale, directions = fitted.rivals[0].scale, fitted.history.mean.directions
    voices = [voice for voice in fitted.voices if voice.rival.scale.name == scale.name]
    trends = [voice.member.posterior.trend for voice in voices]
    each = [Normal.from_root(-directions @ t.residual[2:], directions @ t.root[1:]) for t in trends]
    blend = Blend(each, np.array([voice.weight for voice in voices]))
    return scale.effect_unit * blend.mean, scale.effect_unit * blend.std
