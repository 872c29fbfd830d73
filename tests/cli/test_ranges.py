import numpy as np
import pandas as pd
import pytest

from covary.cli.ranges import dimension


@pytest.mark.parametrize(
    ("runs", "by_ratios"),
    [
        (np.geomspace(0.01, 1000, 12), True),
        (np.r_[np.geomspace(0.01, 1000, 6), np.linspace(700, 990, 20)], True),
        (np.linspace(1, 1000, 30), False),
    ],
)
def test_a_setting_that_was_tried_by_ratios_goes_on_by_ratios(runs, by_ratios):
    assert dimension(pd.Series(runs), None).log == by_ratios
