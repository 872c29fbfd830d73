"""Work on an objective that neither affects nor depends on the work beside it, so that it has
the same result in any process and in any order."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from covary.inference.latent_evidence import LatentEvidence
from covary.inference.objective import Mode, Objective
from covary.numerics import Array
from covary.numerics.jobs import run_jobs, workers
from covary.numerics.threads import own_threads


def apart(objective: Objective) -> Objective:
    """With its own copy of what evaluations remember."""
    if not isinstance(evidence := objective.evidence, LatentEvidence):
        return objective
    return objective.using(memory=replace(evidence.memory, glances=dict(evidence.memory.glances)))


def can_be_sent(objective: Objective) -> bool:
    """Whether there are workers for it. Partitioned evidence is keeping them busy already."""
    return not getattr(objective.evidence, "partitioned", False) and workers() > 0


def sent[Result](jobs: Sequence[Callable[[], Result]], activity: str = "") -> list[Result]:
    return run_jobs([partial(_with_own_threads, job) for job in jobs], activity=activity)


def _with_own_threads[Result](job: Callable[[], Result]) -> Result:
    with own_threads:
        return job()


def climb_each(objective: Objective, starts: list[Array]) -> list[Mode]:
    """Afterwards the objective remembers the highest of the climbs."""
    if len(starts) == 1 or getattr(objective.evidence, "partitioned", False):
        return [objective.climb(start) for start in starts]
    jobs = [partial(apart(objective).climb, start) for start in starts]
    modes = sent(jobs) if can_be_sent(objective) else [job() for job in jobs]
    best = max(modes, key=lambda mode: mode.value).objective.evidence
    if isinstance(evidence := objective.evidence, LatentEvidence):
        assert isinstance(best, LatentEvidence)
        evidence.memory.rows, evidence.memory.sites = evidence.rows, best._remembered
        for start in starts:
            evidence.memory.glances.pop(start.tobytes(), None)
    return [replace(mode, objective=objective) for mode in modes]
