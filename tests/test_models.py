import json
import os
import re
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
import torch
import transformers
from conftest import picture, seeded, tiny_config
from safetensors.torch import load_file, save_file

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.model.adapter import Adapter
from glassdepth.model.batching import Batcher
from glassdepth.model.checkpoint import load_network, new_network
from glassdepth.model.cuda_engine import prepare_on, streamline
from glassdepth.model.original import published_config
from glassdepth.model.preprocessing import Preprocessing
from glassdepth.model.source import resolve
from glassdepth.model.winograd import use_winograd

TO_ORIGINAL = [
    (r"backbone\.embeddings\.position_embeddings", "pretrained.pos_embed"),
    (r"backbone\.embeddings\.patch_embeddings\.projection", "pretrained.patch_embed.proj"),
    (r"backbone\.embeddings", "pretrained"),
    (r"backbone\.layernorm", "pretrained.norm"),
    (r"backbone\.encoder\.layer", "pretrained.blocks"),
    (r"layer_scale(\d)\.lambda1", r"ls\1.gamma"),
    (r"attention\.o_proj", "attn.proj"),
    (r"neck\.reassemble_stage\.layers\.(\d)\.projection", r"depth_head.projects.\1"),
    (r"neck\.reassemble_stage\.layers\.(\d)\.resize", r"depth_head.resize_layers.\1"),
    (r"neck\.convs\.(\d)", lambda match: f"depth_head.scratch.layer{int(match[1]) + 1}_rn"),
    (r"neck\.fusion_stage\.layers\.(\d)", lambda match: f"depth_head.scratch.refinenet{4 - int(match[1])}"),
    (r"\.projection", ".out_conv"),
    (r"residual_layer(\d)\.convolution", r"resConfUnit\1.conv"),
    (r"^head\.conv(\d)", lambda match: "depth_head.scratch.output_conv" + {"1": "1", "2": "2.0", "3": "2.2"}[match[1]]),
]


@pytest.fixture(scope="module")
def small():
    """V2 Small with seeded weights, and those weights under the original names."""
    model = seeded(published_config(384, "v2"))
    state, original = model.state_dict(), {}
    for key, tensor in state.items():
        name = key
        for pattern, replacement in TO_ORIGINAL:
            name = re.sub(pattern, replacement, name)
        if "q_proj" in key:
            original[name.replace("attention.q_proj", "attn.qkv")] = torch.cat(
                [state[key.replace("q_proj", f"{part}_proj")] for part in "qkv"]
            )
        elif "_proj" not in name:
            original[name] = tensor
    assert len(original) == 239
    return model, original


def through_transformers(folder, image):
    processor = transformers.DPTImageProcessorPil.from_pretrained(folder)
    with torch.no_grad():
        outputs = transformers.AutoModelForDepthEstimation.from_pretrained(folder)(
            **processor(images=image, return_tensors="pt")
        )
    return processor.post_process_depth_estimation(outputs, [image.size[::-1]])[0]["predicted_depth"].numpy()


@pytest.mark.parametrize(("width", "count"), [(384, 24_785_089), (768, 97_470_785), (1024, 335_315_649)])
def test_published_layouts_have_the_published_parameter_counts(width, count):
    with torch.device("meta"):
        assert transformers.DepthAnythingForDepthEstimation(published_config(width, "v2")).num_parameters() == count


@pytest.mark.parametrize("wrapped", [False, True])
def test_original_files_match_transformers(tmp_path, small, wrapped):
    model, original = small
    torch.save(
        {"model": {f"module.{key}": value for key, value in original.items()}, "epoch": 3} if wrapped else original,
        tmp_path / "w.pth",
    )
    network = load_network(resolve(tmp_path / "w.pth", "v2"))
    assert network.card.licence == "Apache-2.0" and network.card.preprocessing.original
    for size in ((70, 70), (56, 98)):
        pixels = torch.rand(1, 3, *size)
        with torch.no_grad():
            torch.testing.assert_close(network(pixels)[0], model((pixels - network.mean) / network.std).predicted_depth)


def test_the_variant_is_never_guessed_from_keys(cli, tmp_path, small):
    torch.save(small[1], path := tmp_path / "mine.pth")
    assert "--variant" in cli("export", "--model", path, "--out", tmp_path / "m.onnx", status=1)
    assert list(load_network(resolve(path, "v1")).depth.backbone.out_indices) == [9, 10, 11, 12]
    metric = resolve(path.rename(tmp_path / "depth_anything_v2_metric_vkitti_vits.pth"))
    assert metric.quantity == "depth" and load_network(metric).depth.head.max_depth == 80


class RunsCode:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_that_would_run_code_is_refused(tmp_path):
    torch.save({"model": RunsCode(tmp_path / "ran")}, tmp_path / "bad.pth")
    with pytest.raises(GlassdepthError, match="would run code"):
        load_network(resolve(tmp_path / "bad.pth", "v2"))
    assert not (tmp_path / "ran").exists()


def test_damaged_and_newer_checkpoints_are_refused(tmp_path, tiny_model):
    folder = shutil.copytree(tiny_model, tmp_path / "copy")
    tensors = load_file(tiny_model / "model.safetensors")
    del tensors["head.conv3.bias"]
    save_file(tensors, folder / "model.safetensors")
    with pytest.raises(GlassdepthError, match=r"missing tensors, such as head\.conv3\.bias"):
        load_network(resolve(folder))
    (folder / "model.safetensors").write_bytes(b"not tensors")
    with pytest.raises(GlassdepthError, match="copy: "):
        glassdepth.load(folder)
    (folder / "glassdepth.json").write_text('{"version": 99}')
    with pytest.raises(GlassdepthError, match="version 99 is newer"):
        resolve(folder)


def test_a_failed_download_names_the_cause_and_the_way_out(monkeypatch):
    def refuse(*_, **__):
        raise OSError("403 Forbidden")

    monkeypatch.setattr("huggingface_hub.snapshot_download", refuse)
    with pytest.raises(GlassdepthError, match=r"403 Forbidden.*pass its folder"):
        resolve("someone/some-model")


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
        Preprocessing(original=True).restore(values[0, 0].numpy(), (31, 20)), expected, atol=0.03
    )


@pytest.mark.parametrize("size", [(64, 64), (150, 70), (60, 200)])
def test_openvino_matches_pytorch_and_plain_transformers(tiny, tiny_model, size):
    image = picture(*size)
    result = tiny.predict(image)
    prepared = resolve(tiny_model).card.preprocessing.prepare(np.asarray(image), size)
    with torch.no_grad():
        values, logits = (maps[0].numpy() for maps in load_network(resolve(tiny_model))(torch.tensor(prepared)[None]))
    assert np.abs(result.coarse_disparity - values).max() < (1e-3 if "f32" in tiny.device else 0.1) * np.ptp(values)
    np.testing.assert_allclose(result.coarse_mask, 1 / (1 + np.exp(-logits)), atol=0.01)
    assert np.corrcoef(result.disparity.ravel(), through_transformers(tiny_model, image).ravel())[0, 1] > 0.99


def test_an_adapter_takes_a_width_that_its_heads_would_not_divide():
    assert Adapter(8, 138, 1, 4).mix([torch.zeros(1, 7, 8)] * 4, 2, 3).shape == (1, 7, 138)


def test_int8_is_close_to_float_and_is_used_only_when_asked_for(tiny, tiny_model):
    quantised = glassdepth.load(tiny_model, device="cpu", precision="int8")
    assert "int8" in quantised.device and "int8" not in tiny.device
    # One size for the trunk that takes any, and two for those that were compiled for one.
    for image in (picture(150, 70), picture(48, 64), picture().point(lambda level: 8 * level)):
        exact, rounded = (model.predict(image).disparity.ravel() for model in (tiny, quantised))
        assert np.corrcoef(exact, rounded)[0, 1] > 0.99 and not np.array_equal(exact, rounded)
    assert len(quantised._engine._blobs) == 4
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


def test_loading_leaves_kernels_from_the_hub_off(tiny_model, tiny_encoder):
    networks = load_network(resolve(tiny_model)), new_network(str(tiny_encoder), 56, None, 16, 0)
    assert not any(getattr(part, "use_kernels", False) for network in networks for part in network.modules())


def test_the_streamlined_encoder_gives_the_same_maps_and_never_masks_its_attention(tiny_model, monkeypatch):
    network, photos = load_network(resolve(tiny_model)), [torch.rand(1, 3, *size) for size in [(56, 84), (84, 56)] * 2]
    expected, masks, attend = [network(photo) for photo in photos], [], torch.nn.functional.scaled_dot_product_attention
    streamline(network.depth.backbone)
    # This is what transformers is told under PyTorch 2.11's compiler.
    monkeypatch.setattr("transformers.masking_utils.is_torchdynamo_exporting", lambda: True)
    monkeypatch.setattr(
        "torch.nn.functional.scaled_dot_product_attention",
        lambda *maps, **options: masks.append(options["attn_mask"]) or attend(*maps, **options),
    )
    torch.testing.assert_close([network(photo) for photo in photos], expected)
    assert masks == [None] * 16


def test_calls_that_queue_up_are_batched_by_shape_and_each_gets_its_own_answer():
    inputs, sizes = [torch.full((1 + index % 2,), float(index)) for index in range(12)], []

    def run(batch):
        # The first batch holds the device until every other call has queued.
        while not sizes and len(batcher._waiting) + len(batch) < len(inputs):
            time.sleep(0.001)
        sizes.append(len(batch))
        return [2 * batch, -batch]

    batcher = Batcher(run, 16)
    with ThreadPoolExecutor(len(inputs)) as pool:
        for values, (doubled, negated) in zip(inputs, pool.map(batcher, inputs), strict=True):
            assert torch.equal(doubled, 2 * values) and torch.equal(negated, -values)
    assert sum(sizes) == len(inputs) and max(sizes) == 4 and set(sizes) <= {1, 2, 4}
    with pytest.raises(ZeroDivisionError):
        Batcher(lambda _: 1 / 0, 1)(inputs[0])


def test_an_answered_call_does_not_wait_for_the_next_batch():
    sizes, answered = [], []

    def run(batch):
        while not sizes and len(batcher._waiting) + len(batch) < 9:
            time.sleep(0.001)
        deadline = time.monotonic() + 20
        # A thread may be the one that runs this batch, and so not have returned from its own.
        while len(answered) < sum(sizes) - 1:
            assert time.monotonic() < deadline
            time.sleep(0.001)
        sizes.append(len(batch))
        return [batch]

    batcher = Batcher(run, 2)
    with ThreadPoolExecutor(9) as pool:
        list(pool.map(lambda values: answered.append(batcher(values)), torch.zeros(9, 1)))
    assert len(answered) == 9 and max(sizes) == 2


@pytest.mark.parametrize("size", [(40, 30), (300, 170)])
def test_resizing_on_the_device_matches_pillow(tiny_model, size):
    source, pixels = resolve(tiny_model), np.asarray(picture(*size))
    steps = source.card.preprocessing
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


def test_another_transformers_model_is_a_baseline(tmp_path):
    torch.manual_seed(0)
    sizes = {
        "hidden_size": 32,
        "num_hidden_layers": 4,
        "num_attention_heads": 2,
        "intermediate_size": 32,
        "image_size": 64,
    }
    config = transformers.DPTConfig(
        **sizes,
        backbone_out_indices=[0, 1, 2, 3],
        neck_hidden_sizes=[8] * 4,
        fusion_hidden_size=8,
        initializer_range=0.2,
    )
    transformers.DPTForDepthEstimation(config).save_pretrained(tmp_path)
    transformers.DPTImageProcessorPil(size={"height": 64, "width": 64}).save_pretrained(tmp_path)
    result, expected = (
        glassdepth.load(tmp_path, device="cpu").predict(picture()),
        through_transformers(tmp_path, picture()),
    )
    assert result.tom_mask is None and result.depth_m is None and np.ptp(expected) > 0
    np.testing.assert_allclose(result.disparity, expected, atol=1e-4 * np.ptp(expected))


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
    folder = shutil.copytree(tiny._engine._folder, tmp_path / "openvino" / tiny._engine._folder.name)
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
        expected, logits = load_network(resolve(tiny_model))(pixels)
    np.testing.assert_allclose(disparity, expected, atol=1e-4)
    np.testing.assert_allclose(mask, logits.sigmoid(), atol=1e-4)
