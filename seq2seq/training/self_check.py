"""Whether a GPU can be trusted: it must train, score and translate as the CPU does.

`hardware.py` runs this as a program, which takes the GPU's number and prints the verdict.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from seq2seq.architecture import Architecture
from seq2seq.corpora.ragged import Ragged
from seq2seq.decoding.scorers import PairScorer, StepScorer
from seq2seq.decoding.search import BeamSearch, SearchSettings
from seq2seq.errors import Seq2SeqError
from seq2seq.hardware import PASSED
from seq2seq.kernels.devices import Device, open_device
from seq2seq.model.parameters import Parameters
from seq2seq.text.tokenizer import STAND_INS, START, UNKNOWN
from seq2seq.training.learner import Learner
from seq2seq.training.optimisers import Shampoo
from seq2seq.training.recipe import Recipe

# Wide enough, and with enough sentences, for a recurrence to need several teams of several blocks.
# One size is aligned and one is not, since products treat them differently.
SHAPE = Architecture(48, 43, width=32, encoder=(40,), decoder=(32,), heads=1)
SENTENCES, LONGEST, SEARCHED = 18, 4, 3
EXACT = 1e-9  # a grain at which the CPU does not sample its gradient
RECIPE = Recipe(
    dropout=0.1, word_dropout=0.1, batch_tokens=SENTENCES * LONGEST, optimiser="adamw", grain=EXACT, weight_decay=0.1
)
FULL_SHAPE, FULL_SENTENCES, FULL_LONGEST = Architecture(8000, 8000), 128, 36  # a real step's, which fills the GPU
RATE = 0.004
TOLERANCE = 0.05  # of a result's length: bf16 costs under a fifth of that


def _require(what: str, found: Any, wanted: Any) -> None:
    error = np.linalg.norm(np.subtract(found, wanted))
    if not error <= TOLERANCE * np.linalg.norm(wanted) + 1e-6:
        raise Seq2SeqError(f"the GPU failed its self-check: {what} differs from the CPU's")


def _train(device: Device, precision: Any, sources: Ragged, targets: Ragged) -> tuple[Learner, dict[str, object]]:
    """One step, and what can be seen of it."""
    learner = Learner(SHAPE, replace(RECIPE, precision=precision), device, LONGEST)
    parameters = learner.parameters
    parameters.initialise(device, RECIPE.seed)
    learner.pack()
    seen: dict[str, object] = {"the loss": learner.accumulate(sources, targets, 0)}
    seen |= {f"the gradient of {name}": device.read(each.gradient).copy() for name, each in parameters.named.items()}
    before, gradient = device.read(parameters.values).copy(), device.read(parameters.gradients).copy()
    learner.update(RATE, 1)
    # Weighted, because AdamW's first step takes only the sign of a gradient, however small and uncertain.
    return learner, seen | {"the update": (device.read(parameters.values) - before) * np.abs(gradient)}


def _shampoo_step(device: Device, gradient: np.ndarray) -> np.ndarray:
    """On a matrix of its own: a tiny model's first gradient has directions so faint that rounding decides them."""
    parameters = Parameters()
    matrix = parameters.add("matrix", *gradient.shape)
    parameters.allocate(device, training=True)
    optimiser = Shampoo(device, parameters, RECIPE)
    device.write(matrix.gradient, gradient)
    optimiser.step(RATE, 1)
    return device.read(matrix.value).copy()


def compare(device: Device, cpu: Device) -> None:
    """Raises an error that names the first result to differ."""
    random = np.random.Generator(np.random.PCG64(0))
    words = [random.integers(STAND_INS.stop, 40, random.integers(1, LONGEST)).tolist() for _ in range(2 * SENTENCES)]
    batch, sources = (Ragged.of(words[:SENTENCES]), Ragged.of(words[SENTENCES:])), words[:SEARCHED]
    (theirs, found), (ours, wanted) = _train(device, "16-bit", *batch), _train(cpu, "float32", *batch)
    for what in wanted:
        _require(what, found[what], wanted[what])
    gradient = random.normal(size=(48, 12)) * np.arange(1, 13)
    _require("Shampoo's step", _shampoo_step(device, gradient), _shampoo_step(cpu, gradient))

    def translate(learner: Learner) -> list:
        scorer = StepScorer(learner.device, learner.members, SEARCHED, LONGEST)
        search = BeamSearch(learner.device, scorer, SearchSettings(beam=2), SEARCHED, LONGEST, [UNKNOWN, START])
        return [best for best, *_ in search(sources, 1)]

    # Rounding may break a near tie the other way, so scores are compared and not tokens.
    translations = translate(theirs)
    forced = PairScorer(cpu, ours.members, LONGEST)(Ragged.of(sources), Ragged.of([each.ids for each in translations]))
    for translation, given, best in zip(translations, forced, translate(ours), strict=True):
        _require("a translation's score", translation.token_scores, given.token_scores)
        _require("the best translation", translation.score, best.score)


def compare_at_full_size(device: Device, cpu: Device) -> None:
    """A race between blocks shows only when there are many. So take a real step's gradient, and take it twice."""
    random = np.random.Generator(np.random.PCG64(0))
    lengths = random.integers(1, FULL_LONGEST, (2, FULL_SENTENCES))
    size = FULL_SHAPE.target_vocab_size
    batch = [Ragged.of([random.integers(STAND_INS.stop, size, each).tolist() for each in side]) for side in lengths]
    recipe = replace(RECIPE, batch_tokens=int(lengths.sum()))

    def gradients(device: Device, precision: Any, times: int) -> Iterator[np.ndarray]:
        learner = Learner(FULL_SHAPE, replace(recipe, precision=precision), device, FULL_LONGEST)
        learner.parameters.initialise(device, RECIPE.seed)
        learner.pack()
        for _ in range(times):
            learner.accumulate(batch[0], batch[1], 0)
            yield (gradient := device.read(learner.parameters.gradients).copy())
            device.write(learner.parameters.gradients, np.zeros_like(gradient))

    first, second = gradients(device, "16-bit", 2)
    _require("a full-size gradient", first, next(gradients(cpu, "float32", 1)))
    if not np.array_equal(first, second):
        raise Seq2SeqError("the GPU failed its self-check: the same step gave two different gradients")


def verdict(number: int) -> str:
    try:
        gpu, cpu = open_device("cuda", None, number), open_device("cpu")
        compare(gpu, cpu)
        compare_at_full_size(gpu, cpu)
    except Exception as error:
        return str(error) if isinstance(error, Seq2SeqError) else f"the GPU failed with {error!r}"
    return PASSED


if __name__ == "__main__":
    print(" ".join(verdict(int(sys.argv[1])).split()))
