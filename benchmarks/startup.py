"""Wall time of the command as a user meets it: help, import, first fit, later fits, prediction."""

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

from harness import figure, print_table, processor


def wall_time(command, environment):
    start = time.perf_counter()
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return time.perf_counter() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="folder of the data sets")
    parser.add_argument("--repeats", type=int, default=3, help="runs behind each median")
    options = parser.parse_args()
    covary = shutil.which("covary", path=sysconfig.get_path("scripts"))
    if covary is None:
        raise SystemExit(f"The covary command is not installed for {sys.executable}.")

    with tempfile.TemporaryDirectory() as folder:
        environment = os.environ | {"NUMBA_CACHE_DIR": str(Path(folder) / "cache")}
        table, model = options.data / "concrete.csv", Path(folder) / "concrete.covary"
        fit = [covary, "fit", table, "--target", "strength_mpa", "--out", model]
        steps = [
            ("`covary --help`", [covary, "--help"], options.repeats),
            ("`import covary`", [sys.executable, "-c", "import covary"], options.repeats),
            ("`covary fit` on concrete, nothing compiled yet", fit, 1),
            ("`covary fit` on concrete", fit, options.repeats),
            ("`covary predict` on concrete", [covary, "predict", model, table], options.repeats),
        ]
        rows = []
        for label, command, repeats in steps:
            times = [wall_time(command, environment) for _ in range(repeats)]
            rows.append([label, figure(statistics.median(times))])
    print(f"{processor()}\n")
    print_table(["Command", "Seconds"], rows)


if __name__ == "__main__":
    main()
