"""The compiled models that conversions write and engines read."""

from glassdepth.engines.openvino_import import core

TRUNK, HEAD, REPAIR = "trunk", "head", "repair"


def stage_file(stage: str, shape: tuple[int, ...] = ()) -> str:
    """A stage as compiled for pixels of one height and width, or of any."""
    return "-".join([stage, *map(str, shape)]) + ".blob"


def float_type(file: str) -> str:
    """bf16's 8 bits would band the map if the head had them. OpenVINO's choice on ARM, f16, overflows in DINOv2."""
    preferred = core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    return "bf16" if preferred == "bf16" and file.startswith(TRUNK) else "f32"
