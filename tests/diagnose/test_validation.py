import numpy as np
import pytest

from covary.diagnose.dependence import in_groups, in_order
from covary.diagnose.relevance import reach
from covary.diagnose.validation import Gain, validate
from covary.distributions import Normal
from covary.report.verdict import verdict


def judged(rows=400, scored=400, spread=1.0, optimism=0.0):
    """The true function and noise, with the stated `spread`."""
    rng = np.random.default_rng(0)
    x, positions = rng.normal(size=rows), np.arange(scored)
    y = 3 * x**2 + rng.normal(size=rows)
    truth = Normal.independent_rows(3 * x[positions] ** 2, np.full(scored, spread**2))
    return validate(x[None], np.array([False]), y, positions, truth, optimism)


@pytest.mark.parametrize(
    ("settings", "codes"),
    [
        ({}, ["skill", "calibrated"]),
        ({"spread": 0.7}, ["skill", "too_narrow"]),
        ({"spread": 2.0}, ["skill", "too_wide"]),
        ({"optimism": 800}, ["no_better_than_mean", "calibrated"]),
        ({"scored": 4}, ["unjudged"]),
    ],
)
def test_verdicts(settings, codes):
    assert [finding.code for finding in verdict(judged(**settings))] == codes


def test_a_sample_of_many_rows_is_scored():
    validation = judged(rows=200_000, scored=3000)
    assert validation.rows == 3000
    assert validation.scores["model"].rmse == pytest.approx(1, rel=0.05)
    assert validation.scores["model"].log_density == pytest.approx(-1.419, abs=0.05)
    assert validation.scores["mean"].rmse == pytest.approx(np.sqrt(19), rel=0.1)


def test_the_standard_error_is_the_spread_over_repeats():
    errors = np.random.default_rng(0).normal(size=(400, 2, 200))
    gains = [Gain.of(a, a + b, 1.0) for a, b in errors]
    assert np.mean([gain.share for gain in gains]) == pytest.approx(1 - 0.5**0.5, abs=0.01)
    spread = np.std([gain.share for gain in gains])
    assert np.mean([gain.standard_error for gain in gains]) == pytest.approx(spread, rel=0.15)


def test_signs_of_dependence():
    rng = np.random.default_rng(0)
    noise, X = rng.normal(size=300), rng.normal(size=(4, 300))
    assert in_order(noise.cumsum()) and not in_order(noise)
    assert in_groups(np.vstack([np.repeat(X[:, :60], 5, axis=1), noise]))
    assert not in_groups(X) and not in_groups(np.sign(X))


def test_reach_is_the_change_over_each_inputs_range():
    X = np.random.default_rng(0).normal(size=(3, 50))
    found = reach(lambda points: 2 * points[0] - points[2], X)
    assert found == pytest.approx([2, 0, 1] * np.ptp(X, axis=1))
