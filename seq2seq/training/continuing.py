"""The settings of a run that goes on from a checkpoint or from another model.

An option that differs from what is there is applied and logged, or refused; never ignored.
"""

import logging
from dataclasses import replace

from seq2seq.architecture import Structure
from seq2seq.errors import Seq2SeqError
from seq2seq.settings import declared, flag
from seq2seq.storage import Description
from seq2seq.training import schedule
from seq2seq.training.recipe import LIGHT_DECAY, SHAPE, Options, Recipe
from seq2seq.training.schedule import Progress

log = logging.getLogger(__name__)

FINE_TUNING = {"learning_rate": 1e-3, "weight_decay": LIGHT_DECAY}  # gentle, to keep what the model knows
_FIXED_ONCE_STARTED = (
    *("preset", *SHAPE, "seed", "batch_tokens", "batch_sentences", "mix_lengths", "optimiser"),
    *("beam", "length_penalty", "from_scratch", "kind", "text"),
)


def _shape_of(model: Description) -> Options:
    """The settings that are built into a model."""
    shape = model.architecture
    return {
        **{name: getattr(shape, name) for name in declared(Structure)},
        "hidden": shape.decoder if len(set(shape.decoder)) > 1 else shape.decoder[:1],
        "encoder_layers": len(shape.encoder) or None,
        "decoder_layers": len(shape.decoder),
        "unit": model.codec.settings.unit,
        "joint_vocab": shape.joint,
        "vocab_size": shape.source_vocab_size,
        "target_vocab_size": None if shape.joint else shape.target_vocab_size,
    }


def _is_built_in(name: str, value: object, model: Description) -> bool:
    return (name, value) in (*_shape_of(model).items(), ("hidden", model.architecture.decoder))


def _shown(value: object) -> str:
    return "not set" if value is None else ",".join(map(str, value)) if isinstance(value, tuple) else str(value)


def transfer_recipe(model: Description, defaults: Options, options: Options) -> Recipe:
    """The layers' shape is the model's. The vocabulary is new, so its size is free, as is the ensemble's."""
    free = "vocab_size", "target_vocab_size", "ensemble"
    shape = {name: value for name, value in _shape_of(model).items() if name not in free}
    unit = shape.pop("unit")
    for name, value in options.items():
        if name in shape and not _is_built_in(name, value, model):
            raise Seq2SeqError(
                f"{flag(name)} cannot be {_shown(value)} with --init-from: the model keeps its shape, in which it is "
                f"{_shown(shape[name])}"
            )
    return Recipe(**{"unit": unit, **defaults, **options, **shape})


def fine_tuning_recipe(model: Description, defaults: Options, options: Options) -> Recipe:
    """The options that made a model, such as its preset or its TOML file, also serve to fine-tune it."""
    shape, ceilings = _shape_of(model), {}
    for name, value in options.items():
        if name in shape and not _is_built_in(name, value, model):
            if not name.endswith("vocab_size") or value < (shape[name] or 0):
                raise Seq2SeqError(
                    f"{flag(name)} cannot be {_shown(value)} with --init-from: the model keeps its shape and "
                    f"vocabulary, in which it is {_shown(shape[name])}"
                )
            log.warning("%s is %s, but the model keeps its smaller vocabulary", flag(name), value)
            ceilings[name] = value
    search = {"beam": model.search.beam, "length_penalty": model.search.length_penalty}
    return Recipe(**{**FINE_TUNING, **search, **defaults, **options, **shape, **ceilings})


def resumed(before: Recipe, progress: Progress, model: Description, options: Options) -> tuple[Recipe, Progress]:
    changes = {
        name: value
        for name, value in options.items()
        if value != getattr(before, name) and not _is_built_in(name, value, model)
    }
    for name in _FIXED_ONCE_STARTED:
        if name in changes:
            raise Seq2SeqError(
                f"{flag(name)} was {_shown(getattr(before, name))} when the run began, and cannot change on resuming"
            )
    finished, shares = schedule.done(before, progress) == 1, schedule.shares_done(before, progress)
    if changes.keys() & shares:  # a limit that has been met gives way to a new one
        changes |= {name: None for name, share in shares.items() if share >= 1 and name not in options}
        if progress.extended:  # the new limit counts from the start, as the old one now does
            before, progress = (
                replace(before, epochs=schedule.epochs(before, progress)),
                replace(progress, extended=False),
            )
        before = replace(before, extension=1)
    if "patience" in changes or (finished and changes.keys() & shares):
        progress = replace(progress, stale=0, stalled_at=None)
    recipe = replace(before, **changes)
    if finished and changes and schedule.done(recipe, progress) == 1:
        raise Seq2SeqError(
            f"this run finished at step {progress.step}, so the new {flag(next(iter(changes)))} would have no effect. "
            "To go on, give a higher --epochs, --max-steps or --max-minutes"
        )
    for name, value in changes.items():
        log.warning("%s was %s, and is now %s", flag(name), _shown(getattr(before, name)), _shown(value))
    return recipe, progress
