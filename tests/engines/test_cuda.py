"""The CUDA paths against the CPU's. `make test-cuda` runs them."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from conftest import picture
from safetensors.torch import load_file

import glassdepth
from glassdepth.checkpoints.card import Card
from glassdepth.checkpoints.loading import new_network
from glassdepth.checkpoints.source import newest_checkpoint, resolve
from glassdepth.checkpoints.storing import save_network
from glassdepth.engines.torch_engine import TorchEngine

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs `make test-cuda` and an NVIDIA GPU")

SIZES = [(64, 48), (48, 64), (56, 56)]
TRAINING = ["size_px=56", "steps=6", "checkpoint_every=3", "mask_weight=1", "camera_effects=true", "clip_norm=1e9"]
TRAINING += ["head_rate=1e-6", "encoder_rate=1e-6", "ssi=squared", "guidance=least_squares"]


@pytest.fixture(params=["plain", "with an adapter"])
def model(request, tiny_model, tiny_encoder, tmp_path):
    if request.param == "plain":
        return tiny_model
    torch.manual_seed(0)
    network = new_network(str(tiny_encoder), 56, (1, 2, 3, 4), 16, 1)
    network.set_heads({"mask": {}})
    save_network(network, Card("tiny"), tmp_path)
    return tmp_path


def assert_as_on_a_cpu(model, results):
    reference = TorchEngine(resolve(model), "cpu")
    for result in results:
        values, logits = reference(result.photo.pixels, result.photo.size).named().values()
        assert np.corrcoef(values.ravel(), result.coarse_disparity.ravel())[0, 1] > 0.999
        np.testing.assert_allclose(result.coarse_mask, 1 / (1 + np.exp(-logits)), atol=1e-3)
        # Float16 has 1,024 values between one power of two and the next.
        assert len(np.unique(result.coarse_disparity)) > 0.8 * len(np.unique(values))


def test_graphs_and_batches_give_each_photo_its_own_result(model):
    predictor, photos = glassdepth.load(model), [picture(*SIZES[seed % 3], seed) for seed in range(150)]
    results = [outcome.result() for _, outcome in predictor.overlapped(predictor.predict, photos)]
    assert predictor.device.startswith("cuda") and predictor._engine._graphs
    assert_as_on_a_cpu(model, results)


def test_two_models_record_graphs_at_once(tiny_model):
    predictors = [glassdepth.load(tiny_model) for _ in range(2)]
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(lambda seed: predictors[seed % 2].predict(picture(*SIZES[seed % 3], seed)), range(60))
        assert_as_on_a_cpu(tiny_model, list(results))


def test_warming_up_compiles_and_keeps_the_result(model, caplog):
    predictor = glassdepth.load(model)
    with caplog.at_level("INFO"):
        predictor.warm_up(64, 48)
    assert "Compiling" in caplog.text
    assert_as_on_a_cpu(model, [predictor.predict(picture(*size, seed)) for seed in range(4) for size in SIZES])


def test_fusion_agrees_with_the_cpus(bracket):
    on_gpu, on_cpu = (glassdepth.fuse(bracket, device).pixels.astype(float) for device in ("cuda", "cpu"))
    assert np.abs(on_gpu - on_cpu).mean() < 2


def trained(frames, run, *settings, device="cuda"):
    """Accelerate keeps one device and precision for a whole process."""
    options = [part for setting in (*TRAINING, *settings) for part in ("--set", setting)]
    command = [sys.executable, "-m", "glassdepth", "train", "recommended", "--data", frames, "--out", run, *options]
    hidden = {"CUDA_VISIBLE_DEVICES": ""} if device == "cpu" else {}
    said = subprocess.run(command, env=os.environ | hidden, capture_output=True, text=True)
    assert said.returncode == 0 and f"Training on {device}" in said.stderr, said.stderr
    return newest_checkpoint(run)


def mean_gradient(checkpoint):
    moments = load_file(checkpoint / "optimizer.safetensors")
    return torch.cat([value.ravel() for key, value in moments.items() if key.endswith("exp_avg")])


@pytest.mark.parametrize("setting", ["accumulation=2", "optimizer=muon", "gradient_checkpointing=true"])
def test_training_takes_the_cpus_gradients(frames, tiny_model, tmp_path, setting):
    settings = f"start={tiny_model}", "precision=no", setting
    on_gpu, on_cpu = (
        mean_gradient(trained(frames, tmp_path / name, *settings, device=name)) for name in ("cuda", "cpu")
    )
    assert (on_gpu - on_cpu).norm() < 0.1 * on_cpu.norm()


@pytest.mark.parametrize(
    "settings", [("precision=auto",), ("precision=fp16",), ("cache_features=true", "encoder_rate=0")]
)
def test_training_in_16_bits_learns(frames, tiny_encoder, tmp_path, settings):
    common = f"start={tiny_encoder}", "head_width=16", "adapter_blocks=1", "feature_dropout=0.1", "warmup_steps=2"
    common += "head_rate=3e-3", "camera_effects=false", "checkpoint_every=20", "guidance=floored", *settings
    first, later = (
        json.loads((trained(frames, tmp_path / str(steps), *common, f"steps={steps}") / "progress.json").read_text())
        for steps in (1, 60)
    )
    assert later["validation"]["loss/ssi"] < 0.8 * first["validation"]["loss/ssi"]
