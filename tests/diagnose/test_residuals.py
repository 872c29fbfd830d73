import numpy as np
import pytest

from covary.diagnose.residuals import symptom
from covary.distributions import Normal


@pytest.mark.parametrize(("least", "counts"), [(0, True), (40, False)])
def test_whole_numbers_are_counts_only_if_some_are_small(least, counts):
    mean = np.linspace(least, 600, 200)
    y = np.maximum(np.round(mean + np.random.default_rng(0).normal(0, 60, 200)), least)
    found = symptom(mean[None], y, Normal.independent_rows(mean, np.full(200, 60.0**2)))
    assert bool(found and found.likelihood == "count") == counts
