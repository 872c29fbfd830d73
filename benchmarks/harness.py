"""Run a job on each library, in its own environment and process, and print the results.

A library is a module in `libraries/` and a row of `LIBRARIES`. A job is a function in `worker.py`,
or a package in `jobs/` with a function `run` and its own module for each library.
A case is a pair of dicts: labels that identify it, and the job's arguments.
"""

import argparse
import json
import os
import pickle
import platform
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent

# Each environment's requirements, besides the worker's threadpoolctl.
ENVIRONMENTS = {
    "main": [
        "torch==2.13.0",
        "botorch",
        "jax",
        "numpyro",
        "tinygp",
        "celerite2",
        "optuna",
        "greenlet",
    ],
    "forecast": ["statsforecast", "statsmodels", "pykrige"],
    "gpboost": ["gpboost"],
    "gpy": ["GPy", "matplotlib"],
}

# Each peer's environment. Any other library has the one that runs the benchmark.
LIBRARIES = {
    "sklearn": "main",
    "gpy": "gpy",
    "gpytorch": "main",
    "botorch": "main",
    "tinygp": "main",
    "celerite2": "main",
    "gpboost": "gpboost",
    "numpyro": "main",
    "optuna": "main",
    "statsforecast": "forecast",
    "statsmodels": "forecast",
    "pykrige": "forecast",
    "script": "main",
}


def argument_parser(description, libraries):
    """The options that every comparison takes."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--only", nargs="*", choices=libraries, default=libraries, help="the libraries to run")
    add("--peers", type=Path, default=HERE / ".peers", help="folder of the peers' environments")
    add("--json", type=Path, help="write the raw results here")
    add("--load", type=Path, help="raw results of an earlier run, shown for whatever is not rerun")
    return parser


def interpreter(library, peers):
    """The Python that runs a library. Its environment is made on first use."""
    name = LIBRARIES.get(library)
    if name is None:
        return sys.executable
    folder = peers.absolute() / name
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not folder.exists():
        print(f"Installing {', '.join(ENVIRONMENTS[name])} in {folder}", file=sys.stderr)
        install = [python, "-m", "pip", "install", "-q", "threadpoolctl", *ENVIRONMENTS[name]]
        try:
            subprocess.run([sys.executable, "-m", "venv", folder], check=True)
            subprocess.run(install, check=True, stdout=sys.stderr)
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
    return python


def run(job, library, cases, peers):
    """Yield one record a case, from a fresh process."""
    command = [interpreter(library, peers), HERE / "worker.py", job, library]
    environment = os.environ | {"OPENBLAS_THREAD_TIMEOUT": "4"}
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as worker:
        with worker.stdin:
            pickle.dump([arguments for _, arguments in cases], worker.stdin)
        for labels, _ in cases:
            result = json.loads(line) if (line := worker.stdout.readline()) else _death(worker)
            outcome = result.get("error") or f"{result['seconds']:.4g} s"
            print(library, *labels.values(), outcome, file=sys.stderr, flush=True)
            yield {"library": library, **labels, **result}


def _death(worker):
    return {"error": "the process died", "status": worker.wait()}


def collect(job, cases_for, keys, options):
    """Run `cases_for(library)` on each chosen library in turn, and return the successful records.

    `keys` names the labels. Failures are printed, and kept in the raw results.
    """
    records = {}

    def keep(record):
        records[tuple(record[key] for key in ["library", *keys])] = record

    for record in json.loads(options.load.read_text()) if options.load else []:
        keep(record)
    for library in options.only:
        for record in run(job, library, cases_for(library), options.peers):
            keep(record)
            if options.json:
                options.json.write_text(json.dumps(list(records.values()), indent=1))

    print(f"{processor()}\n")
    software = {key[0]: r["software"] for key, r in records.items() if "software" in r}
    print_table(["Library", "Software"], software.items())
    for key, record in records.items():
        if "error" in record:
            print(f"Failed: {' '.join(map(str, key))}: {record['error']}\n")
    return [record for record in records.values() if "error" not in record]


def processor():
    """The processor's name, and how many cores are available."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return f"{names[0] if names else platform.processor()}, {cores} cores"


def print_table(header, rows):
    """Print a Markdown table."""
    for row in [header, ["---"] * len(header), *rows]:
        print("| " + " | ".join(map(str, row)) + " |")
    print()


def figure(value):
    """Three significant digits, without an exponent for large numbers."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:#.3g}"
