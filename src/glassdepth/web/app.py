"""The local page: a static front end, and one request that turns dropped files into results."""

import base64
import secrets
import shutil
import threading
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import cv2
import flask
import numpy as np
from werkzeug.datastructures import FileStorage
from werkzeug.exceptions import HTTPException
from werkzeug.serving import BaseWSGIServer, make_server

from glassdepth.errors import GlassdepthError, describe
from glassdepth.files.discovery import Job
from glassdepth.files.maps import resize_map, write_picture
from glassdepth.files.previews import tint
from glassdepth.geometry.camera import scaled_size
from glassdepth.inference.outputs import save_prediction, save_repair
from glassdepth.inference.predictor import Predictor
from glassdepth.inference.shapes import cloud_of

MAX_UPLOAD_BYTES = 512 * 2**20
_KEPT_RESULTS = 8
_SHOWN_PX = 1400
_VIEW_PX = 480
# Only for the 3D view of a photo with no metres, and said so on the page.
_ASSUMED_RANGE_M = (1.0, 4.0)


def _fitted(size: tuple[int, int], longest_px: int) -> tuple[int, int]:
    return scaled_size(size, min(1, longest_px / max(size)))


def _results(
    predictor: Predictor, photos: list[Path], sensor: Path | None, near_far: list[float | None], folder: Path
) -> dict[str, Any]:
    photo = predictor.read(photos if len(photos) > 1 else photos[0])
    prediction, job = predictor.predict(photo), Job(photos[0], Path(), folder / "photo")
    if near_far != [None, None] and not sensor:
        prediction = prediction.anchored(near_m=near_far[0], far_m=near_far[1])
    clouds = ["ply", "glb", "mesh"] if prediction.is_metric else []
    save_prediction(
        job, prediction, ["npy", "png16", "exr", "mask", "preview", "mirror", "normals", "confidence", *clouds]
    )
    depth_m, note = prediction.depth_m, "Depth is in metres."
    if prediction.scale_source == "estimated":
        note = "Depth is in estimated metres. Give near and far, or a sensor's depth, for measured ones."
    if sensor:
        repair = predictor.repair(prediction, sensor)
        save_repair(job, prediction, repair, ["npy", "png16", "exr", "preview", "ply", "glb", "mesh"])
        depth_m, note = (
            repair.depth_m,
            f"Replaced {repair.replaced.mean():.1%} of the sensor's pixels; fit residual {repair.residual:.1%}.",
        )
    elif depth_m is None:
        depth_m = prediction.anchored(near_m=_ASSUMED_RANGE_M[0], far_m=_ASSUMED_RANGE_M[1]).depth_m
        note = "Disparity is relative; the 3D view assumes {:g} to {:g} m.".format(*_ASSUMED_RANGE_M)
        note += " Give near and far for metres and point clouds."
    downloads = sorted(path.name for path in folder.iterdir())
    size = _fitted(photo.size, _SHOWN_PX)
    shown = cv2.resize(photo.pixels, size, interpolation=cv2.INTER_AREA)
    write_picture(folder / "shown.jpg", shown)
    if prediction.coarse_mask is not None:
        write_picture(folder / "tinted.jpg", tint(shown, resize_map(prediction.coarse_mask, size)))
    cloud = cloud_of(
        photo, resize_map(np.asarray(depth_m), _fitted(photo.size, _VIEW_PX), nearest=True), prediction.camera
    )
    points, colours = (base64.b64encode(values.tobytes()).decode() for values in (cloud.points_m, cloud.colours))
    has_mask = prediction.coarse_mask is not None
    return {
        "folder": f"/results/{folder.name}/",
        "note": note,
        "downloads": downloads,
        "has_mask": has_mask,
        "points": points,
        "colours": colours,
    }


def create_app(predictor: Predictor, scratch: Path) -> flask.Flask:
    app = flask.Flask(__name__)
    # Checking the host keeps another site from reaching this page by pointing its own name at 127.0.0.1.
    app.config.update(MAX_CONTENT_LENGTH=MAX_UPLOAD_BYTES, TRUSTED_HOSTS=["127.0.0.1", "localhost"])
    kept: deque[Path] = deque()
    keeping = threading.Lock()

    @app.after_request
    def forbid_outside_requests(response: flask.Response) -> flask.Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
        return response

    @app.errorhandler(HTTPException)
    def explain(error: HTTPException) -> tuple[dict[str, str], int]:
        too_large = f"the upload is over the limit of {MAX_UPLOAD_BYTES // 2**20} MB"
        return {"error": too_large if error.code == 413 else str(error.description)}, error.code or 500

    @app.get("/")
    def page() -> flask.Response:
        return app.send_static_file("index.html")

    @app.get("/results/<path:name>")
    def result(name: str) -> flask.Response:
        return flask.send_from_directory(scratch, name)

    @app.post("/predict")
    def predict() -> dict[str, Any]:
        request = flask.request
        if request.origin not in {None, request.host_url.rstrip("/")}:
            flask.abort(403, "only this page may send photos")
        if not request.files.getlist("photos"):
            flask.abort(400, "choose a photo first")
        folder = scratch / secrets.token_hex(16)
        names: dict[str, str] = {}
        with TemporaryDirectory(dir=scratch) as uploads:

            def store(upload: FileStorage) -> Path:
                suffix = Path(upload.filename or "").suffix
                path = Path(uploads) / f"{len(names)}-upload{suffix if suffix[1:].isalnum() else ''}"
                names[str(path)] = upload.filename or "the upload"
                upload.save(path)
                return path

            try:
                photos = [*map(store, request.files.getlist("photos"))]
                sensor = store(request.files["depth"]) if request.files.get("depth") else None
                near_far = [request.form.get(name, type=float) for name in ("near", "far")]
                results = _results(predictor, photos, sensor, near_far, folder)
            except (GlassdepthError, OSError, MemoryError) as error:
                shutil.rmtree(folder, ignore_errors=True)
                message = describe(error)
                for path, name in names.items():
                    message = message.replace(path, name)
                flask.abort(400, message)
        with keeping:
            kept.append(folder)
            if len(kept) > _KEPT_RESULTS:
                shutil.rmtree(kept.popleft(), ignore_errors=True)
        return results

    return app


@contextmanager
def running_server(predictor: Predictor, port: int) -> Iterator[BaseWSGIServer]:
    """A server bound to loopback. Its results are deleted when the block ends."""
    with (
        TemporaryDirectory(prefix="glassdepth-") as scratch,
        make_server("127.0.0.1", port, create_app(predictor, Path(scratch)), threaded=True) as server,
    ):
        yield server
