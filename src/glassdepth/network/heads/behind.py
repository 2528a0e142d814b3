"""How much farther than glass or a mirror lies what is seen through or in it."""

from glassdepth.network.heads.common import DetailHead


class Head(DetailHead):
    output = "behind_log_ratio"
