"""The user's table and the model of it. It reads, fits and predicts as the command does."""

import base64
import copy
import io
import tempfile
import threading
import traceback
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from covary import progress
from covary.cli import fitting, predicting
from covary.cli.roles import Roles
from covary.cli.source import Source
from covary.cli.writing import write_csv
from covary.errors import InputError
from covary.explore import notices
from covary.explore.view import View
from covary.explore.views.what_if import what_if
from covary.report import html
from covary.report.summary import Summary
from covary.tables.reading import Cells

_PREVIEW_ROWS, _PREVIEW_COLUMNS = 5, 30


class _Stopped(BaseException):
    """Like Ctrl-C, it must pass every `except Exception` on its way out of a fit."""


@dataclass(frozen=True)
class Table:
    cells: Cells
    source: Source
    notices: list[str]

    @classmethod
    def read(cls, source: Source, name: str | None = None) -> Table:
        """`name` is what the user calls a file that was uploaded to the source's path."""
        try:
            with notices.collected() as heard:
                cells = source.read()
        except InputError as error:
            raise InputError(str(error).replace(source.path, name or source.path)) from None
        return cls(replace(cells, source=name or cells.source), source, heard)

    def again(self, **options: Any) -> Table:
        """The command's own file, read with other options."""
        if not Path(self.source.path).is_file():
            raise InputError("Choose the file again, to read it that way.")
        return Table.read(replace(self.source, **options))

    def describe(self) -> dict[str, Any]:
        corner = self.cells.raw.iloc[:_PREVIEW_ROWS, :_PREVIEW_COLUMNS]
        return {
            "name": self.cells.source,
            "rows": len(self.cells.raw),
            "columns": self.cells.names,
            "preview": replace(self.cells, raw=corner).echo().to_numpy().tolist(),
            "notices": self.notices,
        }


@dataclass(frozen=True)
class Fit:
    model: Any
    summary: Summary
    pictures: list[bytes]
    view: View
    notices: list[str]

    def describe(self) -> dict[str, Any]:
        return {
            "title": f"{self.summary.model} of {self.summary.target}",
            "verdict": [asdict(finding) for finding in self.summary.verdict],
            "summary": repr(self.summary),
            "notices": self.notices,
            "pictures": [base64.b64encode(png).decode() for png in self.pictures],
            "view": self.view.describe(),
        }


class Workbench:
    """One table, and one fit at a time. It goes on in a thread while the page asks after it."""

    def __init__(self) -> None:
        self._table: Table | None = None
        self._choices: dict[str, Any] | None = None
        self._fit: Fit | None = None
        self._activity = self._error = ""
        self._lock, self._stop = threading.Lock(), threading.Event()

    def describe(self) -> dict[str, Any]:
        activity = self._activity  # first, since a fit that ends sets it last
        return {
            "table": self._table and self._table.describe(),
            "choices": self._choices,
            "fit": self._fit and self._fit.describe(),
            "activity": activity,
            "error": self._error,
        }

    def open(self, table: Table) -> None:
        table.describe()  # a table that cannot be shown must not replace the last one
        with self._lock:
            self._require_idle()
            self._table, self._choices, self._fit, self._error = table, None, None, ""

    def start(self, target: str, inputs: list[str], likelihood: str | None) -> None:
        with self._lock:
            self._require_idle()
            table = self.table
            if not set(inputs) - {target}:
                raise InputError("Tick at least one input other than the target.")
            self._fit, self._error, self._activity = None, "", "Reading the columns"
            self._choices = {"target": target, "inputs": inputs, "likelihood": likelihood or ""}
            self._stop.clear()
        job = table, Roles(target, None, inputs, [], []), likelihood
        threading.Thread(target=self._work, args=job, daemon=True).start()

    def stop(self) -> None:
        """The fit ends when it next reports its progress."""
        self._stop.set()

    def _require_idle(self) -> None:
        if self._activity:
            raise InputError("A fit is running. Wait for it, or stop it.")

    def _work(self, table: Table, roles: Roles, likelihood: str | None) -> None:
        try:
            with progress.listening(self._hear), notices.collected() as heard:
                X, y, _ = roles.split(table.cells, table.source.missing)
                progress.report(f"Fitting {len(X):,} rows")
                model = fitting.estimator({"likelihood": likelihood}, y).fit(X, y)
                progress.report("Checking the fit")
                summary = model.summary()
                progress.report("Drawing")
                pictures = html.pieces(model.plot())
                self._fit = Fit(model, summary, pictures, what_if(model, X, y), heard)
        except _Stopped:
            self._error = "The fit was stopped."
        except InputError as error:
            self._error = str(error)
        except MemoryError:
            self._error = "Out of memory. Use fewer rows or columns, or a larger machine."
        except Exception as error:
            traceback.print_exc()
            self._error = f"The fit failed with {error!r}. The terminal has the details."
        finally:
            self._activity = ""

    def _hear(self, activity: str) -> None:
        if self._stop.is_set():
            raise _Stopped
        self._activity = activity

    @property
    def table(self) -> Table:
        if self._table is None:
            raise InputError("Open a file first.")
        return self._table

    @property
    def fit(self) -> Fit:
        if self._fit is None:
            raise InputError("Fit a model first.")
        return self._fit

    def predictions(self, other: Table | None = None) -> bytes:
        """What `covary predict` writes, for another table or the model's own."""
        model, table = copy.copy(self.fit.model), other or self.table  # new rows widen its schema
        request, stream = predicting.Request(0.95, False, None), io.BytesIO()
        write_csv(stream, predicting.predicted(model, table.cells, table.source.missing, request))
        return stream.getvalue()

    def model_file(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.fit.model.save(path := Path(folder, "model.covary"))
            return path.read_bytes()
