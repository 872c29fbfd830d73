"""Log zinc in the soil of the Meuse: kriging beside PyKrige, and co-kriging beside kriging."""

import numpy as np
from datasets import read
from harness import argument_parser, collect, figure, print_table

from covary import GPRegressor
from covary.kernels import Matern


def agreement(X, y, grid, options):
    fitted = GPRegressor(Matern(nu=0.5, lengthscale=500.0)).fit(X, y)
    kernel = fitted.kernel_
    parameters = {
        "lengthscale": kernel.lengthscale,
        "sill": kernel.variance,
        "nugget": fitted.noise_,
    }
    case = {"X": X.to_numpy(float), "y": y.to_numpy(), "grid": grid.to_numpy(float), **parameters}
    records = collect("kriging", lambda _: [({}, case)], [], options)
    print(", ".join(f"{name} {figure(value)}" for name, value in parameters.items()), end="\n\n")

    def gap(record, key):
        return f"{np.abs(np.subtract(record[key], records[0][key])).max():.1g}"

    rows = [
        [r["library"], figure(1e3 * r["seconds"]), gap(r, "mean"), gap(r, "variance")]
        for r in records
    ]
    print_table(["Library", "Milliseconds", "Greatest gap in the mean", "In the variance"], rows)


def scores(dist, y):
    lower, upper = dist.interval(0.95)
    held = (lower <= y) & (y <= upper)
    return np.sqrt(np.mean((dist.mean - y) ** 2)), dist.log_prob(y).mean(), held.mean()


def cokriging(X, logs, kept, splits):
    """Zinc is known at `kept` random sites, and is predicted at the others."""
    results = {}
    for split in range(splits):
        known = np.random.default_rng(split).permutation(len(X)) < kept
        hidden = logs["zinc"][~known].to_numpy()
        dists = {
            "kriging": GPRegressor().fit(X[known], logs["zinc"][known]).predict_dist(X[~known])
        }
        for metal in ("copper", "lead", "cadmium"):
            model = GPRegressor().fit(X, logs[[metal]].assign(zinc=logs["zinc"].where(known)))
            dists[f"co-kriging with {metal}"] = model.predict_dist(X[~known])["zinc"]
        for name, dist in dists.items():
            results.setdefault(name, []).append(scores(dist, hidden))
    rows = []
    for name, each in results.items():
        error, density, coverage = np.mean(each, axis=0)
        wins = (np.array(each)[:, 0] < np.array(results["kriging"])[:, 0]).sum()
        rows.append(
            [name, f"{error:.3f}", f"{density:.2f}", f"{coverage:.1%}", f"{wins} of {splits}"]
        )
    print_table(["Model", "RMSE", "Log density", "In 95% interval", "Beats kriging"], rows)


def main():
    parser = argument_parser(__doc__, ["covary", "pykrige"])
    parser.add_argument("--data", required=True, help="the folder with meuse.csv, meuse_grid.csv")
    parser.add_argument("--kept", type=int, default=30)
    parser.add_argument("--splits", type=int, default=10)
    options = parser.parse_args()
    sites, grid = read(options.data, "meuse"), read(options.data, "meuse_grid")[["x", "y"]]
    X, logs = sites[["x", "y"]], np.log(sites[["zinc", "copper", "lead", "cadmium"]])
    agreement(X, logs["zinc"], grid, options)
    cokriging(X, logs, options.kept, options.splits)


if __name__ == "__main__":
    main()
