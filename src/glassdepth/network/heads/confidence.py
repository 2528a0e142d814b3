"""Whether a pixel's depth is right, once the scale of the whole is."""

from glassdepth.network.heads.common import DetailHead


class Head(DetailHead):
    output = "confidence_logits"
