from functools import partial

import numpy as np
import pytest
import torch
from torch.nn.functional import pad

from glassdepth.method.fusion import fuse_latents
from glassdepth.method.guidance import gradient_magnitude, guidance_loss, least_squares_guidance, robust_guidance
from glassdepth.method.masked import masked_quantile
from glassdepth.method.segmentation import mask_loss
from glassdepth.method.ssi import gradient_matching, relative_loss, ssi_loss
from glassdepth.method.tone_mapping import brightness, random_percentile, tone_map

LOSSES = {
    **{form: partial(guidance_loss, form=form) for form in ("signed", "floored", "printed", "least_squares")},
    **{form: lambda p, t, k, _, form=form: ssi_loss(p, t, k, form) for form in ("trimmed", "absolute", "squared")},
    "relative": lambda p, t, k, _: relative_loss(p, t, k),
}
each_loss = pytest.mark.parametrize("loss", LOSSES.values(), ids=LOSSES)


def row(*values):
    return torch.tensor([[values]], dtype=torch.float64)


def everywhere(values):
    return torch.ones_like(values, dtype=torch.bool)


def maps(seed=0):
    prediction, truth, known, mask = torch.rand(4, 3, 20, 24, generator=torch.Generator().manual_seed(seed)).double()
    return prediction, truth + 0.1, known > 0.1, mask > 0.2


def test_tone_mapping_by_hand():
    radiance = torch.arange(11.0).expand(1, 3, 1, 11)
    expected = [min(1, 0.8 * (value / 5) ** (1 / 2.2)) for value in range(11)]
    assert tone_map(radiance, 50.0)[0, 0, 0].tolist() == pytest.approx(expected, abs=1e-6)


def test_each_sample_has_its_own_percentile_and_exposure_does_not_matter():
    radiance = torch.rand(3, 1, 40, 40, generator=torch.Generator().manual_seed(0)).expand(3, 3, 40, 40)
    percentiles = random_percentile(torch.tensor([0, 0.5, 1]))
    assert percentiles.tolist() == [70, 84.5, 99]
    mapped = tone_map(radiance, percentiles)
    for image, percentile in zip(brightness(mapped), percentiles, strict=True):
        assert np.percentile(image, percentile.item()) == pytest.approx(0.8, abs=1e-3)
    torch.testing.assert_close(tone_map(radiance * 50, percentiles), mapped)


def test_tone_mapping_ignores_invalid_pixels_and_survives_black():
    radiance = torch.tensor([1, 1, 500, torch.nan, torch.inf]).expand(1, 3, 1, 5)
    valid = torch.tensor([[[True, True, False, True, True]]])
    assert tone_map(radiance, 90.0, valid)[0, 0, 0].tolist() == pytest.approx([0.8, 0.8, 1, 0, 1])
    black = torch.zeros(1, 3, 4, 4, requires_grad=True)
    tone_map(black).sum().backward()
    assert not tone_map(black).any() and black.grad.isfinite().all()


def test_quantile_matches_numpy():
    values, _, known, _ = maps()
    expected = [np.quantile(image[chosen], 0.37) for image, chosen in zip(values, known, strict=True)]
    assert masked_quantile(values, known, 0.37).tolist() == pytest.approx(expected, abs=1e-6)


def test_gradient_magnitude_by_hand():
    assert gradient_magnitude(torch.tensor([[[0.0, 3], [4, 9]]])).item() == 5


def test_equation_2_by_hand():
    # The best line through (0, 0), (1, 0), (2, 3) is 1.5x - 0.5, which misses by 0.5, 1 and 0.5.
    gradient = row(0, 1, 2)
    assert least_squares_guidance(gradient, row(0, 0, 3), everywhere(gradient)).item() == pytest.approx(2 / 3)


def test_equations_3_to_5_by_hand():
    # Centred: (-2, -1, 0, 1, 2) with deviation 1.2, and (-1, -1, 0, 0, 8) with deviation 2.
    gradient, truth = row(1, 2, 3, 4, 5), row(1, 1, 2, 2, 10)
    region = everywhere(gradient)
    assert robust_guidance(gradient, truth, region).item() == pytest.approx((7 / 6 + 1 / 3 + 0 + 5 / 6) / 10)
    assert robust_guidance(gradient, truth, region, torch.tensor([4.0])).item() == pytest.approx((1 / 4 + 1 / 4) / 10)


def test_ssi_by_hand():
    prediction, truth = row(1, 2, 3, 4, 5), row(1, 1, 2, 2, 10)
    loss = partial(ssi_loss, prediction, truth, everywhere(truth), gradient_weight=0)
    assert loss("trimmed").item() == pytest.approx(7 / 30)
    assert loss("absolute").item() == pytest.approx(14 / 30)
    # The normalised truth has variance 2.94, of which a line explains 1.9² / 2.
    assert loss("squared").item() == pytest.approx((2.94 - 1.805) / 2)
    ramp = row(*range(9))
    assert gradient_matching(ramp, everywhere(ramp)).item() == pytest.approx(8 / 9 + 8 / 5 + 8 / 3 + 8 / 2)


@pytest.mark.parametrize(("form", "tells"), [("floored", False), ("signed", True)])
def test_only_the_signed_form_tells_a_bulge_from_a_dent(form, tells):
    steps = torch.linspace(-1, 1, 33, dtype=torch.float64)
    bulge = (1 - steps[:, None] ** 2 - steps**2)[None]
    loss = partial(guidance_loss, truth=bulge, known=everywhere(bulge), tom_mask=everywhere(bulge), form=form)
    assert loss(bulge) < 1e-9 and (loss(-bulge) > 0.1) == tells


def test_only_the_floor_calms_a_nearly_perfect_plane():
    plane = torch.linspace(1, 2, 32).expand(1, 32, 32)
    noisy = plane + 1e-5 * torch.randn(1, 32, 32, generator=torch.Generator().manual_seed(0))
    loss = partial(guidance_loss, noisy, plane, everywhere(plane), everywhere(plane))
    assert loss("floored") < 1e-3 < 0.1 < loss("printed")


@each_loss
def test_scale_and_shift_do_not_matter(loss):
    prediction, truth, known, mask = maps()
    expected = loss(prediction, truth, known, mask)
    assert (expected > 0.01).all()
    torch.testing.assert_close(loss(7 * prediction - 2, 3 * truth, known, mask), expected)
    assert loss(2 * truth + 1, truth, known, mask).max() < 1e-9


@each_loss
def test_padding_and_batch_order_do_not_matter(loss):
    prediction, truth, known, mask = inputs = maps(1)
    expected, margin = loss(*inputs), (8, 5, 16, 3)
    padded = (
        pad(prediction, margin, value=9),
        pad(truth, margin, value=torch.nan),
        pad(known, margin),
        pad(mask, margin, value=True),
    )
    torch.testing.assert_close(loss(*padded), expected)
    torch.testing.assert_close(loss(*(values.flip(0) for values in inputs)), expected.flip(0))
    torch.testing.assert_close(loss(*(values[:1] for values in inputs)), expected[:1])


@each_loss
@pytest.mark.parametrize("case", ["empty mask", "one pixel", "planes", "black", "nan truth", "nothing known"])
def test_degenerate_input_gives_finite_values_and_gradients(loss, case):
    prediction, truth, known, mask = maps(2)
    if case in {"empty mask", "one pixel"}:
        mask[:] = False
        mask[:, 3, 3] = case == "one pixel"
    elif case == "planes":
        prediction[:] = truth[:] = torch.arange(1.0, 25)
    elif case == "black":
        prediction[:] = 0
    else:
        truth[:, : 10 if case == "nan truth" else None] = torch.nan
    prediction = prediction.float().requires_grad_()
    value = loss(prediction, truth.float(), known, mask)
    value.sum().backward()
    assert value.isfinite().all() and prediction.grad.isfinite().all()
    assert not prediction.grad[~known | truth.isnan()].any()


@each_loss
def test_no_value_is_read_back_from_the_device(loss):
    # A meta tensor has no values, so any sync or data-dependent shape raises.
    assert loss(*(values.to("meta") for values in maps())).shape == (3,)


def test_mask_loss_rewards_the_truth_and_skips_unlabelled_images():
    _, _, known, mask = maps()
    logits = torch.where(mask, 20.0, -20.0)
    assert mask_loss(logits, mask, known).max() < 1e-6 < 1 < mask_loss(-logits, mask, known).min()
    assert not mask_loss(-logits, mask, known & False).any()


def test_fusion_averages_latents_not_pixels():
    assert fuse_latents([torch.tensor(1.0), torch.tensor(7.0)], torch.square, torch.sqrt).item() == 5
