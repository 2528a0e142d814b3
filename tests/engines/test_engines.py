import json
import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest
import torch
from conftest import picture, seeded, through_transformers, tiny_config

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.checkpoints.loading import load_network
from glassdepth.checkpoints.source import resolve
from glassdepth.engines.batching import Batcher
from glassdepth.engines.cuda_engine import prepare_on, streamline
from glassdepth.engines.openvino_files import HEAD, float_type
from glassdepth.engines.openvino_import import ov
from glassdepth.engines.winograd import use_winograd
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import Inputs, Outputs


@pytest.mark.parametrize("size", [(64, 64), (150, 70), (60, 200)])
def test_openvino_matches_pytorch_and_plain_transformers(tiny, tiny_model, size):
    image = picture(*size)
    result = tiny.predict(image)
    prepared = resolve(tiny_model).spec.preprocessing.prepare(np.asarray(image), size)
    with torch.no_grad():
        values, logits = (
            maps[0].numpy()
            for maps in load_network(resolve(tiny_model))(Inputs(torch.tensor(prepared)[None])).named().values()
        )
    assert np.abs(result.coarse_disparity - values).max() < (1e-3 if "f32" in tiny.device else 0.1) * np.ptp(values)
    np.testing.assert_allclose(result.coarse_mask, 1 / (1 + np.exp(-logits)), atol=0.01)
    assert np.corrcoef(result.disparity.ravel(), through_transformers(tiny_model, image).ravel())[0, 1] > 0.99


def test_int8_is_close_to_float_and_is_used_only_when_asked_for(tiny, tiny_model):
    quantised = glassdepth.load(tiny_model, device="cpu", precision="int8")
    assert "int8" in quantised.device and "int8" not in tiny.device
    # One size for the trunk that takes any, and two for those that were compiled for one.
    for image in (picture(150, 70), picture(48, 64), picture().point(lambda level: 8 * level)):
        exact, rounded = (model.predict(image).disparity.ravel() for model in (tiny, quantised))
        assert np.corrcoef(exact, rounded)[0, 1] > 0.99 and not np.array_equal(exact, rounded)
    assert len(quantised._engine._compiled.blobs) == 6
    with pytest.raises(GlassdepthError, match="auto, float, int8"):
        glassdepth.load(tiny_model, precision="int4")


@pytest.mark.skipif(not torch.backends.nnpack.is_available(), reason="this PyTorch has no NNPACK")
@pytest.mark.parametrize("size", [(1, 1), (5, 23), (24, 16)])
def test_winograd_convolutions_give_what_plain_ones_do(size):
    torch.manual_seed(0)
    network = torch.nn.Sequential(*(torch.nn.Conv2d(64, 64, 3, stride, 1) for stride in (1, 2, 1)))
    maps = torch.randn(1, 64, *size).to(memory_format=torch.channels_last)
    with torch.inference_mode():
        expected = network(maps)
        use_winograd(network)
        torch.testing.assert_close(network(maps), expected, atol=1e-4, rtol=0)
    assert [isinstance(layer, torch.nn.Conv2d) for layer in network] == [False, True, False]


def test_the_streamlined_encoder_gives_the_same_maps_and_never_masks_its_attention(tiny_model, monkeypatch):
    network, photos = load_network(resolve(tiny_model)), [torch.rand(1, 3, *size) for size in [(56, 84), (84, 56)] * 2]
    expected, masks, attend = (
        [network(Inputs(photo)).named() for photo in photos],
        [],
        torch.nn.functional.scaled_dot_product_attention,
    )
    streamline(network.depth.backbone)
    # This is what transformers is told under PyTorch 2.11's compiler.
    monkeypatch.setattr("transformers.masking_utils.is_torchdynamo_exporting", lambda: True)
    monkeypatch.setattr(
        "torch.nn.functional.scaled_dot_product_attention",
        lambda *maps, **options: masks.append(options["attn_mask"]) or attend(*maps, **options),
    )
    torch.testing.assert_close([network(Inputs(photo)).named() for photo in photos], expected)
    assert masks == [None] * 16


def test_calls_that_queue_up_are_batched_by_shape_and_each_gets_its_own_answer():
    inputs, sizes = [Inputs(torch.full((1 + index % 2,), float(index))) for index in range(12)], []

    def run(stacked):
        batch = stacked.pixels
        # The first batch holds the device until every other call has queued.
        while not sizes and len(batcher._waiting) + len(batch) < len(inputs):
            time.sleep(0.001)
        sizes.append(len(batch))
        return Outputs(2 * batch, tom_logits=-batch)

    batcher = Batcher(run, 16)
    with ThreadPoolExecutor(len(inputs)) as pool:
        for values, outputs in zip(inputs, pool.map(batcher, inputs), strict=True):
            assert torch.equal(outputs.disparity, 2 * values.pixels) and torch.equal(outputs.tom_logits, -values.pixels)
    assert sum(sizes) == len(inputs) and max(sizes) == 4 and set(sizes) <= {1, 2, 4}
    with pytest.raises(ZeroDivisionError):
        Batcher(lambda _: 1 / 0, 1)(inputs[0])


def test_an_answered_call_does_not_wait_for_the_next_batch():
    sizes, answered = [], []

    def run(stacked):
        batch = stacked.pixels
        while not sizes and len(batcher._waiting) + len(batch) < 9:
            time.sleep(0.001)
        deadline = time.monotonic() + 20
        # A thread may be the one that runs this batch, and so not have returned from its own.
        while len(answered) < sum(sizes) - 1:
            assert time.monotonic() < deadline
            time.sleep(0.001)
        sizes.append(len(batch))
        return Outputs(batch)

    batcher = Batcher(run, 2)
    with ThreadPoolExecutor(9) as pool:
        list(pool.map(lambda values: answered.append(batcher(Inputs(values))), torch.zeros(9, 1)))
    assert len(answered) == 9 and max(sizes) == 2


@pytest.mark.parametrize("size", [(40, 30), (300, 170)])
def test_resizing_on_the_device_matches_pillow(tiny_model, size):
    source, pixels = resolve(tiny_model), np.asarray(picture(*size))
    steps = source.spec.preprocessing
    difference = prepare_on(torch.device("cpu"), steps, pixels, size).numpy() - steps.prepare(pixels, size)
    assert np.abs(difference).mean() < 0.3 / 255


def test_a_metric_transformers_folder_gives_metres(cli, tmp_path):
    folder = tmp_path / "metric"
    seeded(tiny_config(depth_estimation_type="metric", max_depth=20)).save_pretrained(folder)
    (folder / "preprocessor_config.json").write_text(json.dumps(Preprocessing(56, 56).to_transformers()))
    picture(90, 60).save(tmp_path / "a.png")
    cli("predict", tmp_path / "a.png", "--out", tmp_path, "--model", folder)
    np.testing.assert_allclose(
        np.load(tmp_path / "a.depth.npy"), through_transformers(folder, picture(90, 60)), rtol=5e-3
    )
    assert (tmp_path / "a.depth.png").exists() and not (tmp_path / "a.mask.png").exists()


def test_a_warm_start_has_no_torch_no_telemetry_and_no_network(tiny, tiny_model):
    program = f"""
import sys
def refuse(event, _):
    assert event not in ("socket.connect", "socket.getaddrinfo"), event
sys.addaudithook(refuse)
import glassdepth, numpy
glassdepth.load({str(tiny_model)!r}, device="cpu").predict(numpy.zeros((9, 9, 3), "uint8"))
print([name for name in sys.modules if name.split(".")[0] in ("torch", "transformers", "openvino_telemetry")])
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout == "[]\n"


def test_a_folder_gives_what_its_photos_give_one_by_one(tiny, tmp_path):
    for seed in range(6):
        picture(64 + 20 * (seed % 2), 48, seed).save(tmp_path / f"{seed}.png")
    results = dict(tiny.predict_all(tmp_path))
    assert len(results) == 6
    for path, result in results.items():
        np.testing.assert_allclose(result.disparity, tiny.predict(path).disparity, atol=0.02 * np.ptp(result.disparity))


@pytest.mark.parametrize("share", [0, 0.5])
def test_a_cut_cache_is_named(tiny, tiny_model, tmp_path, monkeypatch, share):
    folder = shutil.copytree(
        tiny._engine._compiled._folder, tmp_path / "openvino" / tiny._engine._compiled._folder.name
    )
    os.truncate(folder / "trunk.blob", int(share * (folder / "trunk.blob").stat().st_size))
    monkeypatch.setenv("GLASSDEPTH_CACHE", str(tmp_path))
    with pytest.raises(GlassdepthError, match="damaged cache"):
        glassdepth.load(tiny_model, device="cpu").predict(picture())


def test_a_cache_that_cannot_be_written_names_the_setting(monkeypatch, tmp_path, tiny_model):
    (tmp_path / "file").touch()
    monkeypatch.setenv("GLASSDEPTH_CACHE", str(tmp_path / "file"))
    with pytest.raises(GlassdepthError, match="GLASSDEPTH_CACHE"):
        glassdepth.load(tiny_model, device="cpu")


@pytest.mark.parametrize("size", [[], ["--size", "84x56"]])
def test_export(cli, tmp_path, tiny_model, size):
    cli("export", "--model", tiny_model, "--out", tmp_path / "model.onnx", *size)
    pixels = torch.rand(1, 3, 56, 84)
    disparity, mask = onnxruntime.InferenceSession(tmp_path / "model.onnx").run(
        ["disparity", "tom_mask"], {"image": pixels.numpy()}
    )
    with torch.no_grad():
        expected, logits = load_network(resolve(tiny_model))(Inputs(pixels)).named().values()
    np.testing.assert_allclose(disparity, expected, atol=1e-4)
    np.testing.assert_allclose(mask, logits.sigmoid(), atol=1e-4)


@pytest.mark.parametrize(("preferred", "expected"), [("f16", "f32"), ("f32", "f32"), ("bf16", "bf16")])
def test_openvino_never_takes_the_f16_that_it_prefers_on_arm(monkeypatch, preferred, expected):
    core = SimpleNamespace(get_property=lambda *_: getattr(ov.Type, preferred))
    monkeypatch.setattr("glassdepth.engines.openvino_files.core", core)
    assert (float_type("trunk.blob"), float_type(HEAD)) == (expected, "f32")


def test_a_signal_is_survived_after_models_were_dropped_in_the_order_of_their_loading(tiny, tiny_model):
    program = f"""
import gc, signal, glassdepth
models = [glassdepth.load({str(tiny_model)!r}, device="cpu") for _ in range(2)]
while models:
    del models[0]
    gc.collect()
signal.signal(signal.SIGINT, lambda *_: print("caught"))
signal.raise_signal(signal.SIGINT)
"""
    assert subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stdout == "caught\n"
