"""The loss of the ToM mask output, which is ours: the paper's network predicts no mask."""

from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from glassdepth.method.masked import masked_mean


def mask_loss(logits: Tensor, tom_mask: Tensor, labelled: Tensor) -> Tensor:
    """Cross-entropy plus Dice, one an image, from B×H×W maps. Dice keeps a small mirror from being outvoted."""
    truth, probability = tom_mask.to(logits.dtype), logits.sigmoid()
    entropy = masked_mean(binary_cross_entropy_with_logits(logits, truth, reduction="none"), labelled)
    # One hundredth of the image on both sides makes an empty prediction of an empty mask cost nothing.
    dice = (2 * masked_mean(probability * truth, labelled) + 0.01) / (masked_mean(probability + truth, labelled) + 0.01)
    return entropy + (1 - dice) / 2
