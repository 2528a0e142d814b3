"""Whether a pixel is mirror rather than glass, if it is either."""

from glassdepth.network.heads.common import DetailHead


class Head(DetailHead):
    output = "mirror_logits"
