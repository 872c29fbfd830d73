"""A study as a document in a model file. See docs/optimisation.md for the format."""

import json
from collections.abc import Callable
from dataclasses import asdict, replace
from typing import Any

import numpy as np

from covary.decide.acquisitions import ACQUISITIONS
from covary.decide.dimensions import Choice, Dimension, Integer, Real, is_number
from covary.decide.goals import Goals
from covary.decide.region import Region
from covary.decide.space import Space
from covary.decide.study import Study
from covary.decide.surrogate import Start
from covary.errors import InputError
from covary.models.archive import Document, NewerFile

STUDY_VERSION = 1
_KINDS: dict[str, Any] = {"Real": Real, "Integer": Integer, "Choice": Choice}


def describe(study: Study) -> Document:
    return {
        "model": "Optimizer",
        "study_version": STUDY_VERSION,
        "problem": _problem(study),
        "settings": {"acquisition": study.acquisition, "noisy": study.noisy, "seed": study.seed},
        "trials": {"rows": study.rows, "outcomes": study.outcomes, "done": study.done},
        "starts": {name: start._asdict() for name, start in study.starts.items()},
    }


def _problem(study: Study) -> Document:
    space, region = study.space, study.region
    return {
        "space": dict(zip(space.names, map(_dimension, space.dimensions), strict=True)),
        "constraints": [
            rule if isinstance(rule, str) else None for rule in region.constraints.given
        ],
        "candidates": region.candidates,
        "direction": study.goals.direction,
        "limits": study.goals.texts,
    }


def _dimension(dimension: Dimension) -> Document:
    def plain(value: Any) -> bool:
        if isinstance(value, tuple):
            return all(map(plain, value))
        return value is None or isinstance(value, str | bool) or is_number(value)

    if isinstance(dimension, Choice) and (odd := [x for x in dimension.options if not plain(x)]):
        raise InputError(
            f"A study file cannot hold the choice {odd[0]!r}. List names instead, and look them up "
            "in your function."
        )
    return {"kind": type(dimension).__name__, **asdict(dimension)}


def restore(document: Document, functions: list[Callable[..., Any]]) -> Study:
    """`functions` are the constraints that were not text."""
    _check_version(document)
    problem, rules = document["problem"], document["problem"]["constraints"]
    if len(functions) != rules.count(None):
        raise InputError(
            f"The study has {rules.count(None)} constraints that are functions, and a file holds "
            "no code. Give them again: covary.load(path, constraints=[f])."
        )
    space = Space(
        {
            name: _KINDS[d["kind"]](**{key: _tuples(x) for key, x in d.items() if key != "kind"})
            for name, d in problem["space"].items()
        }
    )
    given = iter(functions)
    region = Region(space, [rule or next(given) for rule in rules], problem["candidates"])
    settings, goals = document["settings"], Goals(problem["direction"], problem["limits"])
    if settings["acquisition"] not in ACQUISITIONS:
        raise NewerFile(f"uses the acquisition {settings['acquisition']!r}. Upgrade covary.")
    empty = Study.empty(
        region, goals, settings["acquisition"], bool(settings["noisy"]), int(settings["seed"])
    )
    return _with_trials(empty, document)


def resumed(study: Study, document: Document) -> Study:
    """The file's trials, in a study of the same problem."""
    if document["model"] != "Optimizer":
        raise InputError(f"It holds a {document['model']}, not a study. Give another path.")
    _check_version(document)
    for part, ours in _problem(study).items():
        now, then = (
            json.dumps(x, default=np.ndarray.tolist) for x in (ours, document["problem"][part])
        )
        if now != then:
            raise InputError(
                f"It holds a study that differs in its {part}. Give the same as before to resume "
                "it. Or give another path, and tell the new study the old one's trials."
            )
    return _with_trials(study, document)


def _check_version(document: Document) -> None:
    if document["study_version"] > STUDY_VERSION:
        raise NewerFile("holds a study in a newer format. Upgrade covary to open it.")


def _with_trials(study: Study, document: Document) -> Study:
    rows, outcomes, done = (document["trials"][name] for name in ("rows", "outcomes", "done"))
    shapes = (len(done), len(study.space)), (len(done), len(study.goals.names))
    if (rows.shape, outcomes.shape) != shapes or done.dtype != bool or not np.isfinite(rows).all():
        raise ValueError("its record of the trials is not whole")
    starts = {name: Start(**start) for name, start in document["starts"].items()}
    return replace(study, rows=rows, outcomes=outcomes, done=done, starts=starts)


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
