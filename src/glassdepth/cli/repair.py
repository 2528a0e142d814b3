from pathlib import Path
from typing import Annotated, Literal

import typer

import glassdepth
from glassdepth.cli import options
from glassdepth.errors import GlassdepthError


def repair(
    photos: Annotated[Path, typer.Argument(help="A photo or a folder of them.", exists=True, show_default=False)],
    depth: Annotated[
        Path, typer.Option(help="The sensor's map, or a folder of maps named like the photos.", exists=True)
    ],
    out: options.OutFolder,
    unit: Annotated[
        Literal["m", "cm", "mm"] | None, typer.Option(help="The sensor's unit.", show_default="mm if integers, else m")
    ] = None,
    mask: Annotated[
        Path | None,
        typer.Option(help="A mask of glass and mirrors, or a folder, to use instead of the model's.", exists=True),
    ] = None,
    formats: options.Formats = None,
    camera: options.CameraFile = None,
    field_of_view: options.FieldOfView = None,
    model: options.Model = None,
    variant: options.Variant = None,
    device: options.Device = "auto",
    precision: options.Precision = "auto",
) -> None:
    """Mend a depth camera's map on glass and mirrors.

    Example: glassdepth repair colour.png --depth depth.png --out out
    """
    from glassdepth.files.discovery import Job, files_by_stem, only_file, plan_jobs
    from glassdepth.files.maps import MAP_SUFFIXES, read_mask
    from glassdepth.files.photos import PHOTO_SUFFIXES
    from glassdepth.inference.outputs import parse_formats, save_repair

    given = [path for path in (depth, mask) if path]
    if photos.is_dir() and not all(path.is_dir() for path in given):
        raise GlassdepthError("a folder of photos needs folders for --depth and --mask too")
    wanted, camera_for = parse_formats(formats or []), options.camera_chooser(camera, field_of_view)
    listed = {path: files_by_stem(path, MAP_SUFFIXES) for path in given if path.is_dir()}
    protected = [*given, *(path for found in listed.values() for paths in found.values() for path in paths)]
    jobs = plan_jobs([photos], out, PHOTO_SUFFIXES, [path.absolute() for path in protected])
    predictor = glassdepth.load(model, device=device, variant=variant, precision=precision)

    def partner(job: Job, path: Path) -> Path:
        return only_file(listed[path], job.name.with_suffix("").as_posix(), path) if path in listed else path

    def work(job: Job) -> None:
        photo = predictor.read(job.source)
        known_mask = read_mask(partner(job, mask)) if mask else None
        repaired = predictor.repair(
            photo, partner(job, depth), unit=unit, mask=known_mask, camera=camera_for(photo.size)
        )
        save_repair(job, photo, repaired, wanted, camera_for(photo.size))
        typer.echo(
            f"{job.name}: replaced {repaired.replaced.mean():.1%} of the pixels; fit residual {repaired.residual:.1%}"
        )

    options.run_jobs(predictor, work, jobs, out)
