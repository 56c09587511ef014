"""Setting a run up: from the start, from its checkpoint, or from another model."""

import logging
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from seq2seq import storage
from seq2seq.corpora.dataset import Dataset
from seq2seq.errors import Seq2SeqError
from seq2seq.files import writing
from seq2seq.hardware import choose_device
from seq2seq.kernels.devices import Device
from seq2seq.training import schedule, starting
from seq2seq.training.launcher import join_ranks
from seq2seq.training.learner import Learner
from seq2seq.training.loop import Status, Trainer
from seq2seq.training.ranks import Ranks
from seq2seq.training.recipe import Options
from seq2seq.training.tasks import Task
from seq2seq.training.workspace import MOMENTS, REVERSE, Checkpoint, Workspace
from seq2seq.translator import Location

log = logging.getLogger(__name__)

Files = Location | Sequence[Location] | None


@dataclass(frozen=True)
class Run:
    """Where and how to train, whatever is being learnt."""

    folder: Path
    options: Options
    resume: bool = False
    overwrite: bool = False
    init_from: Path | None = None
    device: str = "auto"
    threads: int | None = None
    on_step: Callable[[Status], None] | None = None
    command: str = ""  # for the record


def paths(files: Files) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else [*map(Path, files or ())]


def carry_out(run: Run, read_task: Callable[[], Task]) -> Path:
    """Train, alone or as one of the ranks of an MPI job."""
    started, ranks = time.monotonic(), join_ranks()
    threads = ranks.cores if run.threads is None else run.threads
    if ranks.number:
        ranks.follow(threads)
        return run.folder
    with ranks.leading():
        if run.resume and run.overwrite:
            raise Seq2SeqError("choose one of --resume and --overwrite")
        device = choose_device(run.device, threads).device
        _train(run, read_task, device, ranks, started)
        log.info("The best model is in %s.", run.folder)
    return run.folder


def _train(run: Run, read_task: Callable[[], Task], device: Device, ranks: Ranks, started: float) -> None:
    """Nothing in the folder changes until the data has been read, and no model until a new one has validated."""
    with Workspace(run.folder).locked() as workspace:
        saved = workspace.load() if run.resume else None
        if not saved:
            workspace.check_free(run.resume, run.overwrite)
        task = read_task()

        if saved:
            description, origin = starting.resumption(run.options, run.init_from, task, saved, workspace.folder)
            if not (workspace.folder / storage.WEIGHTS).exists():
                origin.progress.best = None  # so that the next validation writes a model
            elif origin.recipe == saved.recipe and schedule.done(origin.recipe, origin.progress) == 1:
                step = origin.progress.step
                log.warning("this run finished at step %d. To go on, raise its limit, such as --epochs", step)
                return
            log.info("Resuming from step %d.", origin.progress.step)
            started += _prepare(task, run, workspace, device, ranks)
            description = task.adopt(description)
        else:
            parent = starting.read_parent(run.init_from, run.folder)
            workspace.make_way()
            started += _prepare(task, run, workspace, device, ranks)
            description, origin = starting.beginning(run.options, parent, task)
            description = replace(description, provenance=replace(description.provenance, command=run.command))

        with writing(workspace.home):
            dataset = Dataset.build(task.chunks(description, device.threads), workspace.home)
        origin = replace(origin, recipe=origin.recipe.sized_for(dataset.target_tokens))
        learner = _learner(description, origin, device, dataset.longest)
        trainer = Trainer(
            task, description, dataset, learner, ranks, workspace, replace(origin, arrays={}), run.on_step
        )
        if not saved:
            workspace.start(description)
            workspace.save(origin)
        workspace.forget_after(origin.progress.step)
        _announce(learner, ranks, dataset)
        del origin, saved  # their arrays are on the device now
        trainer.run(started)


def _prepare(task: Task, run: Run, workspace: Workspace, device: Device, ranks: Ranks) -> float:
    """Let the task train any model that it needs first. Returns the seconds taken, since each has its own limit."""
    began = time.monotonic()

    def train(other: Task, folder: Path) -> None:
        _train(replace(run, folder=folder, resume=True, overwrite=False), lambda: other, device, ranks, began)

    task.prepare(workspace.folder / REVERSE, train, device)
    return time.monotonic() - began


def _learner(description: storage.Description, origin: Checkpoint, device: Device, longest: int) -> Learner:
    learner = Learner(description.architecture, origin.recipe, device, longest)
    if origin.arrays:
        learner.parameters.load(device, origin.arrays)
    else:
        learner.parameters.initialise(device, origin.recipe.seed, origin.recipe.init_range)
    if origin.progress.step:
        if MOMENTS not in origin.arrays or origin.arrays[MOMENTS].shape != learner.moments.shape:
            raise Seq2SeqError("the checkpoint's optimiser state does not fit its model. Go on with --init-from")
        device.write(learner.moments, origin.arrays[MOMENTS])
    learner.pack()
    return learner


def _announce(learner: Learner, ranks: Ranks, dataset: Dataset) -> None:
    recipe, device, shape = learner.recipe, learner.device, learner.architecture
    limits = {"epochs": recipe.epochs, "steps": recipe.max_steps, "minutes": recipe.max_minutes}
    log.info(
        "Training %.1f M parameters (%s, vocabulary %s) on %s target tokens: %s, dropout %g, "
        "batches of %s; %s, %s products.",
        learner.parameters.count / 1e6,
        f"{shape.ensemble} {shape.cell} models" if shape.ensemble > 1 else shape.cell,
        f"{max(shape.source_vocab_size, shape.target_vocab_size):,}",
        f"{dataset.target_tokens:,}",
        " or ".join(f"{limit:g} {name}" for name, limit in limits.items() if limit),
        recipe.dropout,
        f"{recipe.batch_sentences} sentences" if recipe.batch_sentences else f"{recipe.batch_tokens:,} tokens",
        f"{ranks.count} ranks, each {device}" if ranks.count > 1 else device,
        learner.weight_format,
    )
