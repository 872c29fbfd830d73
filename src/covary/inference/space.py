"""The unconstrained vector θ of the hyperparameters that are not held."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from covary.inference.process import Process
from covary.numerics import Array, Indices
from covary.parameters import Fixed, Param, Parametrised


class Slot(NamedTuple):
    """A parameter that is not held, and where in θ its entries are."""

    owner: Parametrised
    name: str
    order: int  # its place in `Process.walk`
    entries: Indices

    @property
    def param(self) -> Param:
        return self.owner.params[self.name]


class Space:
    """Maps θ to a process. Positive values enter θ by their logarithms."""

    def __init__(self, template: Process) -> None:
        self.template, self.values = template, template.values
        self.slots: list[Slot] = []
        free: list[bool] = []
        positive: list[bool] = []
        frames: list[tuple[float, float]] = []
        for order, (owner, name) in enumerate(template.walk()):
            size, held = np.size(getattr(owner, name)), isinstance(owner.params[name], Fixed)
            free += [not held] * size
            if not held:
                self.slots.append(Slot(owner, name, order, len(positive) + np.arange(size)))
                positive += [owner.domains[name].positive] * size
                frames += [owner.frame(name)] * size
        self.free, self.positive = np.flatnonzero(free), np.array(positive, dtype=bool)
        self.origin, self.unit = np.reshape(frames, (-1, 2)).T

    def __len__(self) -> int:
        return len(self.free)

    def natural(self, theta: Array) -> Array:
        return np.exp(theta, where=self.positive, out=self.origin + self.unit * theta)

    def unconstrained(self, natural: Array) -> Array:
        with np.errstate(divide="ignore"):
            logs = np.log(np.maximum(natural, 0))
        return np.where(self.positive, logs, (natural - self.origin) / self.unit)

    def process(self, theta: Array) -> Process:
        values = self.values.copy()
        values[self.free] = self.natural(theta)
        return self.template.with_values(values)

    def theta(self, process: Process) -> Array:
        return self.unconstrained(process.values[self.free])

    def chain(self, theta: Array, by_values: Array) -> Array:
        """A gradient for `Process.values` as one for θ."""
        return by_values[self.free] * np.exp(theta * self.positive) * self.unit

    def names(self) -> Iterator[str]:
        seen: Counter[str] = Counter()
        labels = []
        for owner, name in self.template.walk():  # held ones count too: RBF#2 is the second RBF
            seen[label := f"{type(owner).__name__}.{name}"] += 1
            labels.append(label if seen[label] == 1 else label.replace(".", f"#{seen[label]}."))
        for slot in self.slots:
            label = labels[slot.order]
            if np.ndim(getattr(slot.owner, slot.name)):
                yield from (f"{label}[{i}]" for i in range(len(slot.entries)))
            else:
                yield label
