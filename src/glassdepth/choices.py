"""The words that users choose from. They stand apart so that the command line starts without importing their owners."""

from typing import Literal

Variant = Literal["v1", "v2", "v2-metric-indoor", "v2-metric-outdoor", "relative", "metric"]
"""The first four are Depth Anything's `.pth` files. The others say that an unknown model gives disparity or metres."""
Precision = Literal["auto", "float", "int8"]
Detail = Literal["normal", "high"]
Quantity = Literal["disparity", "depth"]
Format = Literal[
    "npy", "png16", "exr", "mask", "preview", "mirror", "normals", "behind", "confidence", "ply", "glb", "mesh"
]
DatasetLayout = Literal["folder", "booster", "mirror3d"]
Alignment = Literal["disparity", "depth", "none"]
Challenge = Literal["ntire2024", "ntire2025", "ntire2026", "tricky2024"]
HypersimSplit = Literal["train", "val", "test", "all"]
