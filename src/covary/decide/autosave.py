"""The file that a study keeps up to date."""

import os
from pathlib import Path

import numpy as np

from covary.decide import stored
from covary.decide.region import among
from covary.decide.study import Study
from covary.errors import InputError
from covary.models import archive
from covary.numerics import Array


class Autosave:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()  # the objective may change the folder
        self.seen = self._stamp()

    def open(self, study: Study) -> Study:
        """The study as it was saved. A new one is written now, so that a bad path fails early."""
        if self.seen:
            return self._read(study)
        self.write(study)
        return study

    def write(self, study: Study) -> None:
        changed = self._stamp() not in (None, self.seen)
        if changed and not among(_results(self._read(study)), _results(study)).all():
            raise InputError(
                f"Another search has added results to {self.path}, and saving would erase them. "
                "Open the file again and tell it this result, or save this study elsewhere."
            )
        archive.write(self.path, stored.describe(study) | {"autosave": True})
        self.seen = self._stamp()

    def _stamp(self) -> tuple[int, int, int] | None:
        """It changes with the file. An empty file holds nothing to keep."""
        if not self.path.exists() or not (facts := self.path.stat()).st_size:
            return None
        return facts.st_ino, facts.st_mtime_ns, facts.st_size

    def _read(self, study: Study) -> Study:
        with self.path.open("rb") as stream:
            try:
                return stored.resumed(study, archive.read(stream))
            except (InputError, archive.NewerFile) as error:
                raise InputError(f"Cannot resume {self.path}: {error}") from None
            except archive.DAMAGE as error:
                raise InputError(
                    f"{self.path} is damaged, or is not a study ({error}). Give another path."
                ) from error


def _results(study: Study) -> Array:
    return np.hstack([study.rows, np.nan_to_num(study.outcomes, nan=np.inf)])[study.done]
