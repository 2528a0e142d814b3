import re
import shutil
from pathlib import Path

import pytest
import torch
import transformers
from conftest import seeded
from safetensors.torch import load_file, save_file

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.checkpoints.hub import encoder_folder
from glassdepth.checkpoints.loading import load_network, new_network
from glassdepth.checkpoints.original import published_config
from glassdepth.checkpoints.source import resolve
from glassdepth.checkpoints.variants import published_licence
from glassdepth.network.spec import EncoderSpec, Inputs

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
    assert published_licence(network.depth.config.to_dict()) == "Apache-2.0" and network.spec.preprocessing.original
    for size in ((70, 70), (56, 98)):
        pixels = torch.rand(1, 3, *size)
        with torch.no_grad():
            torch.testing.assert_close(
                network(Inputs(pixels)).disparity, model((pixels - network.mean) / network.std).predicted_depth
            )


def test_the_variant_is_never_guessed_from_keys(cli, tmp_path, small):
    torch.save(small[1], path := tmp_path / "mine.pth")
    assert "--variant" in cli("export", "--model", path, "--out", tmp_path / "m.onnx", status=1)
    assert list(load_network(resolve(path, "v1")).depth.backbone.out_indices) == [9, 10, 11, 12]
    metric = resolve(path.rename(tmp_path / "depth_anything_v2_metric_vkitti_vits.pth"))
    assert metric.spec.quantity == "depth" and load_network(metric).depth.head.max_depth == 80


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


def test_loading_leaves_kernels_from_the_hub_off(tiny_model, tiny_encoder):
    networks = load_network(resolve(tiny_model)), new_network(str(tiny_encoder), 56, None, 16, 0)
    assert not any(getattr(part, "use_kernels", False) for network in networks for part in network.modules())


def test_a_local_encoder_stands_only_for_its_own_kind_and_is_in_the_cache_key(tmp_path, tiny_encoder, monkeypatch):
    (tmp_path / "config.json").write_text('{"model_type": "dinov2", "hidden_size": 768}')
    (tmp_path / "model.safetensors").write_text("one")
    identities = [resolve().identity()]
    monkeypatch.setenv("GLASSDEPTH_ENCODER", str(tmp_path))
    monkeypatch.setattr("glassdepth.checkpoints.hub.fetch", lambda name, *_: name)
    origins = ["facebook/dinov2-base", "facebook/dinov2-small", str(tiny_encoder)]
    assert [encoder_folder(EncoderSpec(origin)) for origin in origins] == [tmp_path, origins[1], tiny_encoder]
    identities.append(resolve().identity())
    (tmp_path / "model.safetensors").write_text("another")
    assert len({*map(repr, identities), repr(resolve().identity())}) == 3
