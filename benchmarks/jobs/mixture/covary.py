import covary

PACKAGES = ["covary", "numba"]


def make():
    return covary.DirichletProcessMixture()
