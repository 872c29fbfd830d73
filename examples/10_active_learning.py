"""When labels are costly, let the model say which rows to label."""

import matplotlib.pyplot as plt
import numpy as np

import covary

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, (400, 2))
y = np.sin(1.5 * X[:, 0]) * np.cos(X[:, 1])
strategies = {
    "at random": lambda model, pool: rng.choice(pool, 10, replace=False),
    "most informative": lambda model, pool: pool[covary.most_informative(model, X[pool], n=10)],
}

errors, sizes = {}, range(10, 61, 10)
figure, (*maps, curves) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
for axes, (name, choose) in zip(maps, strategies.items(), strict=True):
    labelled, pool, unseen, errors[name] = np.arange(10), np.arange(10, 300), slice(300, None), []
    for size in sizes:
        model = covary.GPRegressor("RBF()", hyperparameters="map").fit(X[labelled], y[labelled])
        errors[name].append(np.sqrt(np.mean((model.predict(X[unseen]) - y[unseen]) ** 2)))
        if size < sizes[-1]:
            labelled = np.append(labelled, choose(model, np.setdiff1d(pool, labelled)))
    print(f"{name:17} RMSE {errors[name][-1]:.3f} with {len(labelled)} labels")
    axes.plot(*X[pool].T, ".", color="0.85")
    axes.plot(*X[labelled].T, "o", color=curves.plot(sizes, errors[name], "o-")[0].get_color())
    axes.set_title(name)
curves.set(xlabel="labels", ylabel="RMSE on other rows", yscale="log")

figure.savefig("10_active_learning.png")
plt.show()
