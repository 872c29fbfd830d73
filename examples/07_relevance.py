"""Automatic relevance determination: an input that does not matter gets a long length scale.

So does one that acts along a straight line, however strongly. `importance` tells the two apart.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import covary

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(-2, 2, (100, 4)), columns=["wavy", "straight", "idle", "idle too"])
y = np.sin(2.5 * X["wavy"]) + X["straight"] + rng.normal(0, 0.1, 100)

model = covary.GPRegressor("RBF()", hyperparameters="ml").fit(X, y)
lengths = pd.Series(model.kernel_.lengthscale, X.columns)
importance = model.importance()["importance"][X.columns]
print(pd.DataFrame({"length scale": lengths, "importance": importance}).round(2))

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 3.5), layout="constrained")
left.bar(X.columns, 1 / lengths)
left.set_title("1 / length scale: how fast f bends")
right.bar(X.columns, importance, color="C1")
right.set_title("Importance: how far f moves")

figure.savefig("07_relevance.png")
plt.show()
