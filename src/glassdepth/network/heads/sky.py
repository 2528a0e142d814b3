"""Which pixels are infinitely far."""

from glassdepth.network.heads.common import DetailHead


class Head(DetailHead):
    output = "sky_logits"
