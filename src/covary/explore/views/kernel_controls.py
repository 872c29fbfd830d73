"""The controls of one kernel, and the kernel that they describe."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from covary.explore.view import Choice, Slider, State
from covary.kernels import RBF, Kernel, Linear, Matern, Periodic
from covary.parameters import Param

KERNELS: dict[str, tuple[Any, tuple[str, ...]]] = {
    "RBF": (RBF, ("lengthscale",)),
    "Matérn 5/2": (partial(Matern, nu=2.5), ("lengthscale",)),
    "Matérn 3/2": (partial(Matern, nu=1.5), ("lengthscale",)),
    "Matérn 1/2": (partial(Matern, nu=0.5), ("lengthscale",)),
    "Periodic": (Periodic, ("lengthscale", "period")),
    "Linear": (Linear, ()),
}


def variance(state: State, name: str, slider: Slider, learned: bool) -> Any:
    """The square of a slider's standard deviation: as it is, or as a start within its reach."""
    value = state[name] ** 2
    return Param(value, bounds=(slider.low**2, slider.high**2)) if learned else value


@dataclass(frozen=True)
class KernelControls:
    suffix: str = ""  # tells a second kernel's controls from the first's
    kernel: str = "RBF"
    lengthscale: float = 1.0
    signal: float = 1.0

    @property
    def sliders(self) -> dict[str, Slider]:
        return {
            "lengthscale": Slider("Length scale", self.lengthscale, 0.05, 20, log=True),
            "period": Slider("Period", 2.0, 0.3, 10, log=True),
            "signal": Slider("Signal", self.signal, 0.02, 10, log=True),
        }

    @property
    def controls(self) -> dict[str, Slider | Choice]:
        label = "Which" if self.suffix else "Kernel"
        each = {"kernel": Choice(label, self.kernel, tuple(KERNELS)), **self.sliders}
        return {name + self.suffix: control for name, control in each.items()}  # type: ignore[misc]

    def hidden(self, state: State) -> list[str]:
        unused = self.sliders.keys() - {"signal", *self._kind(state)[1]}
        return [name + self.suffix for name in sorted(unused)]

    def build(self, state: State, learned: bool = False) -> Kernel:
        (make, names), sliders = self._kind(state), self.sliders
        scales = {name: state[name + self.suffix] for name in names}
        if learned:
            bounds = {name: (sliders[name].low, sliders[name].high) for name in names}
            scales = {name: Param(scales[name], bounds=bounds[name]) for name in names}
        size = variance(state, "signal" + self.suffix, sliders["signal"], learned)
        return make(variance=size, **scales)

    def values_of(self, state: State, fitted: Any) -> dict[str, float]:
        """Undoes `build`."""
        values = {name: getattr(fitted, name) for name in self._kind(state)[1]}
        values["signal"] = fitted.variance**0.5
        return {name + self.suffix: float(value) for name, value in values.items()}

    def _kind(self, state: State) -> tuple[Any, tuple[str, ...]]:
        return KERNELS[state["kernel" + self.suffix]]
