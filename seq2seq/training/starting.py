"""Where a run starts: at random, from a parent's layers, from a model to fine-tune, or from its own checkpoint."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from seq2seq import storage
from seq2seq.errors import Seq2SeqError
from seq2seq.storage import Description, SavedModel
from seq2seq.training import continuing
from seq2seq.training.recipe import Options, Recipe
from seq2seq.training.schedule import Progress
from seq2seq.training.tasks import Task
from seq2seq.training.transfer import transferred
from seq2seq.training.workspace import Checkpoint

log = logging.getLogger(__name__)


class Parent(NamedTuple):
    model: SavedModel
    name: str  # for the record, so without the folders above it
    identity: str  # what a checkpoint knows it by


def read_parent(folder: Path | None, child: Path | None = None) -> Parent | None:
    if folder is None:
        return None
    if child and folder.resolve() == child.resolve():
        raise Seq2SeqError("fine-tune into another folder than --init-from, so that the original is kept")
    model = storage.read_model(folder)
    if storage.is_bundled(folder):  # by name, so that a run resumes after a release has replaced those weights
        return Parent(model, storage.BUNDLED.name, storage.BUNDLED.name)
    return Parent(model, folder.resolve().name, storage.checksum(model.weights))


def beginning(options: Options, parent: Parent | None, task: Task) -> tuple[Description, Checkpoint]:
    """`parent` is the one that the user named. Without it, the bundled model is the parent if it fits."""
    if parent and options.get("from_scratch"):
        raise Seq2SeqError("choose one of --from-scratch and --init-from")
    if parent and task.suits(parent.model.description):
        description, recipe, weights = _fine_tuning(options, parent, task)
    else:
        if parent:
            recipe = continuing.transfer_recipe(parent.model.description, task.defaults, options)
        else:
            recipe = Recipe(**task.defaults | options)
            parent = None if recipe.from_scratch else _bundled_if_it_fits(recipe)
        log.info("Learning the vocabulary.")
        description = task.describe(recipe)
        weights = transferred(parent.model, description, recipe.seed) if parent else {}
        if parent:
            log.info(
                "Starting from the layers of the model `%s` (%s), with a new vocabulary.%s",
                parent.name,
                parent.model.description.languages,
                " To start from random weights, use --from-scratch." if parent.name == storage.BUNDLED.name else "",
            )
    provenance = task.provenance
    if parent:
        theirs = parent.model.description.provenance
        ancestors = (theirs.parent, *theirs.ancestors) if theirs.parent else ()
        provenance = replace(provenance, parent=parent.name, ancestors=ancestors)
    recipe = replace(recipe, from_scratch=not parent)
    origin = Checkpoint(recipe, task.fingerprint, Progress(), weights, parent.identity if parent else None)
    return replace(description, search=recipe.search, provenance=provenance), origin


def _bundled_if_it_fits(recipe: Recipe) -> Parent | None:
    bundled = storage.read_description(storage.BUNDLED_FOLDER)
    shape = bundled.architecture
    fits = replace(recipe, ensemble=1).architecture(shape.source_vocab_size, shape.target_vocab_size) == shape
    if fits and recipe.unit == bundled.codec.settings.unit and recipe.init_range is None:
        return read_parent(storage.BUNDLED_FOLDER)
    log.info("Starting from random weights, since the bundled model has another shape or unit.")
    return None


def _fine_tuning(options: Options, parent: Parent, task: Task) -> tuple[Description, Recipe, dict]:
    recipe = continuing.fine_tuning_recipe(parent.model.description, task.defaults, options)
    log.info("Fine-tuning the model `%s` (%s), with its vocabulary.", parent.name, parent.model.description.languages)
    return task.adopt(parent.model.description, new_data=True), recipe, dict(parent.model.weights)


def resumption(
    options: Options, init_from: Path | None, task: Task, saved: Checkpoint, folder: Path
) -> tuple[Description, Checkpoint]:
    if saved.corpus != task.fingerprint:
        raise Seq2SeqError(
            "this is not the data that the run began with. To train its model on new data, use --init-from"
        )
    if (parent := read_parent(init_from)) and parent.identity != saved.parent:
        raise Seq2SeqError(
            f"the run in {folder} did not begin from the model now in {init_from}. "
            "Leave out --init-from to resume it, or use --overwrite to begin again"
        )
    description = storage.read_description(folder)
    if description.languages.differ_from(task.languages):
        raise Seq2SeqError(
            f"the run in {folder} translates {description.languages}, not {task.languages}, and that cannot change on "
            "resuming. To start from it for other languages, use --init-from"
        )
    if description.architecture.encoder and storage.read_config(folder)["text"]["carry_signs"] is None:
        log.warning("an earlier release began this run. It goes on with this release's text steps, so not exactly")
    recipe, progress = continuing.resumed(saved.recipe, saved.progress, description, options)
    # A finished run has chosen a length penalty, but its validations did not use it.
    return replace(description, search=recipe.search), replace(saved, recipe=recipe, progress=progress)
