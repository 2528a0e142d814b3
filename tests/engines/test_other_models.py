"""transformers' depth models other than Depth Anything."""

import json

import numpy as np
import pytest
import torch
import transformers
from conftest import EXAMPLE, TINY_ENCODER, TRUTH, picture, through_transformers
from PIL import Image

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.checkpoints.source import resolve
from glassdepth.engines.processor_engine import ProcessorEngine
from glassdepth.files.maps import read_depth, resize_map


def test_dpt_gives_what_transformers_gives(tiny_dpt):
    result, expected = (
        glassdepth.load(tiny_dpt, device="cpu").predict(picture()),
        through_transformers(tiny_dpt, picture()),
    )
    assert result.tom_mask is None and result.depth_m is None and np.ptp(expected) > 0
    np.testing.assert_allclose(result.disparity, expected, atol=1e-4 * np.ptp(expected))


def test_the_published_dpt_large_gives_what_transformers_gives():
    disparity = glassdepth.load("Intel/dpt-large").predict(EXAMPLE).disparity
    expected = through_transformers(resolve("Intel/dpt-large").path, Image.open(EXAMPLE))
    np.testing.assert_allclose(disparity, expected, atol=1e-4 * np.ptp(expected))


@pytest.mark.parametrize(
    "config", [{"model_type": "novel"}, {"model_type": "dpt", "backbone_config": {"model_type": "dinov2"}}]
)
def test_an_unknown_models_quantity_is_asked_for(tmp_path, config):
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(GlassdepthError, match="--variant relative or --variant metric"):
        resolve(tmp_path)
    assert [resolve(tmp_path, variant).spec.quantity for variant in ("relative", "metric")] == ["disparity", "depth"]


def test_a_dpt_that_was_tuned_to_give_metres_is_not_taken_for_disparity(tiny_dpt, monkeypatch):
    truth_m = read_depth(TRUTH / "depth.png")
    monkeypatch.setattr(
        ProcessorEngine, "_after", lambda _, raw, *shape: torch.tensor(resize_map(truth_m, shape[::-1]))
    )
    with pytest.raises(GlassdepthError, match="grows with distance"):
        glassdepth.load(tiny_dpt)
    depth_m = glassdepth.load(tiny_dpt, variant="metric").predict(picture()).depth_m
    np.testing.assert_allclose(depth_m, resize_map(truth_m, picture().size), rtol=1e-5)


def test_prompt_depth_anything_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "prompt_depth_anything"}')
    with pytest.raises(GlassdepthError, match="without a depth prompt"):
        glassdepth.load(tmp_path)


def test_zoedepth_gives_metres_without_its_padding(tmp_path):
    encoder = transformers.Dinov2Config(**TINY_ENCODER, out_indices=[1, 2, 3, 4], reshape_hidden_states=False)
    widths = {"neck_hidden_sizes": [8] * 4, "fusion_hidden_size": 16, "bottleneck_features": 16}
    transformers.ZoeDepthForDepthEstimation(
        transformers.ZoeDepthConfig(backbone_config=encoder, **widths)
    ).save_pretrained(tmp_path)
    transformers.ZoeDepthImageProcessorPil(size={"height": 112, "width": 112}, ensure_multiple_of=28).save_pretrained(
        tmp_path
    )
    model, ramp = glassdepth.load(tmp_path), np.tile(np.linspace(50, 250, 200).astype(np.uint8), (150, 1))
    assert model.predict(ramp).depth_m.min() > 0

    def echo(_, inputs, outputs):
        """If the network gave its input back, the result would have to be the photo."""
        outputs.predicted_depth = (inputs[0][:, 0] + 1) * 127.5

    model._engine._network.depth.register_forward_hook(echo)
    np.testing.assert_allclose(model.predict(ramp).depth_m, ramp, atol=2)


def test_depth_pro_gives_metres_by_its_own_field_of_view(tmp_path):
    encoder = {**TINY_ENCODER, "model_type": "dinov2", "image_size": 16, "patch_size": 4}
    config = transformers.DepthProConfig(
        **dict.fromkeys(("patch_model_config", "image_model_config", "fov_model_config"), encoder),
        patch_size=16,
        fusion_hidden_size=16,
        intermediate_hook_ids=[1, 0],
        intermediate_feature_dims=[8, 8],
        scaled_images_feature_dims=[8, 8, 8],
        merge_padding_value=0,
        num_fov_head_layers=1,
        use_fov_model=True,
    )
    transformers.DepthProForDepthEstimation(config).save_pretrained(tmp_path)
    (tmp_path / "preprocessor_config.json").write_text('{"size": {"height": 64, "width": 64}}')
    model = glassdepth.load(tmp_path)

    def answer(_, inputs, outputs):
        assert inputs[0].shape == (1, 3, 64, 64) and -1 <= inputs[0].min() < -0.5
        outputs.predicted_depth, outputs.field_of_view = torch.full((1, 8, 8), 0.25), torch.tensor([90.0])

    model._engine._network.depth.register_forward_hook(answer)
    # At 90° the width is twice the focal length.
    np.testing.assert_allclose(model.predict(picture()).depth_m, np.full((48, 64), 2), rtol=1e-5)
