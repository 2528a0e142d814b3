"""The training loop, on one process or many."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from pathlib import Path

import torch
from accelerate import Accelerator
from filelock import FileLock, Timeout
from torch.utils.data import DataLoader
from torch.utils.tensorboard import SummaryWriter

from glassdepth.datasets.folder import list_samples
from glassdepth.datasets.sample import Entry
from glassdepth.errors import GlassdepthError
from glassdepth.model.checkpoint import load_network
from glassdepth.model.engine import choose_device
from glassdepth.model.hardware import compile_blocks, has_native_bf16
from glassdepth.model.source import newest_checkpoint, resolve
from glassdepth.notices import announce, track
from glassdepth.training import run_folder
from glassdepth.training.examples import Batch, Examples, hold_out, micro_batches
from glassdepth.training.feature_cache import CachedExamples
from glassdepth.training.gradients import Gradients, Readings
from glassdepth.training.objective import Objective
from glassdepth.training.recipe import Recipe
from glassdepth.training.start import first_network, make_optimizer, rate_share
from glassdepth.training.validation import validate

# Reading a loss back stalls a GPU, so health is checked in stretches, and always before a checkpoint.
_REPORT_EVERY = 20
# Compiling takes about half a minute, and saves a few milliseconds a sample.
_SAMPLES_WORTH_COMPILING = 20_000


def train(recipe: Recipe, data: Sequence[Path], run: Path) -> Path:
    """Train, or resume the run in `run`, and return its last checkpoint."""
    entries = [entry for root in data for entry in list_samples(root)]
    precision: str = recipe.precision
    if precision == "auto":
        device = choose_device("auto")
        precision = "bf16" if has_native_bf16(device) else "fp16" if device == "cuda" else "no"
    accelerator = Accelerator(mixed_precision=precision)
    parts = accelerator.num_processes * recipe.accumulation
    if recipe.batch_size % parts:
        raise GlassdepthError(f"batch_size {recipe.batch_size} cannot be split into {parts} (processes × accumulation)")
    with ExitStack() as stack:
        trainer = Trainer(recipe, entries, run, accelerator)
        if accelerator.is_main_process:
            try:
                stack.enter_context(FileLock(run / ".lock", timeout=0))
            except Timeout as error:
                raise GlassdepthError(f"{run}: another process is training this run") from error
            run_folder.claim(run, recipe, entries)
        accelerator.wait_for_everyone()
        trainer.fit()
    accelerator.end_training()
    return newest_checkpoint(run) or run


class Trainer:
    def __init__(self, recipe: Recipe, entries: Sequence[Entry], run: Path, accelerator: Accelerator) -> None:
        self.recipe, self.run, self.accelerator = recipe, run, accelerator
        training, validation = hold_out(entries, recipe)
        self.total = recipe.steps or math.ceil(recipe.epochs * len(training) / recipe.batch_size)
        self.checkpoint = newest_checkpoint(run)
        self.network = load_network(resolve(self.checkpoint)) if self.checkpoint else first_network(recipe)
        self.network.to(accelerator.device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if recipe.gradient_checkpointing:
            self.network.depth.backbone.gradient_checkpointing_enable({"use_reentrant": False})
        self.objective = Objective(self.network, recipe).train()
        self.training, self.validation = (
            self._examples(training, augment=True),
            self._examples(validation, augment=False),
        )

    def _examples(self, entries: Sequence[Entry], augment: bool) -> Examples | CachedExamples:
        examples, card = Examples(entries, self.recipe, augment), self.network.card
        if not self.recipe.cache_features:
            return examples
        identity = (
            (card.encoder, card.encoder_revision)
            if card.encoder
            else resolve(self.recipe.start, self.recipe.variant).identity()
        )
        return CachedExamples(examples, self.network, identity)

    def _fill_caches(self) -> None:
        accelerator = self.accelerator
        for examples in (self.validation, self.training):
            if isinstance(examples, CachedExamples):
                mine = [
                    index
                    for index in examples.missing()
                    if index % accelerator.num_processes == accelerator.process_index
                ]
                for index in track(mine, "Caching features", len(mine), accelerator.is_main_process and bool(mine)):
                    with accelerator.autocast():
                        examples.fill(index, self.network)
        accelerator.wait_for_everyone()

    def _batches(self, steps: range) -> Iterator[Batch]:
        accelerator = self.accelerator
        keys = micro_batches(
            self.recipe, len(self.training), steps, accelerator.process_index, accelerator.num_processes
        )
        # On a CPU, loader processes would only take cores from the network.
        on_gpu = accelerator.device.type == "cuda"
        workers = min(8, os.cpu_count() or 1) if on_gpu else 0
        for batch in DataLoader(
            self.training, batch_sampler=keys, num_workers=workers, pin_memory=on_gpu, generator=torch.Generator()
        ):
            yield {name: values.to(accelerator.device, non_blocking=on_gpu) for name, values in batch.items()}

    def fit(self) -> None:
        recipe, accelerator = self.recipe, self.accelerator
        optimizer = make_optimizer(self.network, recipe)
        progress = run_folder.restore(self.checkpoint, optimizer) if self.checkpoint else {"step": 0}
        if accelerator.scaler and progress.get("scaler"):
            accelerator.scaler.load_state_dict(progress["scaler"])
        steps = range(progress["step"], self.total)
        if accelerator.is_main_process:
            spread = f" in {accelerator.num_processes} processes" if accelerator.num_processes > 1 else ""
            work = f"{len(self.training)} samples, from step {steps.start} of {self.total}"
            announce(f"Training on {accelerator.device}{spread}: {work}")
        self._fill_caches()
        samples = len(steps) * recipe.batch_size / accelerator.num_processes
        if accelerator.device.type == "cuda" and samples > _SAMPLES_WORTH_COMPILING:
            compile_blocks(self.network.depth.backbone)
        self.model, self.optimizer = accelerator.prepare(self.objective, optimizer)
        self.gradients = Gradients(self.model, accelerator, repeatable=not recipe.gradient_checkpointing)
        batches, recent = self._batches(steps), []
        log = (
            SummaryWriter(str(self.run / "tensorboard"), purge_step=steps.start + 1)
            if accelerator.is_main_process
            else None
        )
        with log or nullcontext():
            for step in track(steps, "Training", len(steps), accelerator.is_main_process):
                recent += self._step(step, batches)
                done = step + 1
                saving = done % recipe.checkpoint_every == 0 or done == self.total
                if saving or done % _REPORT_EVERY == 0:
                    self._report(recent, done, log)
                    recent = []
                if saving and log:
                    self._save(done, log)
        accelerator.wait_for_everyone()

    def _step(self, step: int, batches: Iterator[Batch]) -> Readings:
        recipe, accelerator = self.recipe, self.accelerator
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * rate_share(step, self.total, recipe.warmup_steps)
        seed = hash((recipe.seed, step, accelerator.process_index)) % 2**63
        readings = self.gradients([next(batches) for _ in range(recipe.accumulation)], seed)
        accelerator.clip_grad_norm_(self.model.parameters(), recipe.clip_norm)
        self.optimizer.step()
        return readings

    def _report(self, recent: Readings, step: int, log: SummaryWriter | None) -> None:
        local = torch.stack([torch.stack(list(reading.values())) for reading in recent]).mean(0)
        means = dict(zip(recent[0], self.accelerator.reduce(local, "mean").tolist(), strict=True))
        if not all(map(math.isfinite, means.values())):
            raise self._stop("the loss is not finite", step)
        if means["output/spread"] < 1e-6 or means["output/zero_share"] > 0.9:
            raise self._stop("the output has collapsed to a constant", step)
        if log:
            for name, value in (means | {"rate": self.optimizer.param_groups[0]["lr"]}).items():
                log.add_scalar(name, value, step)

    def _stop(self, fault: str, step: int) -> GlassdepthError:
        kept = newest_checkpoint(self.run)
        left = f"the last good checkpoint is {kept}" if kept else "no checkpoint had been saved"
        return GlassdepthError(f"stopped at step {step}: {fault}; lower the rates or check the data; {left}")

    def _save(self, step: int, log: SummaryWriter) -> None:
        # The step's own loss was taken before its update, so it does not vouch for these weights.
        if not all(parameter.isfinite().all() for parameter in self.network.parameters() if parameter.requires_grad):
            raise self._stop("the weights are not finite", step)
        scores: dict[str, float] = {}
        if len(self.validation):
            keys = [[(index, 0)] for index in range(len(self.validation))]
            # Validation's shapes would be compiled too, which its few frames cannot repay.
            with torch.compiler.set_stance("force_eager"):
                scores, sheet = validate(self.objective, DataLoader(self.validation, batch_sampler=keys))
            if not all(map(math.isfinite, scores.values())):
                raise self._stop("the validation loss is not finite", step)
            log.add_image("validation", sheet, step, dataformats="HWC")
            for name, value in scores.items():
                log.add_scalar(f"validation/{name}", value, step)
            announce(f"Step {step}: " + ", ".join(f"{name} {value:.3f}" for name, value in scores.items()))
        scaler = self.accelerator.scaler
        progress = {"step": step, "validation": scores, "scaler": scaler.state_dict() if scaler else None}
        run_folder.save_checkpoint(self.run, self.network, self.optimizer, progress)
