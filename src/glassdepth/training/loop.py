"""The training loop, on one process or many."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, nullcontext
from itertools import chain
from pathlib import Path

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs
from filelock import FileLock, Timeout
from torch.utils.tensorboard import SummaryWriter

from glassdepth.datasets.folder import list_samples
from glassdepth.datasets.sample import Entry
from glassdepth.engines.choice import choose_device
from glassdepth.engines.hardware import has_native_bf16, naming_out_of_memory
from glassdepth.errors import GlassdepthError
from glassdepth.files.units import Unit
from glassdepth.notices import announce, track
from glassdepth.training import run_folder
from glassdepth.training.batches import read_batches
from glassdepth.training.depth_task import DepthTask
from glassdepth.training.examples import Batch, Examples, hold_out, micro_batches
from glassdepth.training.gradients import Reading, take_gradients
from glassdepth.training.optimizers import rate_share
from glassdepth.training.recipe import Recipe
from glassdepth.training.repair_task import RepairTask
from glassdepth.training.stored import StoredExamples

# Reading a loss back stalls a GPU, so health is checked in stretches, and always before a checkpoint.
_REPORT_EVERY = 20
_TASKS: dict[str, type[DepthTask | RepairTask]] = {"depth": DepthTask, "repair": RepairTask}


@naming_out_of_memory("raise `accumulation` or set gradient_checkpointing=true, and run the command again")
def train(
    recipe: Recipe, data: Sequence[Path], run: Path, unit: Unit | None = None, early_data: Sequence[Path] = ()
) -> Path:
    """Train, or resume the run in `run`, and return its last checkpoint. `unit` is that of the folders' depth maps.

    `early_data` joins `data` for the recipe's early steps only.
    """
    if early_data and not recipe.early_share:
        raise GlassdepthError("--early-data would go unused, since the recipe has no early_share")
    entries, early = ([entry for root in roots for entry in list_samples(root, unit)] for roots in (data, early_data))
    precision: str = recipe.precision
    if precision == "auto":
        device = choose_device("auto")
        precision = "bf16" if has_native_bf16(device) else "fp16" if device == "cuda" else "no"
    accelerator = Accelerator(mixed_precision=precision)
    parts = accelerator.num_processes * recipe.accumulation
    if recipe.batch_size % parts:
        raise GlassdepthError(f"batch_size {recipe.batch_size} cannot be split into {parts} (processes × accumulation)")
    with ExitStack() as stack:
        described = run_folder.describe_data([*entries, *early])
        stored = run_folder.stored_recipe(run, recipe, described)
        trainer = Trainer(stored or recipe, entries, early, run, accelerator)
        accelerator.wait_for_everyone()
        if accelerator.is_main_process:
            try:
                stack.enter_context(FileLock(run / ".lock", timeout=0))
            except Timeout as error:
                raise GlassdepthError(f"{run}: another process is training this run") from error
            if not stored:
                run_folder.begin(run, trainer.recipe, described)
        accelerator.wait_for_everyone()
        trainer.fit()
    accelerator.end_training()
    return trainer.checkpoint or run


class Trainer:
    def __init__(
        self, recipe: Recipe, entries: Sequence[Entry], early: Sequence[Entry], run: Path, accelerator: Accelerator
    ) -> None:
        self.run, self.accelerator = run, accelerator
        training, validation = hold_out(entries, recipe)
        held = {entry.scene for entry in entries} - {entry.scene for entry in training}
        everything = [*training, *(entry for entry in early if entry.scene not in held)]
        self.total = recipe.steps or math.ceil(recipe.epochs * len(everything) / recipe.batch_size)
        self.early_steps = int(recipe.early_share * self.total)
        self.task = _TASKS[recipe.learns](recipe, self.checkpoint, accelerator.device)
        self.recipe, self.network = self.task.recipe, self.task.network
        self.training, self.validation = self.task.examples(training, True), self.task.examples(validation, False)
        self.early = self.training
        if self.early_steps and isinstance(self.task, DepthTask):
            self.early = self.task.early_examples(everything)

    @property
    def checkpoint(self) -> Path | None:
        return next(reversed(run_folder.own_checkpoints(self.run)), None)

    def _fill_cache(self, examples: Examples | StoredExamples) -> None:
        accelerator = self.accelerator
        if isinstance(examples, StoredExamples):
            mine = [
                index for index in examples.missing() if index % accelerator.num_processes == accelerator.process_index
            ]
            for index in track(mine, "Caching features", len(mine), accelerator.is_main_process and bool(mine)):
                with accelerator.autocast():
                    examples.fill(index)
        accelerator.wait_for_everyone()

    def _batches(self, first: int) -> Iterator[list[Batch]]:
        """From step `first` on. The later steps count from 0 again, so that they begin with a whole epoch."""
        accelerator, turn = self.accelerator, self.early_steps
        for examples, steps in (
            (self.early, range(first, turn)),
            (self.training, range(max(0, first - turn), self.total - turn)),
        ):
            keys = micro_batches(
                self.recipe, len(examples), steps, accelerator.process_index, accelerator.num_processes
            )
            yield from read_batches(examples, keys, accelerator.device)

    def fit(self) -> None:
        recipe, accelerator = self.recipe, self.accelerator
        optimizer = self.task.optimizer()
        progress = run_folder.restore(self.checkpoint, optimizer) if self.checkpoint else {"step": 0}
        if accelerator.scaler and progress.get("scaler"):
            accelerator.scaler.load_state_dict(progress["scaler"])
        steps = range(progress["step"], self.total)
        if accelerator.is_main_process:
            spread = f" in {accelerator.num_processes} processes" if accelerator.num_processes > 1 else ""
            work = f"{len(self.early)} samples, from step {steps.start} of {self.total}"
            announce(f"Training on {accelerator.device}{spread}: {work}")
        for examples in (self.validation, self.training, *([self.early] if steps.start < self.early_steps else [])):
            self._fill_cache(examples)
        if not steps.start:
            self.task.begin(self.early)
        accelerator.ddp_handler = DistributedDataParallelKwargs(find_unused_parameters=self.task.has_unused_weights)
        self.model, self.optimizer = accelerator.prepare(self.task.objective, optimizer)
        batches, recent = self._batches(steps.start), []
        log = (
            SummaryWriter(str(self.run / "tensorboard"), purge_step=steps.start + 1)
            if accelerator.is_main_process
            else None
        )
        with log or nullcontext():
            for step in track(steps, "Training", len(steps), accelerator.is_main_process):
                recent.append(self._step(step, batches))
                done = step + 1
                saving = done % recipe.checkpoint_every == 0 or done == self.total
                if saving or done % _REPORT_EVERY == 0:
                    self._report(recent, done, log)
                    recent = []
                if saving and log:
                    self._save(done, log)
        accelerator.wait_for_everyone()

    def _step(self, step: int, batches: Iterator[list[Batch]]) -> Reading:
        recipe, accelerator = self.recipe, self.accelerator
        for group in self.optimizer.param_groups:
            group["lr"] = group["peak_lr"] * rate_share(step, self.total, recipe.warmup_steps)
        parts = [batch for _ in range(recipe.accumulation) for batch in next(batches)]
        torch.manual_seed(hash((recipe.seed, step, accelerator.process_index)) % 2**63)
        reading = take_gradients(self.model, accelerator, parts)
        accelerator.clip_grad_norm_(self.model.parameters(), recipe.clip_norm)
        with accelerator.autocast():
            self.optimizer.step()
        return reading

    def _report(self, recent: list[Reading], step: int, log: SummaryWriter | None) -> None:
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
        kept = self.checkpoint
        left = f"the last good checkpoint is {kept}" if kept else "no checkpoint had been saved"
        return GlassdepthError(f"stopped at step {step}: {fault}; lower the rates or check the data; {left}")

    def _save(self, step: int, log: SummaryWriter) -> None:
        # The step's own loss was taken before its update, so it does not vouch for these weights.
        if not all(parameter.isfinite().all() for parameter in self.network.parameters() if parameter.requires_grad):
            raise self._stop("the weights are not finite", step)
        scores: dict[str, float] = {}
        if len(self.validation):
            keys = [[(index, 0)] for index in range(len(self.validation))]
            batches = read_batches(self.validation, keys, self.accelerator.device)
            scores, sheet = self.task.validate(chain.from_iterable(batches))
            if not all(map(math.isfinite, scores.values())):
                raise self._stop("the validation loss is not finite", step)
            log.add_image("validation", sheet, step, dataformats="HWC")
            for name, value in scores.items():
                log.add_scalar(f"validation/{name}", value, step)
            announce(f"Step {step}: " + ", ".join(f"{name} {value:.3f}" for name, value in scores.items()))
        scaler = self.accelerator.scaler
        progress = {"step": step, "validation": scores, "scaler": scaler.state_dict() if scaler else None}
        run_folder.save_checkpoint(self.run, self.task.save, self.optimizer, progress)
