"""Serving the page on the loopback address."""

import gc
import socket
import threading
import webbrowser
from contextlib import suppress

import matplotlib
import uvicorn
from starlette.types import ASGIApp

from covary.cli.messages import say
from covary.cli.source import Source
from covary.errors import InputError
from covary.explore import notices
from covary.explore.guard import guarded
from covary.explore.routes import application
from covary.explore.workbench import Table, Workbench

_USUAL_PORT = 8350


def serve(source: Source | None, port: int | None, browse: bool, most_megabytes: float) -> None:
    """Until Ctrl-C. The address goes to standard output."""
    matplotlib.use("agg")  # the others draw only on the main thread
    bench = Workbench()
    with notices.routed(), _listen(port) as listener:
        if source:
            bench.open(Table.read(source))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/{'#file' if source else ''}"
        print(address, flush=True)
        say("The explorer is at that address. Press Ctrl-C to stop it.")
        if browse:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        run_until_stopped(guarded(application(bench, most_megabytes)), listener)
        bench.stop()


def run_until_stopped(app: ASGIApp, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        log_level="warning",
        lifespan="off",
        ws="none",
        timeout_keep_alive=600,
        timeout_graceful_shutdown=2,
    )
    # Each redraw leaves cycles that hold arrays. Free them soon, with no scan of the imports.
    gc.freeze()
    gc.set_threshold(700)
    with suppress(KeyboardInterrupt):  # the usual way to end, and so no failure
        uvicorn.Server(config).run([listener])


def _listen(port: int | None) -> socket.socket:
    try:
        listener = socket.create_server(("127.0.0.1", _USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return _listen(0)
        reason = str(error.strerror).partition(" (")[0]
        raise InputError(f"--port {port}: {reason}. Give another, or leave it out.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each answer waits 40 ms
    return listener
