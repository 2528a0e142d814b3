"""Depth from one photo that lands on the glass or the mirror, not on the room seen in it."""

from importlib import import_module
from typing import TYPE_CHECKING

from glassdepth.errors import GlassdepthError

if TYPE_CHECKING:
    from glassdepth.geometry.camera import Camera
    from glassdepth.inference.fusion import fuse
    from glassdepth.inference.prediction import Prediction
    from glassdepth.inference.predictor import Predictor, load
    from glassdepth.inference.repairing import Repair
    from glassdepth.inference.stream import RepairStream

__all__ = ["Camera", "GlassdepthError", "Prediction", "Predictor", "Repair", "RepairStream", "fuse", "load"]

_HOMES = {
    "Camera": "geometry.camera",
    "Repair": "inference.repairing",
    "RepairStream": "inference.stream",
    "fuse": "inference.fusion",
    "Prediction": "inference.prediction",
    "Predictor": "inference.predictor",
    "load": "inference.predictor",
}


def __getattr__(name: str) -> object:
    """Names are imported on first use, so that `--help` and each command pay only for what they need."""
    if name not in _HOMES:
        raise AttributeError(f"module 'glassdepth' has no attribute {name!r}")
    return getattr(import_module(f"glassdepth.{_HOMES[name]}"), name)
