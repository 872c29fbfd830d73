"""What the page can ask for."""

import json
import tempfile
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from covary.cli.source import Source
from covary.errors import InputError
from covary.explore import notices
from covary.explore.views import PLAYGROUND
from covary.explore.workbench import Table, Workbench
from covary.numerics.threads import own_threads

_READING = "separator", "decimal", "date_order", "sheet", "encoding"
_MEGABYTE = 10**6
_MOST_EVENT = 4 * _MEGABYTE
_MOST_NOTICES, _LONGEST_NOTICE = 10, 500  # they travel in a header


def application(bench: Workbench, most_megabytes: float) -> Starlette:
    api = _Api(bench, most_megabytes)
    routes = [
        Route("/api/views", api.views),
        Route("/api/views/{name}", api.scene, methods=["POST"]),
        Route("/api/file", api.describe),
        Route("/api/file", api.open, methods=["POST"]),
        Route("/api/reread", api.reread, methods=["POST"]),
        Route("/api/fit", api.fit, methods=["POST"]),
        Route("/api/stop", api.stop, methods=["POST"]),
        Route("/api/predictions", api.predictions, methods=["GET", "POST"]),
        Route("/api/model", api.model),
        Route("/api/report", api.report),
        Mount("/", StaticFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    expected = InputError, HTTPException, MemoryError, ClientDisconnect
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(expected, _explain))


def _explain(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code)
    message = "Out of memory. Use a smaller table." if isinstance(error, MemoryError) else error
    return JSONResponse({"error": str(message)}, 400)


@dataclass(frozen=True)
class _Api:
    """Starlette runs the plain methods in threads, so that none holds up the others."""

    bench: Workbench
    most_megabytes: float

    def views(self, request: Request) -> Response:
        return JSONResponse({name: view.describe() for name, view in PLAYGROUND.items()})

    async def scene(self, request: Request) -> Response:
        name = request.path_params["name"]
        if (view := self.bench.fit.view if name == "what-if" else PLAYGROUND.get(name)) is None:
            raise HTTPException(404, f"There is no view {name!r}.")
        return JSONResponse(await run_in_threadpool(own_threads(view.answer), await _json(request)))

    def describe(self, request: Request) -> Response:
        return JSONResponse(self.bench.describe())

    async def open(self, request: Request) -> Response:
        await run_in_threadpool(self.bench.open, await self._uploaded(request))
        return self.describe(request)

    def reread(self, request: Request) -> Response:
        self.bench.open(self.bench.table.again(**_reading(request)))
        return self.describe(request)

    async def fit(self, request: Request) -> Response:
        asked = await _json(request)
        target, inputs, likelihood = map(asked.get, ("target", "inputs", "likelihood"))
        if not (isinstance(target, str) and isinstance(inputs, list)):
            raise InputError("Name the target, and list the inputs.")
        self.bench.start(target, list(map(str, inputs)), str(likelihood) if likelihood else None)
        return self.describe(request)

    def stop(self, request: Request) -> Response:
        self.bench.stop()
        return self.describe(request)

    async def predictions(self, request: Request) -> Response:
        table = await self._uploaded(request) if request.method == "POST" else None
        return await _download("predictions.csv", lambda: self.bench.predictions(table))

    async def model(self, request: Request) -> Response:
        return await _download("model.covary", self.bench.model_file)

    async def report(self, request: Request) -> Response:
        return await _download("report.html", lambda: self.bench.fit.model.report().encode())

    async def _uploaded(self, request: Request) -> Table:
        """The body is the file. Its name is only ever shown, and never used as a path."""
        options, name = _reading(request), request.query_params.get("name") or "The file"
        refusal = (
            f"The file is larger than {self.most_megabytes:g} MB, the most that can be uploaded. "
            "Start with `covary explore FILE`, or raise --max-upload."
        )
        with tempfile.TemporaryDirectory() as folder:
            with (path := Path(folder, "upload")).open("wb") as stream:
                async for chunk in _limited(request, self.most_megabytes * _MEGABYTE, refusal):
                    stream.write(chunk)
            source = Source(str(path), **options)
            return await run_in_threadpool(Table.read, source, name)


def _reading(request: Request) -> dict[str, Any]:
    """The fields of a `Source` that the user has filled in."""
    said = request.query_params
    options: dict[str, Any] = {name: said[name] for name in _READING if said.get(name)}
    if header := said.get("header"):
        if not (header.isdecimal() and len(header) < 10):
            raise InputError(f"The header must be a line number, or 0 for none, not {header!r}.")
        options["header"] = int(header)
    if missing := said.get("missing"):
        options["missing"] = [missing]
    return options


async def _limited(request: Request, most: float, refusal: str) -> AsyncIterator[bytes]:
    size = 0
    async for chunk in request.stream():
        if (size := size + len(chunk)) > most:
            raise HTTPException(413, refusal)
        yield chunk


async def _json(request: Request) -> dict[str, Any]:
    chunks = [chunk async for chunk in _limited(request, _MOST_EVENT, "The request is too large.")]
    try:
        return dict(json.loads(b"".join(chunks)))
    except TypeError, ValueError, RecursionError:
        raise InputError("The request must be a JSON object.") from None


async def _download(name: str, make: Callable[[], bytes]) -> Response:
    with notices.collected() as heard:
        content = await run_in_threadpool(make)
    headers = {
        "Content-Disposition": f'attachment; filename="{name}"',
        "X-Notices": json.dumps([notice[:_LONGEST_NOTICE] for notice in heard[:_MOST_NOTICES]]),
    }
    return Response(content, headers=headers, media_type="application/octet-stream")
