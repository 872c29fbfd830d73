from covary import GPRegressor
from covary.kernels import Matern

PACKAGES = ["numba"]


def krige(X, y, grid, lengthscale, sill, nugget):
    kernel = Matern(nu=0.5, lengthscale=lengthscale, variance=sill)
    dist = GPRegressor(kernel, noise=nugget, hyperparameters="fixed").fit(X, y).predict_dist(grid)
    return dist.mean, dist.var
