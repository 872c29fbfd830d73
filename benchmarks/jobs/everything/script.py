"""What a user of scikit-learn would write in place of the command, in a new process each time."""

from . import python

PACKAGES = ["scikit-learn", "pandas"]

_READ = """
import joblib, pandas
X = pandas.read_csv("table.csv")
y = X.pop("y")
"""
_FIT = """
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
kernel = 1.0 * kernels.Matern([X.shape[1] ** 0.5] * X.shape[1], nu=2.5) + kernels.WhiteKernel(0.1)
joblib.dump(GaussianProcessRegressor(kernel, normalize_y=True{}).fit(X, y), "model.joblib")
"""
_PREDICT = """
mean, std = joblib.load("model.joblib").predict(X, return_std=True)
X.assign(mean=mean, std=std).to_csv("predictions.csv")
"""

start = python("-c", "from sklearn.gaussian_process import GaussianProcessRegressor as G; G()")
fit = python("-c", _READ + _FIT.format(""))


def predict(d):
    python("-c", _READ + _FIT.format(", optimizer=None"))(d)()
    return python("-c", _READ + _PREDICT)(d)
