"""Warm training steps and predictions against stock PyTorch, alternating in one process.

python benchmarks/steps.py [--layout small] [--size 252] [--rounds 5] [--only single batch train]

On CUDA the stock peer is eager and 16-bit; elsewhere it is float32. It trains on a fixed batch with a trivial loss,
while ours loads frames, tone-maps them and takes both losses.
"""

import argparse
import time
from collections import deque
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import numpy as np
import torch
from inputs import EXAMPLE, write_frames
from seeded_model import write_seeded
from transformers import AutoModelForDepthEstimation

import glassdepth
from glassdepth.network.preprocessing import Preprocessing
from glassdepth.network.spec import Inputs
from glassdepth.training import loop
from glassdepth.training.recipe import load_recipe

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
MEAN, STD = (np.reshape(values, (3, 1, 1)) for values in (Preprocessing.mean, Preprocessing.std))
# Graphs are recorded on a shape's third call.
WARM_UP = 3


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def report(title, pairs, images):
    stock, ours = np.median(pairs[WARM_UP:], 0) * 1000 / images
    ratio = median(a / b for a, b in pairs[WARM_UP:])
    print(f"{title}: stock {stock:.2f} ms an image, ours {ours:.2f}, {ratio:.2f}×", flush=True)


def stock_model(folder):
    return AutoModelForDepthEstimation.from_pretrained(folder, use_kernels=False).to(DEVICE)


@torch.inference_mode()
def predicting(folder, rounds, batch):
    """The peer is always the bare network, on a batch that is on the device already."""
    precision = torch.float16 if DEVICE == "cuda" else torch.float32
    stock, ours = stock_model(folder).to(precision), glassdepth.load(folder)
    photo = np.asarray(EXAMPLE.resize((518, 518)))
    pixels = (torch.tensor(photo, device=DEVICE).permute(2, 0, 1) / 255).expand(batch, -1, -1, -1).contiguous()
    normalised = ((pixels - pixels.new_tensor(MEAN)) / pixels.new_tensor(STD)).to(precision)
    batches = 1 if batch == 1 else 20

    def predict(model):
        if batch == 1:
            return model.predict(photo)
        return deque(model.overlapped(model.predict, [photo] * batch * batches), 1)[0][1].result()

    def race(title, work, repeats):
        def peer():
            for _ in range(repeats):
                stock(normalised)

        pairs = [(seconds(peer), seconds(work)) for _ in range(WARM_UP + max(3, rounds // repeats))]
        report(f"batch {batch}, {title}", pairs, batch * repeats)

    if DEVICE == "cuda":
        compiled, start = glassdepth.load(folder), time.perf_counter()
        compiled._engine._compile(Inputs(pixels))
        print(f"compiling: {time.perf_counter() - start:.0f} s")
    race("array to array", lambda: predict(ours), batches)
    if DEVICE == "cuda":
        ours = compiled
        race("array to array, compiled", lambda: predict(ours), batches)
        race("network alone, compiled", lambda: ours._engine._graphs(Inputs(pixels)), 1)
    expected = stock_model(folder)(normalised[:1].float()).predicted_depth.cpu()
    print(f"correlation with float32: {np.corrcoef(expected.ravel(), predict(ours).disparity.ravel())[0, 1]:.5f}")


def training(folder, size, rounds):
    stock = stock_model(folder).train()
    optimizer, pixels = torch.optim.AdamW(stock.parameters(), 1e-6), torch.rand(4, 3, size, size, device=DEVICE)

    def stock_step():
        with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
            loss = stock(pixels).predicted_depth.mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    pairs, our_step = [], loop.Trainer._step

    def both_steps(*arguments):
        readings = []
        pairs.append((seconds(stock_step), seconds(lambda: readings.append(our_step(*arguments)))))
        return readings[0]

    settings = [f"start={folder}", f"size_px={size}", f"steps={WARM_UP + rounds}", "validation_share=0"]
    with (
        TemporaryDirectory() as work,
        patch.multiple(loop.Trainer, _step=both_steps, _save=lambda *_: None),
    ):
        loop.train(load_recipe("recommended", settings), [write_frames(Path(work, "frames"), 16)], Path(work, "run"))
    report(f"training, batch 4, first step {pairs[0][1]:.0f} s", pairs, 4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layout", choices=["small", "base", "large"], default="small")
    parser.add_argument("--size", type=int, default=252, help="of the training crops")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=["single", "batch", "train"], default=["single", "batch", "train"])
    arguments = parser.parse_args()
    with TemporaryDirectory() as work:
        with torch.device(DEVICE):
            write_seeded(arguments.layout, model := Path(work))
        if "single" in arguments.only:
            predicting(model, arguments.rounds, 1)
        if "batch" in arguments.only and DEVICE == "cuda":
            predicting(model, arguments.rounds, 16)
        if "train" in arguments.only:
            training(model, arguments.size, arguments.rounds)
