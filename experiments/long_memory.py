"""How far back can each cell remember? A model reads one of two keys and then 10 to 1,000 symbols of noise, and must
name the key. Also measured: how much of the gradient reaches back over that distance.

python experiments/long_memory.py
"""

import argparse
import json
import math
import statistics
from typing import Any

import numpy as np
from common import log, parser, plotting, print_table

from seq2seq.corpora.ragged import Ragged
from seq2seq.files import replacing
from seq2seq.kernels.cells import CELLS
from seq2seq.kernels.devices import Device, open_device
from seq2seq.model.inputs import SourceInput, TargetInput
from seq2seq.model.network import Context
from seq2seq.model.tape import Tape
from seq2seq.text.tokenizer import END
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Recipe

KEYS, NOISE = range(END + 1, END + 3), range(END + 3, END + 11)
WIDTH, BATCH, RATE = 16, 16, 0.02
TESTED, CHECK_EVERY, SOLVED = 256, 20, 0.99  # sequences; steps; the share of right answers
USUAL, HELD, CURRICULUM = "usual start", "gates set to hold", "curriculum"
# The sign of each gate's bias in a cell that holds on to its state: let nothing in, and forget nothing.
HOLDING = {"lstm": (-1, 1, 0, 0), "peephole": (-1, 1, 0, 0), "gru": (0, 1, 0)}


def examples(random: np.random.Generator, count: int, gap: int) -> tuple[Ragged, Ragged]:
    sources = random.integers(NOISE.start, NOISE.stop, (count, 1 + gap), np.int32)
    sources[:, 0] = keys = random.integers(KEYS.start, KEYS.stop, count, np.int32)
    rows = np.arange(count + 1, dtype=np.int32)
    return Ragged(sources.ravel(), rows * (1 + gap)), Ragged(keys, rows)


def new_learner(device: Device, cell: str, gap: int, seed: int, hold: bool) -> Learner:
    """One plain layer on each side, so the key has no way through but the encoder's state."""
    plain = {"attention": False, "bidirectional": False, "reverse_source": False, "residual": False, "tied": False}
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "batch_sentences": BATCH, "pass_tokens": BATCH * (gap + 2)}
    exact = {"precision": "float32", "grain": 1e-9, "weight_decay": 0, "label_smoothing": 0}
    recipe = Recipe(cell=cell, hidden=(WIDTH,), optimiser="adamw", **plain, **sizes, **exact)
    learner = Learner(recipe.architecture(NOISE.stop, NOISE.stop), recipe, device, gap + 2)
    learner.parameters.initialise(device, seed)
    if hold:  # a gate with the bias ln(gap) leaks 1 / gap of the state at each step
        biases = math.log(gap) * np.repeat(HOLDING[cell], WIDTH)
        device.write(learner.members[0].encoder[0].recurrent.input.bias.value, biases)
    learner.pack()
    return learner


def accuracy_and_gradient(learner: Learner, batch: tuple[Ragged, Ragged]) -> tuple[float, np.ndarray]:
    """The share of keys named, and the mean norm of the loss's gradient at each input, from the last to the first."""
    device, model = learner.device, learner.members[0]
    count, length = len(batch[0].lengths), int(batch[0].lengths[0]) + 1
    source = SourceInput(device, model.architecture, count * length, count, length)
    target = TargetInput(device, model.architecture, 2 * count, count, 2)
    tape, share = Tape(device.program(), training=True), device.zeros(1)
    inputs = model.source_embedding(tape, source.text)
    _, state = model.encoder[0](tape, inputs, source.text)
    x, _ = model.decode(tape, target.text, Context(source.text, [], [state]))
    logits = model.output.logits(tape, x)
    model.output.loss(tape, x, target.text, target.labels, 0, 0, share, grain=1e-9)
    tape.backward()

    source.fill(batch[0])
    target.fill(batch[1])
    device.write(share, [1])
    tape.program.run()
    learner.parameters.gradients[:] = 0  # this was no step of training
    answers = device.read(logits)[::2].argmax(axis=1)
    gradient = device.read(inputs.needed_gradient).astype(np.float64).reshape(count, length, -1)
    return float(np.mean(answers == batch[1].ids)), np.linalg.norm(gradient, axis=2).mean(axis=0)[::-1]


def steps_to_solve(learner: Learner, gap: int, seed: int, most: int) -> int | None:
    """Every batch is new, so a model cannot learn its examples by heart."""
    random, losses = np.random.default_rng([seed, gap]), 0.0
    for step in range(1, most + 1):
        losses += learner.accumulate(*examples(random, BATCH, gap), step)
        learner.update(RATE, step)
        if step % CHECK_EVERY == 0:
            promising, losses = losses / (CHECK_EVERY * BATCH) < math.log(len(KEYS)) / 2, 0.0
            if promising:  # the training loss is half that of guessing
                accuracy, _ = accuracy_and_gradient(learner, examples(random, TESTED, gap))
                if accuracy >= SOLVED:
                    return step
    return None


def climb(device: Device, cell: str, way: str, seed: int, gaps: list[int], most: int) -> list[int]:
    """The steps that each gap took, up to the first that was not solved."""
    taken, weights = [], None
    for gap in gaps:
        learner = new_learner(device, cell, gap, seed, hold=way == HELD)
        if way == CURRICULUM and weights:
            learner.parameters.load(device, weights)
            learner.pack()
        if (steps := steps_to_solve(learner, gap, seed, most)) is None:
            break
        taken.append(steps)
        weights = learner.parameters.read(device)
    log.info("%s, %s, seed %d: %s", cell, way, seed, dict(zip(gaps, taken, strict=False)))
    return taken


def kept_climb(arguments: argparse.Namespace, device: Device, cell: str, way: str, seed: int) -> list[int]:
    name = "-".join(map(str, [cell, *way.split(), seed, arguments.steps, *arguments.gaps]))
    path = arguments.runs / f"{name}.json"
    if not path.exists():
        taken = climb(device, cell, way, seed, arguments.gaps, arguments.steps)
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as draft:
            draft.write_text(json.dumps(taken))
    return json.loads(path.read_text())


def summary(climbs: list[list[int]], at: int) -> str:
    steps = [taken[at] for taken in climbs if at < len(taken)]
    return f"{len(steps)} ({statistics.median(steps):.0f})" if steps else "0"


def plot_gradients(axes: Any, device: Device, gap: int, way: str) -> list[list[str]]:
    """Before any training. Returns rows for the table."""
    rows = []
    for cell in HOLDING if way == HELD else CELLS:
        learner = new_learner(device, cell, gap, 1, hold=way == HELD)
        _, norms = accuracy_and_gradient(learner, examples(np.random.default_rng(1), TESTED, gap))
        relative = norms[1:] / norms[1]  # the input at 0 is END
        distances = np.unique(np.geomspace(1, gap, 50).round().astype(int))
        axes.loglog(distances, relative[distances - 1], "--" if cell == "peephole" else "-", label=cell)
        rows.append([f"{cell}, {way}", *(f"{relative[at - 1]:.1g}" for at in (10, 100, 1000) if at <= gap)])
    axes.set(title=way, xlabel="steps back", ylabel="gradient's norm, relative", ylim=(1e-12, 100))
    axes.legend(frameon=False, loc="lower left")
    return rows


def main() -> None:
    options = parser("long_memory", __doc__)
    options.add_argument("--gaps", type=int, nargs="+", default=[10, 20, 50, 100, 200, 500, 1000])
    options.add_argument("--steps", type=int, default=1500, help="the most for each gap")
    options.add_argument("--seeds", type=int, default=3)
    arguments = options.parse_args()
    device, gaps = open_device("cpu", arguments.threads), arguments.gaps

    rows = []
    for way in USUAL, HELD, CURRICULUM:
        for cell in HOLDING if way == HELD else CELLS:
            climbs = [kept_climb(arguments, device, cell, way, seed + 1) for seed in range(arguments.seeds)]
            rows.append([f"{cell}, {way}", *(summary(climbs, at) for at in range(len(gaps)))])
    print_table([f"seeds of {arguments.seeds} that solve it (steps)", *(f"{gap:,}" for gap in gaps)], rows)

    with plotting(arguments.plot, panels=2) as (left, right):
        rows = plot_gradients(left, device, max(gaps), USUAL) + plot_gradients(right, device, max(gaps), HELD)
    print_table(["relative gradient", *(f"{at:,} steps back" for at in (10, 100, 1000) if at <= max(gaps))], rows)


if __name__ == "__main__":
    main()
