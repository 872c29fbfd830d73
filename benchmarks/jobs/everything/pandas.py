"""pandas' fastest reader, which is Arrow's. covary's own environment has both."""

import pandas as pd

PACKAGES = ["pandas", "pyarrow"]


def read(d):
    return lambda: len(pd.read_csv(d.path, engine="pyarrow"))
