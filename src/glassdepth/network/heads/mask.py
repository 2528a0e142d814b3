"""Which pixels are glass or mirror."""

from torch import nn

from glassdepth.network.heads.common import Maps, Merged, Sizes


class Head(nn.Sequential):
    def __init__(self, sizes: Sizes, offset: float = 0.0) -> None:
        """`offset` is added to the logits, and taken off again for the loss."""
        last = nn.Conv2d(32, 1, 1)
        # Most pixels are not ToM; starting there spares the shared neck a large first gradient.
        nn.init.constant_(last.bias, -2.5)  # type: ignore[arg-type]
        super().__init__(nn.Conv2d(sizes.feature_channels, 32, 3, padding=1), nn.ReLU(), last)
        self.offset = offset

    def forward(self, merged: Merged, earlier: Maps) -> Maps:  # type: ignore[override]
        (first, activation, last), size = self, next(iter(earlier.values())).shape[1:]
        logits = last(activation(first(merged.features)).float()) + self.offset
        return {"tom_logits": nn.functional.interpolate(logits, size, mode="bilinear", align_corners=True)[:, 0]}
