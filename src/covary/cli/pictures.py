"""Pictures written to files."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from covary.errors import InputError, choices
from covary.files import atomic_write

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ENDINGS = (".png", ".svg", ".pdf", ".jpg", ".jpeg")


def is_picture(path: str | None) -> bool:
    return Path(path or "").suffix.lower() in _ENDINGS


def check_picture(option: str, path: str | None) -> None:
    if path and not is_picture(path):
        raise InputError(f"{option} {path} needs a picture's ending. {choices('', _ENDINGS)}")


def save_picture(plot: Callable[[], Figure], path: str | None) -> None:
    """Nothing is drawn without a path."""
    if not path:
        return
    from matplotlib import pyplot

    pyplot.switch_backend("agg")  # needs no display
    figure = plot()
    with atomic_write(path) as stream:
        figure.savefig(stream, format=Path(path).suffix[1:].lower(), dpi=150)
    pyplot.close(figure)
