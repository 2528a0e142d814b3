import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
import transformers
from conftest import picture, through_transformers
from PIL import Image
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils.data import default_collate

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.checkpoints.loading import load_for_engine, load_network
from glassdepth.checkpoints.source import newest_checkpoint, resolve
from glassdepth.datasets.folder import list_samples
from glassdepth.engines.export import export_onnx
from glassdepth.network.spec import Inputs
from glassdepth.training.examples import Examples, hold_out
from glassdepth.training.loop import Trainer, train
from glassdepth.training.muon import orthogonalised
from glassdepth.training.objective import Objective
from glassdepth.training.recipe import load_recipe, recipe_names
from glassdepth.training.start import first_network

QUICK = [
    "size_px=56",
    "steps=4",
    "checkpoint_every=2",
    "warmup_steps=1",
    "head_rate=1e-3",
    "encoder_rate=1e-4",
    "mask_weight=1",
    "precision=no",
]


@pytest.fixture
def quick(tiny_model):
    return lambda *changes: load_recipe("recommended", [f"start={tiny_model}", *QUICK, *changes])


def weights(checkpoint):
    files = [path for path in checkpoint.glob("*.safetensors") if path.stem != "optimizer"]
    return {f"{path.stem}/{key}": value for path in files for key, value in load_file(path).items()}


def interrupted(recipe, data, run):
    step = Trainer._step
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(
            Trainer, "_step", lambda self, number, batches: step(self, number, batches) if number < 3 else sys.exit()
        )
        train(recipe, data, run)
    return newest_checkpoint(run)


def test_built_in_recipes():
    recipes = {name: load_recipe(name) for name in recipe_names()}
    paper = recipes["paper"]
    assert (paper.batch_size, paper.epochs, paper.guidance_weight) == (4, 5, 1)
    assert recipes["recommended"] == paper.model_copy(update={"guidance": "signed", "tom_labels": "best"})
    arms = [recipes[f"ablation-{name}"] for name in ("neither", "tone-mapping", "guidance", "both")]
    assert [(arm.random_tone_mapping, arm.guidance) for arm in arms] == [
        (False, "none"),
        (True, "none"),
        (False, "printed"),
        (True, "printed"),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("epohcs = 1", "did you mean 'epochs'"),
        ("size_px = 5", "size_px: .*28"),
        ("cache_features = true", "frozen"),
        ("head_rate = nan", "head_rate"),
    ],
)
def test_a_bad_recipe_names_its_fault(tmp_path, line, cause):
    (tmp_path / "mine.toml").write_text(f'extends = "paper"\r\n{line}\r\n', "utf-8-sig")
    with pytest.raises(GlassdepthError, match=cause):
        load_recipe(str(tmp_path / "mine.toml"))


def test_validation_scenes_are_not_trained_on(frames, quick):
    training, validation = (
        {entry.scene for entry in part} for part in hold_out(list_samples(frames), quick("validation_share=0.3"))
    )
    assert len(validation) == 2 and len(training) == 4 and not training & validation


def test_a_fine_tune_loads_in_plain_transformers_and_keeps_its_licence(cli, frames, plain_folder, tiny_model, tmp_path):
    settings = [
        part for setting in (f"start={tiny_model}", *QUICK, "camera_effects=true") for part in ("--set", setting)
    ]
    cli("train", "paper", "--data", frames, plain_folder, "--out", tmp_path / "run", *settings)
    checkpoint = newest_checkpoint(tmp_path / "run")
    assert json.loads((checkpoint / "glassdepth.json").read_text())["licence"] == "CC-BY-NC-4.0"
    _, report = transformers.AutoModelForDepthEstimation.from_pretrained(checkpoint, output_loading_info=True)
    assert not any(report.values())
    before, after = weights(tiny_model), weights(checkpoint)
    unchanged = [key for key in before if torch.equal(before[key], after[key])]
    assert all("mask_token" in key or "layers.0.residual_layer1" in key for key in unchanged), unchanged
    tags = EventAccumulator(str(tmp_path / "run/tensorboard")).Reload().Tags()
    assert {"loss/guidance", "validation/all/abs_rel"} <= set(tags["scalars"]) and tags["images"] == ["validation"]
    assert "another run (different seed)" in cli(
        "train",
        "paper",
        "--data",
        frames,
        plain_folder,
        "--out",
        tmp_path / "run",
        *settings,
        "--set",
        "seed=1",
        status=1,
    )
    assert "not empty" in cli("train", "paper", "--data", frames, "--out", plain_folder, *settings, status=1)


def test_a_new_head_learns_from_cached_features_and_predict_reads_it(frames, tiny_encoder, tmp_path):
    common = [
        f"start={tiny_encoder}",
        "taps=1,2,3,4",
        "head_width=16",
        "size_px=56",
        "camera_effects=false",
        "warmup_steps=2",
        "head_rate=3e-3",
        "adapter_blocks=1",
        "accumulation=1",
        "whole_frames=false",
        "scene_weight=0",
    ]
    losses = []
    for steps in (1, 30):
        checkpoint = train(load_recipe("bundled-base", [*common, f"steps={steps}"]), [frames], tmp_path / str(steps))
        losses.append(json.loads((checkpoint / "progress.json").read_text())["validation"]["loss/ssi"])
    assert losses[1] < 0.8 * losses[0] and not (checkpoint / "model.safetensors").exists()
    assert glassdepth.load(checkpoint).predict(picture()).tom_mask.shape == (48, 64)
    assert export_onnx(resolve(checkpoint), tmp_path / "model.onnx", None) < 1e-4


@pytest.mark.parametrize("shape", [(6, 20), (20, 6)])
def test_muon_keeps_a_gradients_directions_and_evens_their_sizes(shape):
    left, _, right = torch.linalg.svd(torch.rand(shape, generator=torch.Generator().manual_seed(0)), False)
    sizes = left.T @ orthogonalised(left * torch.logspace(0, -1.5, 6) @ right) @ right.T
    torch.testing.assert_close(sizes, sizes.diag().diag(), atol=1e-4, rtol=0)
    assert 0.6 < sizes.diag().min() < sizes.diag().max() < 1.3


SHIPPED = ["adapter_blocks=1", "head_width=16", "encoder_rate=0", "optimizer=muon"]


@pytest.mark.parametrize(
    ("start", "settings"),
    [
        ("tiny_model", ["optimizer=adamw"]),
        ("tiny_model", ["optimizer=muon"]),
        ("tiny_encoder", SHIPPED),
        ("tiny_encoder", [*SHIPPED, "cache_features=true"]),
        ("tiny_encoder", [*SHIPPED, "cache_features=true", "early_share=0.8", "early_size_px=28"]),
        ("tiny_encoder", ["head_width=16", "tuned_blocks=1"]),
        ("tiny_encoder", ["head_width=16", "lora_rank=2"]),
        ("tiny_dpt", ["size_px=64", "mask_weight=0", "feature_dropout=0", "optimizer=muon"]),
    ],
)
def test_an_interrupted_run_resumes_to_the_same_weights(request, frames, quick, tmp_path, monkeypatch, start, settings):
    recipe = quick(f"start={request.getfixturevalue(start)}", "feature_dropout=0.2", "camera_effects=true", *settings)
    unbroken = train(recipe, [frames], tmp_path / "unbroken")
    assert interrupted(recipe, [frames], tmp_path / "broken").name == "checkpoint-00000002"
    # The resumed run must make its features anew, and get the same ones.
    monkeypatch.setenv("GLASSDEPTH_CACHE", str(tmp_path / "cache"))
    torch.testing.assert_close(weights(train(recipe, [frames], tmp_path / "broken")), weights(unbroken), rtol=0, atol=0)


def test_a_run_deletes_only_its_own_last_checkpoint(frames, quick, tmp_path):
    first = interrupted(quick(), [frames], tmp_path)
    copies = [shutil.copytree(first, tmp_path / name) for name in ("checkpoint-best", "checkpoint-2")]
    (first / "notes.txt").write_text("mine")
    assert train(quick(), [frames], tmp_path) == resolve(tmp_path).path == tmp_path / "checkpoint-00000004"
    assert all(weights(copy) for copy in copies) and [path.name for path in first.iterdir()] == ["notes.txt"]


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
def test_a_resumed_run_holds_no_file_of_the_checkpoint_that_it_deletes(frames, quick, tmp_path, monkeypatch):
    first, save, mapped = interrupted(quick("encoder_rate=0"), [frames], tmp_path), Trainer._save, []
    monkeypatch.setattr(
        Trainer, "_save", lambda *rest: mapped.append(Path("/proc/self/maps").read_text()) or save(*rest)
    )
    train(quick("encoder_rate=0"), [frames], tmp_path)
    assert mapped and str(first) not in mapped[0]


def test_a_run_resumes_on_a_copy_of_its_data_but_not_on_changed_data(frames, plain_folder, quick, tmp_path):
    interrupted(quick(), [frames, plain_folder], tmp_path / "run")
    copies = [
        shutil.copytree(root, tmp_path / f"copy{index}", copy_function=shutil.copy)
        for index, root in enumerate((frames, plain_folder))
    ]
    for root, pattern in zip(copies, ("*.npz", "rgb/*.png"), strict=True):
        changed, other, *_ = sorted(root.rglob(pattern))
        before = changed.read_bytes()
        shutil.copy(other, changed)
        with pytest.raises(GlassdepthError, match="different data"):
            train(quick(), copies, tmp_path / "run")
        changed.write_bytes(before)
    assert train(quick(), copies, tmp_path / "run").name == "checkpoint-00000004"


def test_a_fine_tune_keeps_its_starts_outputs_and_size_unless_told(tiny_model):
    network, _, recipe = first_network(load_recipe("recommended", [f"start={tiny_model}"]))
    assert (recipe.size_px, recipe.mask_weight, list(network.spec.heads)) == (56, 1, ["mask"])
    network, _, _ = first_network(load_recipe("recommended", [f"start={tiny_model}", "mask_weight=0", "size_px=70"]))
    assert not network.spec.heads and network.spec.preprocessing.width == 70
    with pytest.raises(GlassdepthError, match=r"size_px: .*multiple of 14"):
        first_network(load_recipe("recommended", [f"start={tiny_model}", "size_px=500"]))


def test_any_relative_transformers_model_is_a_start(cli, frames, tiny_dpt, tmp_path):
    settings = "--set", f"start={tiny_dpt}", "--set", "steps=2", "--set", "head_rate=1e-2", "--set", "precision=no"
    cli("train", "paper", "--data", frames, "--out", tmp_path, *settings)
    tuned, before = newest_checkpoint(tmp_path), through_transformers(tiny_dpt, picture())
    assert resolve(tuned).spec.preprocessing == resolve(tiny_dpt).spec.preprocessing
    after = through_transformers(tuned, picture())
    np.testing.assert_allclose(glassdepth.load(tmp_path).predict(picture()).disparity, after, atol=1e-4 * np.ptp(after))
    assert not np.allclose(before, after)
    assert "mask_weight: needs" in cli(
        "train", "paper", "--data", frames, "--out", tmp_path / "b", *settings, "--set", "mask_weight=1", status=1
    )


@pytest.mark.parametrize(("setting", "file"), [("tuned_blocks=2", "blocks"), ("lora_rank=2", "lora")])
def test_an_encoder_is_tuned_in_part_and_only_that_is_saved(frames, quick, tiny_encoder, tmp_path, setting, file):
    recipe = quick(f"start={tiny_encoder}", "head_width=16", "encoder_rate=1e-2", "tuned_blocks=2", setting)
    source = resolve(train(recipe, [frames], tmp_path / "run"))
    assert {path.stem for path in source.path.glob("*.safetensors")} == {"head", "mask_head", "optimizer", file}
    merged = load_for_engine(source)
    before, after = transformers.Dinov2Model.from_pretrained(tiny_encoder).state_dict(), merged.encoder.state_dict()
    changed = {".".join(key.split(".")[:3]) for key in before if not torch.equal(before[key], after[key])}
    assert changed == {"encoder.layer.2", "encoder.layer.3"}
    inputs = Inputs(torch.rand(1, 3, 56, 56))
    torch.testing.assert_close(merged(inputs).named(), load_network(source)(inputs).named(), atol=1e-4, rtol=0)
    # A later stage that tunes less still saves all that differs from the origin.
    later = resolve(train(quick(f"start={source.path}", "tuned_blocks=1"), [frames], tmp_path / "later"))
    torch.testing.assert_close(*(net.encoder.encoder.layer[2].state_dict() for net in (load_for_engine(later), merged)))


def test_a_loaders_worker_reads_features_that_were_cached_in_int8(frames, quick, tiny_encoder, tmp_path, monkeypatch):
    recipe = quick(f"start={tiny_encoder}", *SHIPPED, "cache_features=true", "feature_bits=8", "validation_share=0")
    monkeypatch.setenv("GLASSDEPTH_CACHE", str(tmp_path / "cache"))
    with monkeypatch.context() as patch:
        patch.setattr("glassdepth.training.batches.worker_count", lambda _: 1)
        beside = train(recipe, [frames], tmp_path / "beside")
    torch.testing.assert_close(weights(beside), weights(train(recipe, [frames], tmp_path / "alone")))


def test_a_bad_file_is_named_from_a_loaders_worker(plain_folder, quick, tmp_path, monkeypatch):
    monkeypatch.setattr("glassdepth.training.batches.worker_count", lambda _: 1)
    (plain_folder / "rgb/2.png").write_bytes(b"")
    with pytest.raises(GlassdepthError, match=r"^\S+2\.png: the file is empty$"):
        train(quick("validation_share=0"), [plain_folder], tmp_path / "run")


def test_a_gpu_out_of_memory_says_what_to_change(frames, quick, tmp_path, monkeypatch):
    monkeypatch.setattr(Trainer, "_step", Mock(side_effect=torch.OutOfMemoryError("CUDA")))
    with pytest.raises(GlassdepthError, match="out of memory; raise `accumulation`"):
        train(quick(), [frames], tmp_path)


def test_depth_may_be_smaller_than_its_photo(plain_folder, quick):
    before = Examples(list_samples(plain_folder), quick(), True)[0, 0]
    Image.open(plain_folder / "rgb/0.png").resize((161, 120)).save(plain_folder / "rgb/0.png")
    after = Examples(list_samples(plain_folder), quick(), True)[0, 0]
    assert (
        torch.equal(before["disparity"], after["disparity"])
        and (before["colour"] - after["colour"]).abs().mean() < 0.01
    )


@pytest.mark.parametrize(("bias", "fault"), [(torch.nan, "not finite"), (-100, "collapsed")])
def test_a_sick_run_stops_and_keeps_its_last_checkpoint(frames, quick, tmp_path, monkeypatch, bias, fault):
    step = Trainer._step

    def sabotage(self, number, batches):
        if number == 2:
            self.network.depth.head.conv3.bias.data.fill_(bias)
        return step(self, number, batches)

    monkeypatch.setattr(Trainer, "_step", sabotage)
    with pytest.raises(GlassdepthError, match=f"{fault}.*checkpoint-00000002"):
        train(quick(), [frames], tmp_path)
    assert all(value.isfinite().all() for value in weights(newest_checkpoint(tmp_path)).values())


def assert_same_moments(first, second):
    """Adam's step hides the gradient's size and magnifies its rounding, so its averaged gradient is compared."""
    one, other = (
        torch.cat(
            [
                value.ravel()
                for key, value in load_file(path / "optimizer.safetensors").items()
                if key.endswith("exp_avg")
            ]
        )
        for path in (first, second)
    )
    assert (one - other).norm() < 0.02 * one.norm()


def test_accumulation_checkpointing_and_two_processes_agree_with_one(frames, quick, tiny_model, tmp_path):
    settings = ["steps=2", "clip_norm=1e9", "head_rate=1e-6", "encoder_rate=1e-6"]
    plain = train(quick(*settings), [frames], tmp_path / "plain")
    assert_same_moments(
        plain, train(quick(*settings, "accumulation=2", "gradient_checkpointing=true"), [frames], tmp_path / "lean")
    )
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    launch = f"-m accelerate.commands.launch --multi_gpu --num_processes 2 --main_process_port {port}"
    arguments = [part for setting in (f"start={tiny_model}", *QUICK, *settings) for part in ("--set", setting)]
    command = [
        sys.executable,
        *launch.split(),
        "-m",
        "glassdepth",
        "train",
        "recommended",
        "--data",
        frames,
        "--out",
        tmp_path / "two",
        *arguments,
    ]
    said = subprocess.run(
        command,
        env=os.environ | {"ACCELERATE_USE_CPU": "true", "GLOO_SOCKET_IFNAME": "lo"},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert said.returncode == 0 and "in 2 processes" in said.stderr, said.stderr
    assert_same_moments(plain, newest_checkpoint(tmp_path / "two"))


def test_a_run_in_bf16_learns_much_as_one_in_float32(frames, quick, tiny_model, tmp_path):
    settings = [f"--set={setting}" for setting in (f"start={tiny_model}", *QUICK, "precision=bf16")]
    command = [sys.executable, "-m", "glassdepth", "train", "recommended", "--data", frames, "--out", tmp_path / "bf16"]
    subprocess.run([*command, *settings], check=True)
    rounded, exact = (
        json.loads((checkpoint / "progress.json").read_text())["validation"]["loss/ssi"]
        for checkpoint in (newest_checkpoint(tmp_path / "bf16"), train(quick(), [frames], tmp_path / "float32"))
    )
    assert rounded == pytest.approx(exact, rel=0.2) and rounded != exact


def test_mixed_precision_keeps_losses_in_float32(frames, quick):
    batch = default_collate([Examples(list_samples(frames), quick(), augment=True)[0, 0]])
    with torch.autocast("cpu", torch.bfloat16):
        outcome = Objective(first_network(quick())[0], quick())(batch)
    assert {values.dtype for values in (outcome.disparity, *outcome.losses.values())} == {torch.float32}
