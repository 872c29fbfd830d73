import numpy as np
import pytest

from covary import CovaryWarning
from covary.tables.labels import Coding


def test_classes_stay_as_given_but_alike_ones_are_flagged():
    with pytest.warns(CovaryWarning, match="'Yes', 'yes ', which count as different"):
        coding = Coding.learn(["Yes", "yes ", "No"], np.zeros((3, 1)))
    assert coding.classes.tolist() == ["No", "Yes", "yes "]
