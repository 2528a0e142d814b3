"""A general model's output, with ours in its place on glass and mirrors."""

from dataclasses import replace

import numpy as np

from glassdepth.files.maps import resize_map
from glassdepth.geometry.filling import fill_smoothly, nearest_known
from glassdepth.inference.prediction import Prediction

# A general model's error spills this far past the glass, in shorter sides. Chosen on held-out renders.
_MARGIN = 1 / 16
_LEAST_PLAIN_SHARE = 0.05


def mend_prediction(base: Prediction, own: Prediction, tom_mask: np.ndarray) -> Prediction:
    """Our shape is scaled to the base's, and bent to meet it all around. With too little to meet, ours is given."""
    values = base.coarse_disparity
    shape, chance = (resize_map(maps, values.shape[::-1]) for maps in (own.coarse_disparity, tom_mask))
    plain = nearest_known(chance, chance > 0.3)[1] > _MARGIN * min(values.shape)
    if np.ptp(values) == 0 or plain.mean() < _LEAST_PLAIN_SHARE:
        return own
    size_of = np.mean if base.is_metric and own.is_metric else np.std
    shape = shape * (size_of(values[plain]) / (size_of(shape[plain]) + 1e-3 * np.ptp(shape) + 1e-12))
    mended = (shape + fill_smoothly(values - shape, plain)).clip(values.min())
    return replace(base, coarse_disparity=np.where(chance > 0.5, mended, values), coarse_mask=tom_mask)
