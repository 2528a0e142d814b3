import sys
from dataclasses import dataclass
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch
from conftest import picture

from glassdepth.checkpoints.card import Card
from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import resolve
from glassdepth.checkpoints.storing import save_network
from glassdepth.engines.convert import convert
from glassdepth.engines.export import export_onnx
from glassdepth.engines.openvino_engine import OpenVinoEngine
from glassdepth.engines.torch_engine import TorchEngine
from glassdepth.network.adapter import Adapter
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


@dataclass(frozen=True)
class MoreOutputs(Outputs):
    gloss: object = None


class GlossHead(torch.nn.Conv2d):
    def __init__(self, channels):
        super().__init__(channels, 1, 1)

    def forward(self, features, size):
        return {"gloss": torch.nn.functional.interpolate(super().forward(features), size)[:, 0]}


def test_a_new_head_is_one_file_and_one_field_and_no_engine_drops_it(tiny_model, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "glassdepth.network.heads.gloss", SimpleNamespace(Head=GlossHead))
    for module in ("network.depth_anything", "engines.openvino_engine"):
        monkeypatch.setattr(f"glassdepth.{module}.Outputs", MoreOutputs)
    network = load_network(resolve(tiny_model))
    network.set_heads({"gloss": {}, **network.spec.heads})
    save_network(network, Card("tiny"), tmp_path)
    source, pixels = resolve(tmp_path), np.asarray(picture(56, 56))
    convert(load_network(source), tmp_path / "converted", int8=False)
    monkeypatch.setattr("glassdepth.engines.openvino_engine._converted", lambda *_: tmp_path / "converted")
    exact, fast = (
        engine(pixels, (56, 56)).named() for engine in (TorchEngine(source, "cpu"), OpenVinoEngine(source, False))
    )
    assert exact.keys() == fast.keys() == {"disparity", "tom_logits", "gloss"}
    np.testing.assert_allclose(fast["gloss"], exact["gloss"], atol=0.01)
    export_onnx(source, tmp_path / "model.onnx", None)
    names = {port.name for port in onnxruntime.InferenceSession(tmp_path / "model.onnx").get_outputs()}
    assert names == {"disparity", "tom_mask", "gloss"}
