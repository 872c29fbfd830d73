from pykrige.ok import OrdinaryKriging

PACKAGES = ["pykrige"]


def krige(X, y, grid, lengthscale, sill, nugget):
    # Its range is where the correlation has fallen to exp(−3).
    parameters = {"psill": sill, "range": 3 * lengthscale, "nugget": nugget}
    model = OrdinaryKriging(*X.T, y, "exponential", parameters, exact_values=False)
    mean, variance = model.execute("points", *grid.T)
    return mean.data, variance.data
