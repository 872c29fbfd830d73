import covary

PACKAGES = ["numba"]


def forecast(t, y, t_new, period):
    """Unlike the peers, it is not told the period."""
    return covary.Forecaster().fit(t, y).predict_dist(t_new)
