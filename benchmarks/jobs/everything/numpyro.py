"""NumPyro compiles again for each model and size of table, so that is on the clock."""

from jobs.nuts import numpyro

PACKAGES = numpyro.PACKAGES


def nuts(d):
    return lambda: numpyro.sampler(d.X, d.y)(1, brief=False)
