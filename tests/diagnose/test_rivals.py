import numpy as np
import pandas as pd

from covary import BayesianLinearRegression
from covary.diagnose.examples import Examples
from covary.diagnose.rivals import rivals


def test_the_linear_rival_does_without_a_column_of_names():
    x, noise = np.random.default_rng(0).normal(size=(2, 400))
    X = pd.DataFrame({"name": [f"sample {k % 390}" for k in range(400)], "x": x})
    examples = Examples.read(X, 2 * x + 0.1 * noise, False, {})
    linear = rivals(examples, BayesianLinearRegression(), False, False)["linear"]
    scores = linear(examples.take(np.arange(300)), examples.take(np.arange(300, 400)))
    assert scores["log_density"].mean() > 0.7  # a normal of spread 0.1 has 0.88
