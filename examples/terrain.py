"""The main job from the command line: fit a table, then predict rows that the fit never saw.

The table is ground height and sea depth around Vancouver Island, which Matplotlib ships.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.cbook import get_sample_data


def covary(*arguments):
    print(f"\n$ covary {' '.join(arguments)}", flush=True)
    subprocess.run([sys.executable, "-m", "covary", *arguments], cwd=folder, check=True)


terrain = get_sample_data("topobathy.npz")
longitude, latitude = np.meshgrid(terrain["longitude"], terrain["latitude"])
columns = {"longitude": longitude, "latitude": latitude, "height_m": terrain["topo"]}
table = pd.DataFrame({name: grid.ravel() for name, grid in columns.items()})
table = table.sample(frac=1, random_state=0)

with tempfile.TemporaryDirectory() as folder:
    table[:1200].to_csv(Path(folder, "survey.csv"), index=False)
    table[1200:3200].to_csv(Path(folder, "new.csv"), index=False)
    covary("fit", "survey.csv", "--target", "height_m", "--out", "terrain.covary")
    covary("predict", "terrain.covary", "new.csv", "--out", "predicted.csv")
    predicted = pd.read_csv(Path(folder, "predicted.csv"))

held = predicted["height_m"].between(predicted["lower"], predicted["upper"]).mean()
print(predicted.head().round(2).to_string(index=False))
print(f"\nThe 95% intervals hold {held:.1%} of {len(predicted):,} heights that the fit never saw.")
