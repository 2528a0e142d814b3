"""What a model is, where its files do not say so in a field of their own."""

import re
from typing import Any

from glassdepth.choices import Variant
from glassdepth.errors import GlassdepthError

ASK = "say which with --variant relative or --variant metric"
_PUBLISHED_FILES: dict[str, Variant] = {
    r"depth_anything_vit[sbl]14\.pth": "v1",
    r"depth_anything_v2_vit[sbl]\.pth": "v2",
    r"depth_anything_v2_metric_hypersim_vit[sbl]\.pth": "v2-metric-indoor",
    r"depth_anything_v2_metric_vkitti_vit[sbl]\.pth": "v2-metric-outdoor",
}
# MiDaS's encoders. The same class on DINOv2 is published only with metric weights.
_MIDAS_BACKBONES = {None, "bit", "beit", "swinv2"}


def file_variant(file_name: str, stated: Variant | None) -> Variant:
    if stated and stated in _PUBLISHED_FILES.values():
        return stated
    for pattern, variant in _PUBLISHED_FILES.items():
        if re.fullmatch(pattern, file_name):
            return variant
    raise GlassdepthError(
        f"V1, V2 and metric files look alike; say which with --variant {'|'.join(_PUBLISHED_FILES.values())}"
    )


def is_metric(config: dict[str, Any], stated: Variant | None) -> bool:
    """transformers calls every output `predicted_depth`, whichever way up it is."""
    kind = config["model_type"]
    if kind == "prompt_depth_anything":
        raise GlassdepthError("without a depth prompt this model gives neither metres nor disparity; use `repair`")
    if stated in {"relative", "metric"}:
        return stated == "metric"
    if kind in {"zoedepth", "glpn"}:
        return True
    if kind == "depth_pro":
        # Its metres follow from the field of view that it estimates.
        return bool(config.get("use_fov_model"))
    if kind == "dpt" and (config.get("backbone_config") or {}).get("model_type") in _MIDAS_BACKBONES:
        return False
    raise GlassdepthError(f"does not say whether it gives disparity or metres; {ASK}")


def published_licence(config: dict[str, Any]) -> str | None:
    """V2 Base and Large are non-commercial; V2 Small and all of V1, which taps four layers in a row, are not."""
    if config["model_type"] != "depth_anything":
        return None
    taps = config["backbone_config"]["out_indices"]
    return "CC-BY-NC-4.0" if config["reassemble_hidden_size"] > 384 and taps[-1] - taps[0] > 3 else "Apache-2.0"
