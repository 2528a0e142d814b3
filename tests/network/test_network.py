import numpy as np
import onnxruntime
import pytest
import torch
from conftest import picture

from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import resolve
from glassdepth.engines.convert import convert
from glassdepth.engines.export import export_onnx
from glassdepth.engines.openvino_engine import OpenVinoEngine
from glassdepth.engines.torch_engine import TorchEngine
from glassdepth.network.adapter import Adapter
from glassdepth.network.heads import metres
from glassdepth.network.heads.common import Merged, Sizes
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import Outputs


@pytest.mark.parametrize(
    ("photo", "cover", "least"),
    [
        ((640, 480), (686, 518), (686, 518)),
        ((4112, 3008), (714, 518), (714, 518)),
        ((320, 240), (686, 518), (518, 392)),
    ],
)
def test_each_family_has_its_own_network_size(photo, cover, least):
    assert Preprocessing().network_size(*photo) == cover
    assert Preprocessing(rule="least_change").network_size(*photo) == least


def test_original_resampling_goes_through_the_corners():
    values = torch.rand(1, 1, 7, 9, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.interpolate(values, (20, 31), mode="bilinear", align_corners=True)[0, 0]
    np.testing.assert_allclose(
        Preprocessing(enlarge="corners").restore(values[0, 0].numpy(), (31, 20)), expected, atol=0.03
    )


def test_an_adapter_takes_a_width_that_its_heads_would_not_divide():
    assert Adapter(8, 138, 1, 4).mix([torch.zeros(1, 7, 8)] * 4, 2, 3).shape == (1, 7, 138)


def test_depth_anything_v1_enlarges_without_the_corners(tmp_path):
    (path := tmp_path / "depth_anything_vits14.pth").touch()
    values = torch.rand(1, 1, 7, 9, generator=torch.Generator().manual_seed(0))
    expected = torch.nn.functional.interpolate(values, (20, 31), mode="bilinear", align_corners=False)[0, 0]
    np.testing.assert_allclose(
        resolve(path).spec.preprocessing.restore(values[0, 0].numpy(), (31, 20)), expected, atol=1e-5
    )


def test_no_engine_drops_or_changes_an_output(tiny_scene, tmp_path, monkeypatch):
    source, pixels = resolve(tiny_scene), np.asarray(picture(56, 84))
    (tmp_path / "converted").mkdir()
    convert(load_network(source).requires_grad_(False), tmp_path / "converted", int8=False)
    monkeypatch.setattr("glassdepth.engines.openvino_engine.converted", lambda *_: tmp_path / "converted")
    exact, fast = (
        engine(pixels, (56, 84)).named() for engine in (TorchEngine(source, "cpu"), OpenVinoEngine(source, False))
    )
    assert exact.keys() == fast.keys() == vars(Outputs()).keys() - {"patch_depth_m"}
    for name, values in exact.items():
        assert fast[name].shape == values.shape and np.abs(fast[name] - values).mean() < 0.03 * np.abs(values).mean(), (
            name
        )
    assert export_onnx(source, tmp_path / "model.onnx", None) < 1e-3
    first, second, *rest = (port.name for port in onnxruntime.InferenceSession(tmp_path / "model.onnx").get_outputs())
    assert (first, second) == ("disparity", "tom_mask")
    assert set(rest) == {"depth_m", "focal", "normals", "sky_mask", "mirror_mask", "behind_m", "confidence"}


def test_metres_are_disparity_fitted_to_the_votes_of_all_but_the_sky():
    head, disparity = metres.Head(Sizes(1, 1, 2)).eval(), torch.linspace(1, 3, 8).repeat_interleave(2).expand(1, 4, 16)
    head.layer.weight.data[0] = 1
    true_m, is_sky = 1 / (0.2 * disparity + 0.1), (torch.arange(16) < 2).expand(1, 4, 16)
    votes = torch.where(is_sky, 9, true_m / 2.5).log()[:, None, ::2, ::2]
    outputs = head(Merged(votes, votes), {"disparity": disparity, "sky_logits": 40 * is_sky - 20.0})
    torch.testing.assert_close(outputs["depth_m"], true_m, rtol=0.01, atol=0)
