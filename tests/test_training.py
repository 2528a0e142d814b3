import json
import os
import socket
import subprocess
import sys
from contextlib import nullcontext

import pytest
import torch
import transformers
from conftest import picture
from safetensors.torch import load_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from torch.utils._python_dispatch import TorchDispatchMode

import glassdepth
from glassdepth import GlassdepthError
from glassdepth.datasets.folder import list_samples
from glassdepth.model.export import export_onnx
from glassdepth.model.source import newest_checkpoint, resolve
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
    return {key: value for path in checkpoint.glob("[hm]*.safetensors") for key, value in load_file(path).items()}


def test_built_in_recipes():
    recipes = {name: load_recipe(name) for name in recipe_names()}
    paper = recipes["paper"]
    assert (paper.size_px, paper.batch_size, paper.epochs, paper.guidance_weight, paper.mask_weight) == (
        518,
        4,
        5,
        1,
        0,
    )
    assert recipes["recommended"] == paper.model_copy(update={"guidance": "floored"})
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
        ("size_px = 500", "size_px: .*multiple of 14"),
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
    ]
    losses = []
    for steps in (1, 30):
        checkpoint = train(load_recipe("bundled-first", [*common, f"steps={steps}"]), [frames], tmp_path / str(steps))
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


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_an_interrupted_run_resumes_to_the_same_weights(frames, quick, tmp_path, monkeypatch, optimizer):
    recipe, step = quick("feature_dropout=0.2", "camera_effects=true", f"optimizer={optimizer}"), Trainer._step
    unbroken = train(recipe, [frames], tmp_path / "unbroken")
    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(
            Trainer, "_step", lambda self, number, batches: sys.exit() if number == 3 else step(self, number, batches)
        )
        train(recipe, [frames], tmp_path / "broken")
    assert newest_checkpoint(tmp_path / "broken").name == "checkpoint-00000002"
    torch.testing.assert_close(weights(train(recipe, [frames], tmp_path / "broken")), weights(unbroken), rtol=0, atol=0)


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


class HostTraffic(TorchDispatchMode):
    """Collects the operations that take arrays from the host. The meta device itself refuses to send values back."""

    def __init__(self):
        super().__init__()
        self.seen = set()

    def __torch_dispatch__(self, operation, types, arguments, options=None):
        tensors = [value for value in arguments if isinstance(value, torch.Tensor)]
        if any(value.is_cpu and (value.ndim or "copy" in str(operation)) for value in tensors):
            self.seen.add(str(operation))
        return operation(*arguments, **options or {})


@pytest.mark.parametrize(("ssi", "guidance"), [("trimmed", "floored"), ("squared", "least_squares")])
def test_a_step_never_talks_to_the_host_so_cuda_can_record_it(frames, quick, tiny_encoder, ssi, guidance, monkeypatch):
    extras = "camera_effects=true", "feature_dropout=0.1", "relative_weight=1", "adapter_blocks=1", "head_width=16"
    recipe = quick(f"start={tiny_encoder}", f"ssi={ssi}", f"guidance={guidance}", *extras)
    objective = Objective(first_network(recipe).to("meta"), recipe).train()
    batch = {
        name: values[None].to("meta") for name, values in Examples(list_samples(frames), recipe, True)[0, 0].items()
    }
    monkeypatch.setattr(torch, "autocast", lambda *_, **__: nullcontext())
    with HostTraffic() as traffic:
        sum(objective(batch).losses.values()).sum().backward()
    assert not traffic.seen and objective.network.depth.head.conv1.weight.grad is not None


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
    from torch.utils.data import default_collate

    from glassdepth.training.examples import Examples
    from glassdepth.training.objective import Objective
    from glassdepth.training.start import first_network

    batch = default_collate([Examples(list_samples(frames), quick(), augment=True)[0, 0]])
    with torch.autocast("cpu", torch.bfloat16):
        outcome = Objective(first_network(quick()), quick())(batch)
    assert {values.dtype for values in (outcome.disparity, *outcome.losses.values())} == {torch.float32}
