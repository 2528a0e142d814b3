"""The files that a result offers. Each is written only when it is asked for."""

from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from glassdepth.files.discovery import Job
from glassdepth.inference.outputs import save_prediction, save_repair
from glassdepth.web.result import Result


@dataclass(frozen=True)
class Download:
    ending: str
    format: str
    meaning: str
    is_of_repair: bool = False


_IN_METRES = (
    (".depth.png", "png16", "depth as 16-bit millimetres"),
    (".depth.npy", "npy", "depth in metres, for NumPy"),
    (".depth.exr", "exr", "depth in metres, for compositing"),
    (".mesh.glb", "mesh", "a textured mesh, for Blender"),
    (".ply", "ply", "a coloured point cloud"),
)
_OF_REPAIR = (
    (".confidence.png", "confidence", "how far to trust each pixel"),
    (".replaced.png", "mask", "white where overruled, grey where filled"),
)
_OF_HEADS = {
    "tom_logits": [(".mask.png", "mask", "glass or mirror, as a probability")],
    "mirror_logits": [(".mirror.png", "mirror", "mirror alone")],
    "behind_log_ratio": [(".behind.npy", "behind", "metres to what is seen through or in the surface")],
    "normals": [(".normals.png", "normals", "a normal map, for editors"), (".normals.npy", "normals", "unit normals")],
    "confidence_logits": [(".confidence.png", "confidence", "how sure each pixel’s depth is")],
}


def downloads_of(result: Result) -> dict[str, Download]:
    """By file name. A repair's take the place of the photo's own."""
    prediction = result.prediction
    offers = [Download(*row, is_of_repair=True) for row in (*_IN_METRES, *_OF_REPAIR) if result.repair]
    if prediction.is_metric:
        offers += [
            Download(*row) for row in (*_IN_METRES, (".camera.json", "npy", "the camera, and where it came from"))
        ]
    heads = prediction.further.named().keys() | ([] if prediction.coarse_mask is None else ["tom_logits"])
    offers += [Download(*row) for head, rows in _OF_HEADS.items() if head in heads for row in rows]
    offers.append(Download(".disparity.npy", "npy", "inverse depth from the photo alone, for NumPy"))
    offers.append(Download(".preview.jpg", "preview", "that in colour, near things bright"))
    found: dict[str, Download] = {}
    for offer in offers:
        found.setdefault(result.name + offer.ending, offer)
    return found


def content_of(result: Result, download: Download) -> bytes:
    with TemporaryDirectory() as folder:
        job = Job(Path(), Path(), Path(folder, "result"))
        if download.is_of_repair and result.repair:
            save_repair(job, result.prediction, result.repair, [download.format])
        else:
            save_prediction(job, result.prediction, [download.format])
        return job.output(download.ending).read_bytes()
