"""Time every public feature at two sizes, with its peak memory and accuracy, beside its peers.

With `--json`, the results join those already in that file, so that the table can be made in parts.
"""

import argparse
import json
import signal
import tempfile
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from harness import HERE, figure, print_table, processor, run
from jobs.everything import data
from jobs.everything.tasks import TASKS

_GOAL = 3  # a peer is not stopped before it has taken this many times as long as covary


def sizes(task):
    return sorted({task.size, 10 * task.size})


def inputs(task, size, seed, folder):
    """A task's data, in memory and in the files that it needs."""
    rng, folder = np.random.default_rng([seed, 2027]), Path(folder) / str(size)
    folder.mkdir()
    if task.make is data.write_log:
        data.write_log(rng, size, folder / "log.csv")
        return SimpleNamespace(path=folder / "log.csv")
    made = task.make(rng, size)
    if task.library == "command" and size:
        data.write_table(made, folder / "table.csv")
    made.folder = folder
    return made


def measure(name, options):
    """Yield a record for each library and size. One that was stopped has `over` set."""
    task, ours = TASKS[name], {}

    def cap(library, size):
        """0 is none. A script's own process would outlive one."""
        return 0 if library in (task.library, "script") else max(options.cap, _GOAL * ours[size])

    with tempfile.TemporaryDirectory() as folder:
        made = {size: inputs(task, size, options.seed, folder) for size in sizes(task)}
        for library in [task.library, *([] if options.alone else task.peers)]:
            waiting = list(made)
            while waiting:  # stopping a peer ends its process, so the next size needs another
                cases = [case(name, size, made[size], cap(library, size)) for size in waiting]
                for record in run("everything", library, cases, options.peers):
                    size = waiting.pop(0)
                    if library == task.library:
                        ours[size] = record.get("seconds", 0)
                    if record.get("status") == -signal.SIGALRM:
                        del record["error"]
                        yield record | {"seconds": cap(library, size), "over": True}
                        break
                    yield record


def case(name, size, made, cap):
    task = TASKS[name]
    arguments = {"function": task.function, "score": task.score, "data": made, "cap": cap}
    return {"task": name, "size": size}, arguments


def cells(record):
    """The time, memory and score."""
    if "error" in record:
        return ["failed", "", ""]
    seconds = record["seconds"]
    time = f"{figure(seconds)} s" if seconds > 0.9995 else f"{figure(1000 * seconds)} ms"
    if "over" in record:
        return [f"over {time}", "", ""]
    score = f"{record['score']:,.3f}".replace("-", "−") if "score" in record else ""
    return [time, f"{record['megabytes']:,.0f}", score]


def times(ratio):
    return f"{ratio:.{2 if ratio < 0.2 else 1}f}x"


def rows(records, names):
    """A row for each task and size, beside the fastest peer."""
    for name in names:
        task = TASKS[name]
        for size in sizes(task):
            if not (ours := records.get((name, size, task.library))):
                continue
            row = [task.title * (size == task.size), f"{size:,} {task.unit}" * bool(size)]
            row += cells(ours)
            peers = [records.get((name, size, library), {}) for library in task.peers]
            peers = [peer for peer in peers if "seconds" in peer]
            if peers and "seconds" in ours:
                peer = min(peers, key=lambda peer: peer["seconds"])
                ratio = "over " * ("over" in peer) + times(peer["seconds"] / ours["seconds"])
                yield [*row, peer["library"], *cells(peer), ratio]
            else:
                yield row + [""] * 5


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--only", nargs="*", choices=TASKS, default=list(TASKS), help="the tasks to run")
    add("--alone", action="store_true", help="leave out the peers")
    add("--cap", type=float, default=5.0, help="seconds after which a peer may be stopped")
    add("--seed", type=int, default=0, help="of the data")
    add("--peers", type=Path, default=HERE / ".peers", help="folder of the peers' environments")
    add("--json", type=Path, help="the raw results: read if they exist, and written")
    options = parser.parse_args()
    records = {}

    def keep(record):
        records[record["task"], record["size"], record["library"]] = record

    if options.json and options.json.exists():
        for record in json.loads(options.json.read_text()):
            keep(record)
    for name in options.only:
        for record in measure(name, options):
            keep(record)
            if options.json:
                options.json.write_text(json.dumps(list(records.values()), indent=1))
    print(f"{processor()}\n")
    each = ["Time", "MB", "Score"]
    header = ["Task", "Size", *each, "Peer", *each, "Speed-up"]
    print_table(header, rows(records, options.only or TASKS))


if __name__ == "__main__":
    main()
