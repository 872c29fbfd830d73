"""The Chinese restaurant: a prior on groupings that does not fix the number of groups.

Each guest joins a table in proportion to its size, or opens a new one. With a normal distribution
at each table, it finds the clusters of a table of data.
"""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import make_blobs

import covary
from covary.nonparametric import ChineseRestaurantProcess

figure, (growth, found, doubt) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")
guests = np.arange(1, 201)
for concentration in (10, 3, 1):
    restaurant = ChineseRestaurantProcess(concentration)
    seats = restaurant.sample(200, random_state=concentration)
    (drawn,) = growth.plot(guests, [len(set(seats[:n])) for n in guests], label=concentration)
    growth.plot(guests, [restaurant.expected_tables(n) for n in guests], ":", c=drawn.get_color())
growth.set(title="A draw from the prior, and its mean", xlabel="guests", ylabel="tables")
growth.legend(title="concentration")

X, _ = make_blobs([70, 40, 25, 15], centers=[[0, 0], [7, 1], [2, 7], [9, 8]], random_state=0)
mixture = covary.DirichletProcessMixture(n_sweeps=200).fit(X)
print(f"{mixture.n_clusters_} clusters, with shares {mixture.weights_.round(2)}")
found.scatter(*X.T, c=mixture.labels_, s=12)
found.set_title(f"{mixture.n_clusters_} clusters found")
chances = mixture.n_clusters_posterior_
doubt.bar(chances.index.astype(str), chances)
doubt.set(title="The posterior", xlabel="clusters", ylabel="probability")

figure.savefig("14_chinese_restaurant.png")
plt.show()
