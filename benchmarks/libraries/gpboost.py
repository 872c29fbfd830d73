"""GPBoost's Vecchia approximation for maps, with its default exponential kernel and neighbours."""

import gpboost
import numpy as np

from . import standardised

PACKAGES = ["gpboost"]


@standardised
def fit_predict(X, y, X_test):
    model = gpboost.GPModel(gp_coords=X, cov_function="exponential", gp_approx="vecchia")
    model.fit(y=y, X=np.ones((len(y), 1)))
    ones = np.ones((len(X_test), 1))
    prediction = model.predict(gp_coords_pred=X_test, X_pred=ones, predict_var=True)
    return prediction["mu"], prediction["var"]
