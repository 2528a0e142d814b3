"""A branch beside the neck, for the heads that say what a scene is and how large."""

from collections.abc import Sequence

from torch import Tensor, nn
from torch.nn import functional

from glassdepth.network.adapter import Mixer
from glassdepth.network.spec import AdapterSpec

DETAIL_CHANNELS = 32


class Reader(Mixer):
    """A neck that has learnt relative depth has dropped sizes and kinds of things, so this reads the encoder anew."""

    def __init__(self, encoder_width: int, spec: AdapterSpec, neck_width: int, cells: int) -> None:
        """The neck's features have `cells` to the side of a patch."""
        super().__init__(encoder_width, spec.width, spec.blocks)
        self.from_neck = nn.Conv2d(neck_width, spec.width, cells, cells)
        self.coarse, self.fine = nn.Conv2d(spec.width, DETAIL_CHANNELS, 1), nn.Conv2d(neck_width, DETAIL_CHANNELS, 1)
        self.refine = nn.Sequential(
            nn.ReLU(),
            nn.Conv2d(DETAIL_CHANNELS, DETAIL_CHANNELS, 3, padding=1),
            nn.ReLU(),
            nn.Conv2d(DETAIL_CHANNELS, DETAIL_CHANNELS, 3, padding=1),
        )

    def forward(self, features: Sequence[Tensor], neck: Tensor) -> tuple[Tensor, Tensor]:
        """Features for each patch, and for each of the neck's cells. Both are B×channels×h×w."""
        hint = self.from_neck(neck).permute(0, 2, 3, 1)
        patches = self.blocks(self.projected(features).reshape(hint.shape) + hint).permute(0, 3, 1, 2)
        detail = self.fine(neck) + functional.interpolate(self.coarse(patches), neck.shape[2:], mode="bilinear")
        return patches, detail + self.refine(detail)
