"""Setting a run up: from the start, from its checkpoint, or from another model."""

import logging
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from seq2seq import storage
from seq2seq.corpora.corpus import Corpus
from seq2seq.corpora.data import Data
from seq2seq.corpora.dataset import Dataset
from seq2seq.errors import Seq2SeqError
from seq2seq.files import writing
from seq2seq.hardware import choose_device
from seq2seq.kernels.devices import Device
from seq2seq.training import continuing, schedule
from seq2seq.training.launcher import join_ranks
from seq2seq.training.learner import Learner
from seq2seq.training.loop import Status, Trainer
from seq2seq.training.presets import chosen_options
from seq2seq.training.ranks import Ranks
from seq2seq.training.recipe import Options, Recipe
from seq2seq.training.schedule import Progress
from seq2seq.training.tasks import Task, Translating
from seq2seq.training.workspace import MOMENTS, Checkpoint, Workspace
from seq2seq.translator import Location

log = logging.getLogger(__name__)

Files = Location | Sequence[Location] | None
Pairs = Iterable[tuple[str, str]] | None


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


def train(
    *,
    model: Location,
    source: Files = None,
    target: Files = None,
    corpus: Files = None,
    pairs: Pairs = None,
    valid_source: Files = None,
    valid_target: Files = None,
    valid_corpus: Files = None,
    valid_pairs: Pairs = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    columns: str | None = None,
    encoding: str | None = None,
    trust_alignment: bool = False,
    drop_misaligned: bool = False,
    preset: str | None = None,
    config: Location | None = None,
    resume: bool = False,
    overwrite: bool = False,
    init_from: Location | None = None,
    device: str = "auto",
    threads: int | None = None,
    on_step: Callable[[Status], None] | None = None,
    **settings: Any,
) -> Path:
    """Train a translation model into the folder `model`, and return that folder.

    The arguments are the options of `seq2seq train`. `settings` are the fields of `Recipe`, such as epochs=8.
    """
    options = join_ranks().agree(lambda: chosen_options(preset, Path(config) if config else None, settings))

    def data(source: Any, target: Any, corpus: Any, pairs: Any) -> Data:
        return Data(source or (), target or (), corpus or (), pairs or (), source_lang, target_lang, columns, encoding)

    def read() -> Task:
        validation = valid_source, valid_target, valid_corpus, valid_pairs
        valid = data(*validation) if any(validation) else None
        return Translating(Corpus(data(source, target, corpus, pairs), valid, trust_alignment, drop_misaligned))

    start = Path(init_from) if init_from else None
    return carry_out(Run(Path(model), options, resume, overwrite, start, device, threads, on_step), read)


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
        with Workspace(run.folder).locked() as workspace:
            if trainer := _set_up(run, read_task, workspace, device, ranks):
                trainer.run(started)
                log.info("The best model is in %s.", run.folder)
    return run.folder


def _set_up(
    run: Run, read_task: Callable[[], Task], workspace: Workspace, device: Device, ranks: Ranks
) -> Trainer | None:
    """Nothing in the folder changes until the data has been read and tokenised, and the model built."""
    saved = workspace.load() if run.resume else None
    if not saved:
        workspace.check_free(run.resume, run.overwrite)
    task = read_task()
    description, origin = _resumption(run, task, saved) if saved else _beginning(run, task)
    progress = origin.progress
    if not (run.folder / storage.WEIGHTS).exists():
        progress.best = None  # so that the next validation writes a model
    elif saved and origin.recipe == saved.recipe and schedule.done(origin.recipe, progress) == 1:
        log.warning("this run finished at step %d. To go on, raise its limit, such as --epochs", progress.step)
        return None
    if saved:
        log.info("Resuming from step %d.", progress.step)
        task.adopt(description)

    with writing(workspace.tokens):
        dataset = Dataset.build(task.chunks(description, device.threads), workspace.tokens)
    origin = replace(origin, recipe=origin.recipe.sized_for(dataset.target_tokens))
    learner = _learner(description, origin, device, dataset.longest)
    trainer = Trainer(task, description, dataset, learner, ranks, workspace, replace(origin, arrays={}), run.on_step)
    if not saved:
        workspace.start(description)
        workspace.save(origin)
    workspace.forget_after(progress.step)
    _announce(learner, ranks, dataset)
    return trainer


def _beginning(run: Run, task: Task) -> tuple[storage.Description, Checkpoint]:
    if not run.init_from:
        recipe = Recipe(**task.defaults | run.options)
        log.info("Learning the vocabulary.")
        return task.describe(recipe), Checkpoint(recipe, task.fingerprint, Progress(), {})
    if run.init_from.resolve() == run.folder.resolve():
        raise Seq2SeqError("fine-tune into another folder than --init-from, so that the original is kept")
    original = storage.read_model(run.init_from)
    description, weights = original.description, dict(original.weights)
    task.adopt(description)
    recipe = continuing.fine_tuning_recipe(description, task.defaults, run.options)
    search = replace(description.search, beam=recipe.beam, length_penalty=recipe.length_penalty)
    origin = Checkpoint(recipe, task.fingerprint, Progress(), weights, storage.checksum(weights))
    return replace(description, search=search), origin


def _resumption(run: Run, task: Task, saved: Checkpoint) -> tuple[storage.Description, Checkpoint]:
    if saved.corpus != task.fingerprint:
        raise Seq2SeqError(
            "this is not the data that the run began with. To train its model on new data, use --init-from"
        )
    if run.init_from and storage.checksum(storage.read_model(run.init_from).weights) != saved.parent:
        raise Seq2SeqError(
            f"the run in {run.folder} did not begin from the model now in {run.init_from}. "
            "Leave out --init-from to resume it, or use --overwrite to begin again"
        )
    description = storage.read_description(run.folder)
    recipe, progress = continuing.resumed(saved.recipe, saved.progress, description, run.options)
    return description, replace(saved, recipe=recipe, progress=progress)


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
    recipe, device, shape = learner.recipe, learner.device, learner.model.architecture
    limits = {"epochs": recipe.epochs, "steps": recipe.max_steps, "minutes": recipe.max_minutes}
    log.info(
        "Training %.1f M parameters (%s, vocabulary %s) on %s target tokens: %s, dropout %g, "
        "batches of %s; %s, %s products.",
        learner.parameters.count / 1e6,
        shape.cell,
        f"{max(shape.source_vocab_size, shape.target_vocab_size):,}",
        f"{dataset.target_tokens:,}",
        " or ".join(f"{limit:g} {name}" for name, limit in limits.items() if limit),
        recipe.dropout,
        f"{recipe.batch_sentences} sentences" if recipe.batch_sentences else f"{recipe.batch_tokens:,} tokens",
        f"{ranks.count} ranks, each {device}" if ranks.count > 1 else device,
        learner.weight_format,
    )
