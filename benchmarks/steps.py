"""The network alone, warm: training steps and predictions against stock PyTorch, alternating in one process.

python benchmarks/steps.py [--layout small] [--size 252] [--rounds 5]

On CUDA the stock peer is eager and 16-bit; elsewhere it is float32. It trains on a fixed batch with a trivial loss,
while ours loads frames, tone-maps them and takes both losses.
"""

import argparse
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import torch
from inputs import write_frames
from seeded_model import write_seeded
from transformers import AutoModelForDepthEstimation

import glassdepth
from glassdepth.training.loop import Trainer, train
from glassdepth.training.recipe import load_recipe

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    if DEVICE == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter() - start


def report(title, pairs, images):
    """The first pairs are warm-up: graphs are recorded on a shape's third call."""
    stock, ours = np.median(pairs[3:], 0) * 1000 / images
    print(f"{title}: stock {stock:.1f} ms an image, ours {ours:.1f}, {median(a / b for a, b in pairs[3:]):.2f}×")


def predicting(folder, rounds, batch):
    precision = torch.float16 if DEVICE == "cuda" else torch.float32
    stock, ours = AutoModelForDepthEstimation.from_pretrained(folder).to(DEVICE, precision), glassdepth.load(folder)
    pixels, photo = torch.rand(batch, 3, 518, 518).to(DEVICE, precision), np.zeros((518, 518, 3), np.uint8)
    with ThreadPoolExecutor(batch) as pool, torch.inference_mode():
        pairs = [
            (seconds(stock, pixels), seconds(lambda: list(pool.map(ours.predict, [photo] * batch))))
            for _ in range(3 + rounds)
        ]
    report(f"predicting, batch {batch}", pairs, batch)


def training(folder, size, rounds):
    stock = AutoModelForDepthEstimation.from_pretrained(folder).to(DEVICE).train()
    optimizer, pixels = torch.optim.AdamW(stock.parameters(), 1e-6), torch.rand(4, 3, size, size, device=DEVICE)

    def stock_step():
        with torch.autocast(DEVICE, torch.bfloat16, enabled=DEVICE == "cuda"):
            loss = stock(pixels).predicted_depth.mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()

    pairs, our_step = [], Trainer._step

    def both_steps(*arguments):
        readings = []
        pairs.append((seconds(stock_step), seconds(lambda: readings.extend(our_step(*arguments)))))
        return readings

    Trainer._step = both_steps
    settings = [f"start={folder}", f"size_px={size}", f"steps={3 + rounds}", "validation_share=0"]
    train(load_recipe("recommended", settings), [write_frames(folder.parent / "frames", 16)], folder.parent / "run")
    report("training, batch 4", pairs, 4)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--layout", choices=["small", "base", "large"], default="small")
    parser.add_argument("--size", type=int, default=252, help="of the training crops")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    with TemporaryDirectory() as work:
        write_seeded(arguments.layout, model := Path(work) / "model")
        for size in (1, 16) if DEVICE == "cuda" else (1,):
            predicting(model, arguments.rounds, size)
        training(model, arguments.size, arguments.rounds)
