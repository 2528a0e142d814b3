from pathlib import Path
from typing import Annotated

import typer

import glassdepth
from glassdepth.cli import options
from glassdepth.errors import GlassdepthError


def predict(
    inputs: Annotated[list[Path], typer.Argument(help="Photos, videos or folders of them.", show_default=False)],
    out: options.OutFolder,
    model: options.Model = None,
    variant: options.Variant = None,
    base: options.Base = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
    formats: options.Formats = None,
    bracket: Annotated[
        bool, typer.Option("--bracket", help="The photos are exposures of one view: fuse them first.")
    ] = False,
    near: Annotated[float | None, typer.Option(help="Metres to the nearest things in view; needs --far.")] = None,
    far: Annotated[float | None, typer.Option(help="Metres to the farthest things in view; needs --near.")] = None,
    distances: Annotated[Path | None, typer.Option(help="CSV of known points, with columns x, y and depth_m.")] = None,
    camera: options.CameraFile = None,
    field_of_view: options.FieldOfView = None,
) -> None:
    """Write disparity, a mask of glass and mirrors, and a preview.

    Example: glassdepth predict photo.jpg --out out
    """
    from glassdepth.files.discovery import Job, plan_jobs
    from glassdepth.files.photos import PHOTO_SUFFIXES
    from glassdepth.files.settings import read_distances
    from glassdepth.files.video import VIDEO_SUFFIXES
    from glassdepth.inference.outputs import CLOUD_FORMATS, parse_formats, save_prediction
    from glassdepth.inference.prediction import NEEDS_METRES
    from glassdepth.inference.video import save_video

    wanted, camera_for = parse_formats(formats or []), options.camera_chooser(camera, field_of_view)
    if (near is None) != (far is None) or (distances and near is not None):
        raise GlassdepthError("give either --distances, or both --near and --far")
    known, anchored = read_distances(distances) if distances else [], bool(distances) or near is not None
    jobs = plan_jobs(inputs, out, PHOTO_SUFFIXES if bracket else PHOTO_SUFFIXES | VIDEO_SUFFIXES)
    predictor = glassdepth.load(model, device=device, variant=variant, base=base, precision=precision)
    if wanted & CLOUD_FORMATS and not anchored and (predictor.base or predictor).source.quantity != "depth":
        raise GlassdepthError(f"a point cloud {NEEDS_METRES}")

    def work(job: Job) -> None:
        if job.source.suffix.lower() in VIDEO_SUFFIXES and not bracket:
            if anchored:
                raise GlassdepthError("known distances hold for one view, so they cannot anchor a video")
            save_video(job, predictor, wanted)
            return
        prediction = predictor.predict([shot.source for shot in jobs] if bracket else job.source)
        if anchored:
            prediction = prediction.anchored(known, near_m=near, far_m=far)
        save_prediction(job, prediction, wanted, camera_for(prediction.photo.size))

    options.run_jobs(predictor, work, jobs[:1] if bracket else jobs, out)
