"""Which solver a fit used, and how far from exact inference it was measured to be."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class SolverReport:
    name: str
    budget: str  # such as "exact" or "512 inducing points"
    gap: float | None = None  # nats a prediction, from the richer approximation below
    against: str | None = None
    learned_with: str | None = None  # another solver, if that found the hyperparameters

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        text = f"{self.name} ({self.budget})"
        if self.gap is not None:
            gap = f"{self.gap:.2g}" if self.gap >= 1e-6 else "under 1e-06"
            text += f"; at the fit, predictions were {gap} nats from those of {self.against}"
        if self.learned_with:
            text += f"; hyperparameters learned with {self.learned_with}"
        return text
