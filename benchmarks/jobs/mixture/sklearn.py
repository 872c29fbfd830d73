from sklearn.mixture import BayesianGaussianMixture

PACKAGES = ["scikit-learn"]


def make(n_components):
    return BayesianGaussianMixture(n_components=n_components, max_iter=1000, random_state=0)
