from sklearn.mixture import BayesianGaussianMixture

PACKAGES = ["scikit-learn"]


def make(**settings):
    return BayesianGaussianMixture(**settings, random_state=0)
