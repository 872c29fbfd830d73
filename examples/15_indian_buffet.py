"""The Indian buffet: a row may have several features, and their number is not fixed.

Each guest takes a dish in proportion to its popularity, and tries a few new ones. As a prior, it
recovers the shapes from which some noisy pictures were made.
"""

import matplotlib.pyplot as plt
import numpy as np

import covary
from covary.nonparametric import IndianBuffetProcess

corners = ["010 111 010", "111 101 111", "100 110 111", "111 010 010"]
shapes = np.zeros((4, 6, 6))
for k, corner in enumerate(corners):
    top, left = 3 * (k // 2), 3 * (k % 2)
    shapes[k, top : top + 3, left : left + 3] = [list(map(int, row)) for row in corner.split()]
rng = np.random.default_rng(0)
X = (rng.random((100, 4)) < 0.4) @ shapes.reshape(4, 36) + rng.normal(0, 0.35, (100, 36))

model = covary.IndianBuffet(n_sweeps=60).fit(X)
print(f"{model.n_components_} features, in these shares of the pictures: {model.weights_.round(2)}")

figure = plt.figure(figsize=(11, 4.5), layout="constrained")
prior, data = figure.subfigures(1, 2, width_ratios=[1, 2])
axes = prior.subplots()
axes.imshow(IndianBuffetProcess(mass=4.0).sample(30), cmap="Greys", aspect="auto")
axes.set(title="A draw from the prior", xlabel="dish", ylabel="guest")
rows = {"Four of the 100 pictures": X[:4], "The features found": np.asarray(model.components_)}
for part, (title, pictures) in zip(data.subfigures(2), rows.items(), strict=True):
    part.suptitle(title)
    for axes, picture in zip(part.subplots(1, len(pictures)), pictures, strict=True):
        axes.imshow(picture.reshape(6, 6), cmap="Greys", vmin=-0.3, vmax=1.3)
        axes.set(xticks=[], yticks=[])

figure.savefig("15_indian_buffet.png")
plt.show()
