"""A view is its controls, and a function from their values and the user's points to a scene."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from covary.errors import InputError, choices
from covary.explore.scene import Scene
from covary.numerics import Array

MOST_POINTS = 500


@dataclass(frozen=True)
class Slider:
    label: str
    value: float
    low: float
    high: float
    log: bool = False
    whole: bool = False  # whether it steps by 1
    kind: str = "slider"

    def read(self, value: Any) -> float:
        if not (isinstance(value, int | float) and self.low <= value <= self.high):
            raise InputError(f"{self.label} must be from {self.low:g} to {self.high:g}.")
        return float(value)


@dataclass(frozen=True)
class Choice:
    label: str
    value: str
    options: tuple[str, ...]
    kind: str = "choice"

    def read(self, value: Any) -> str:
        if value not in self.options:
            raise InputError(f"{self.label} cannot be {value!r}. {choices(value, self.options)}")
        return value


@dataclass(frozen=True)
class State:
    """All that the user has set. The page holds it, and sends it with every event."""

    values: dict[str, Any]
    points: Array  # a row for each: x, y and its class
    cursor: tuple[float, float] = (1.0, 0.0)

    def __getitem__(self, control: str) -> Any:
        return self.values[control]

    @property
    def x(self) -> Array:
        return self.points[:, 0]

    @property
    def y(self) -> Array:
        return self.points[:, 1]

    def setting(self, values: Mapping[str, Any]) -> Self:
        return replace(self, values=self.values | dict(values))

    def adding(self, x: float, y: float, label: int = 0) -> Self:
        if len(self.points) >= MOST_POINTS:
            raise InputError(f"The playground holds {MOST_POINTS} points. Remove some first.")
        return replace(self, points=np.vstack([self.points, [x, y, label]]))


Action = Callable[[State], State]


def add_at_cursor(state: State) -> State:
    return state.adding(*state.cursor)


def clear(state: State) -> State:
    return replace(state, points=state.points[:0])


@dataclass(frozen=True)
class View:
    title: str
    intro: str
    controls: Mapping[str, Slider | Choice]
    draw: Callable[[State], Scene]
    points: Array = field(default_factory=lambda: np.zeros((0, 3)))
    buttons: Mapping[str, Action] = field(default_factory=dict)
    click: Action = add_at_cursor
    hidden: Callable[[State], list[str]] = lambda state: []  # controls that have no effect now
    draggable: bool = True

    def describe(self) -> dict[str, Any]:
        """What the page needs to build the controls."""
        return {
            "title": self.title,
            "intro": self.intro,
            "controls": [{"name": name} | asdict(c) for name, c in self.controls.items()],
            "points": self.points.tolist(),
            "buttons": list(self.buttons),
            "draggable": self.draggable,
        }

    def answer(self, event: Mapping[str, Any]) -> dict[str, Any]:
        """The scene after an event. If that was a click or a button, also the new state."""
        state, answer = self._read(event), {}
        if (action := event.get("action")) is not None:
            actions = {"click": self.click, **self.buttons}
            state = actions[Choice("The action", "click", tuple(actions)).read(action)](state)
            state = state.setting(self._within_reach(state))
            answer = {"values": state.values, "points": state.points.tolist()}
        scene = self.draw(state)
        panels = [vars(p) | {"x": vars(p.x), "y": vars(p.y)} for p in scene.panels]
        return answer | vars(scene) | {"panels": panels, "hidden": self.hidden(state)}

    def _read(self, event: Mapping[str, Any]) -> State:
        try:
            given = dict(event.get("values", {}))
            points = np.array(event.get("points", self.points), dtype=float).reshape(-1, 3)
            x, y = map(float, event.get("cursor") or State.cursor)
        except TypeError, ValueError:
            raise InputError("A point is three numbers, and the cursor two.") from None
        if len(points) > MOST_POINTS or not (np.abs([*points.flat, x, y]) < 1e3).all():
            raise InputError(f"The playground holds {MOST_POINTS} points, inside its axes.")
        values = {name: c.read(given.get(name, c.value)) for name, c in self.controls.items()}
        return State(values, points, (x, y))

    def _within_reach(self, state: State) -> dict[str, float]:
        """A fitted value may lie beyond the end of its slider, if only by rounding."""
        sliders = {name: c for name, c in self.controls.items() if isinstance(c, Slider)}
        return {name: min(max(state[name], s.low), s.high) for name, s in sliders.items()}
