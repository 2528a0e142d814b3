"""The compiled models that conversions write and engines read."""

from glassdepth.engines.openvino_import import core

HEAD, REPAIR = "head.blob", "repair.blob"


def trunk_file(shape: tuple[int, ...] = ()) -> str:
    """The trunk as compiled for one height and width, or for any."""
    return "-".join(["trunk", *map(str, shape)]) + ".blob"


def float_type(file: str) -> str:
    """bf16's 8 bits would band the map if the head had them. OpenVINO's choice on ARM, f16, overflows in DINOv2."""
    preferred = core.get_property("CPU", "INFERENCE_PRECISION_HINT").get_type_name()
    return "bf16" if preferred == "bf16" and file not in {HEAD, REPAIR} else "f32"
