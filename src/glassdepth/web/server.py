"""Serves the page on loopback, and keeps it from reaching any other host."""

import signal
import socket
import sys
import tempfile
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, HTTPException, Request, Response
from nicegui import ui
from starlette.middleware.trustedhost import TrustedHostMiddleware

from glassdepth.errors import GlassdepthError, describe
from glassdepth.inference.predictor import Predictor
from glassdepth.web.controls import MAX_UPLOAD_BYTES
from glassdepth.web.page import Page
from glassdepth.web.result_view import SERVED

_POLICY = "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'none'"
# A window that is asleep, or busy with a large mesh, keeps its result for so long.
_PATIENCE_S = 60


def create_app(predictor: Predictor) -> FastAPI:
    """Once a process, since NiceGUI has one set of pages."""
    app = FastAPI(openapi_url=None)

    @app.middleware("http")
    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        if request.headers.get("origin") not in {None, f"http://{request.headers['host']}"}:
            return Response("Only this page may send requests here.", 403)
        if int(request.headers.get("content-length", 0)) > MAX_UPLOAD_BYTES + 2**20:
            return Response("The upload is too large.", 413)
        response = await answer(request)
        response.headers["Content-Security-Policy"] = _POLICY
        return response

    @app.get("/results/{secret}/{name}")
    def result(secret: str, name: str) -> Response:
        if (served := SERVED.get(secret)) is None or name not in served.layers.keys() | served.downloads.keys():
            raise HTTPException(404, "This result is no longer on the page.")
        try:
            content, kind = served.content(name)
        except GlassdepthError as error:
            raise HTTPException(422, describe(error)) from error
        return Response(content, media_type=kind)

    def page() -> None:
        Page(predictor)

    # Checking the host keeps another site from reaching this page by pointing its own name at 127.0.0.1.
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    ui.page("/")(page)
    ui.run_with(
        app, title="glassdepth", dark=None, language="en-US", reconnect_timeout=_PATIENCE_S, show_welcome_message=False
    )
    return app


def serve(predictor: Predictor, port: int, on_ready: Callable[[str], None]) -> None:
    """Until the process is interrupted or told to end. All uploads are then removed."""
    for ending in {"SIGTERM", "SIGHUP"} & vars(signal).keys():
        signal.signal(getattr(signal, ending), lambda *_: sys.exit())
    with (
        tempfile.TemporaryDirectory(prefix="glassdepth-") as scratch,
        socket.create_server(("127.0.0.1", port)) as door,
    ):
        # The libraries keep uploads in temporary files too.
        tempfile.tempdir = scratch
        config = uvicorn.Config(create_app(predictor), log_level="warning", timeout_graceful_shutdown=2)
        on_ready(f"http://127.0.0.1:{door.getsockname()[1]}")
        uvicorn.Server(config).run([door])
