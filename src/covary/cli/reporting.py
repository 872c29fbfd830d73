"""`covary report`."""

from pathlib import Path

import matplotlib

import covary
from covary.cli import activity
from covary.cli.destinations import check_destination
from covary.cli.judging import Plan
from covary.cli.messages import say
from covary.cli.scheduler import connected
from covary.cli.writing import opened
from covary.models.reporting import report


def run(path: str, plan: Plan, out: str | None) -> None:
    matplotlib.use("agg")  # needs no display
    with connected(plan.scheduler), activity.shown(f"Reading {path}"):
        model = covary.load(path)
        out = None if out == "-" else str(Path(path).with_suffix(".html")) if out is None else out
        check_destination("--out", out, model=path)
        page = report(model, **plan.arguments(None, []))
    with opened(out) as stream:
        stream.write(page.encode())
    if out:
        say(f"Wrote the report to {out}")
