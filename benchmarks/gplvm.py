"""The oil flow data in two dimensions: nearest-neighbour errors, and the time to one objective."""

from pathlib import Path

from datasets import read
from harness import argument_parser, collect, figure, print_table

LIBRARIES = ["covary", "gpy"]
MODELS = {"MAP": False, "Bayesian": True}
POINTS = 64  # covary's default for the Bayesian model


def cases(library, options):
    table = read(options.data, "oil_flow").to_numpy()
    Y, labels = table[:, :-1], table[:, -1]
    data = {"Y": (Y - Y.mean(axis=0)) / Y.std(axis=0), "labels": labels}
    runs = {f"up to {options.seconds:g} s": {"points": POINTS, "seconds": options.seconds}}
    if library == "covary":
        runs = {f"seed {seed}": {"random_state": seed} for seed in range(options.seeds)}
        runs["max_iter=25"] = {"max_iter": 25}
    return [
        ({"model": model, "run": name}, data | settings | {"bayesian": bayesian})
        for model, bayesian in MODELS.items()
        for name, settings in runs.items()
    ]


def catching_up(record, peer):
    """How long the peer took to reach this objective, and that over this run's time."""
    if not peer or record is peer:
        return "", ""
    times = [seconds for seconds, value in peer["trace"] if value >= record["objective"]]
    seconds, prefix = (times[0], "") if times else (peer["seconds"], "over ")
    return prefix + figure(seconds), prefix + figure(seconds / record["seconds"])


def main():
    parser = argument_parser(__doc__, LIBRARIES)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--seconds", type=float, default=45, help="GPy's time for each model")
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    records = collect("gplvm", lambda name: cases(name, options), ["model", "run"], options)
    peers = {r["model"]: r for r in records if r["library"] == "gpy"}
    rows = [
        [
            *(r[key] for key in ("model", "library", "run", "errors")),
            f"{r['objective']:,.0f}",
            figure(r["seconds"]),
            *catching_up(r, peers.get(r["model"])),
        ]
        for r in sorted(records, key=lambda r: MODELS[r["model"]])
    ]
    header = ["Model", "Library", "Run", "Errors", "Objective", "Seconds"]
    print_table([*header, "GPy's seconds to it", "Ratio"], rows)


if __name__ == "__main__":
    main()
