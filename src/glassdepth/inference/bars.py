"""Puts back the bars that were cut off a picture before the network saw it."""

from dataclasses import replace

import numpy as np

from glassdepth.files.photos import Photo
from glassdepth.geometry.sharpening import Enlarge, sharpened
from glassdepth.network.spec import Outputs


def with_bars(outputs: Outputs[np.ndarray], photo: Photo, enlarge: Enlarge) -> Outputs[np.ndarray]:
    """The picture's maps at the size of `photo.pixels`, repeated outward under the bars."""
    if photo.box is None:
        return outputs
    (rows, columns), (height, width) = photo.box, photo.pixels.shape[:2]
    size = columns.stop - columns.start, rows.stop - rows.start
    bars = (rows.start, height - rows.stop), (columns.start, width - columns.stop)
    # Edges hold only at the network's own size, so they are used up here.
    if outputs.edges is not None:
        disparity = sharpened(1 / outputs.named()["depth_m"], outputs.edges, photo.pixels[photo.box], size, enlarge)
        outputs = replace(outputs, depth_m=1 / disparity, edges=None)

    def barred(values: np.ndarray) -> np.ndarray:
        if values.ndim == 2:
            return np.pad(enlarge(values, size), bars, "edge")
        return np.stack([*map(barred, values)]) if values.ndim else values

    return outputs.map(barred)  # type: ignore[no-any-return]
