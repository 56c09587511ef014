"""The four cells side by side on Multi30k: BLEU from English to French, bits per character of French, and speed.

python experiments/cells.py MULTI30K            trains and scores eight models
python experiments/cells.py MULTI30K --speed    only times training steps: run it on a quiet machine

Either prints all that has been measured so far.
"""

import argparse
import json
import statistics
import tempfile
import time
from pathlib import Path

from common import TEST, bars, multi30k, multi30k_parser, plotting, print_table, recipe_options, trained

from seq2seq import LanguageModel, evaluate, train_lm
from seq2seq.corpora.corpus import Corpus
from seq2seq.corpora.data import Data
from seq2seq.corpora.dataset import Dataset
from seq2seq.corpora.lines import read_text
from seq2seq.hardware import choose_device
from seq2seq.kernels.cells import CELLS
from seq2seq.training.bitexts import Bitexts
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Recipe
from seq2seq.training.tasks import Translating

Results = dict[str, dict[str, float]]  # by measure, and then by cell

BLEU, BITS, SPEED, SHARE = "BLEU", "bits per character", "training, tokens/s", "of the LSTM's speed"
STYLES = {BLEU: "{:.1f}", BITS: "{:.3f}", SPEED: "{:,.0f}", SHARE: "{:.0%}"}
WARM_UP, TIMED = 2, 12  # steps


def quality(arguments: argparse.Namespace) -> Results:
    source, reference = multi30k(arguments.multi30k, TEST)
    text, valid_text = (multi30k(arguments.multi30k, part)[1] for part in ("train", "val"))
    results: Results = {BLEU: {}, BITS: {}}
    for cell in CELLS:
        folder = trained(arguments, cell, cell=cell)
        (scores,) = evaluate(source=source, reference=reference, model=folder, threads=arguments.threads)
        results[BLEU][cell] = scores.bleu
        settings = {"text": text, "valid_text": valid_text, "epochs": arguments.lm_epochs}
        folder = trained(arguments, f"{cell}-lm", train_lm, cell=cell, **settings)
        model = LanguageModel(folder, threads=arguments.threads)
        results[BITS][cell] = model.bits_per_character("".join(read_text(reference)))
    return results


def speed(arguments: argparse.Namespace) -> Results:
    """The cells take turns on the same batches, so that a change in the machine's pace falls on all of them."""
    device, options = choose_device("auto", arguments.threads).device, recipe_options(arguments)
    source, target = multi30k(arguments.multi30k, "train")
    task = Translating(Bitexts.of(Corpus(Data([source], [target]))), options)
    description = task.describe(Recipe(**options))
    sizes = len(description.codec.source), len(description.codec.target)
    with tempfile.TemporaryDirectory() as folder:
        dataset = Dataset.build(task.chunks(description, device.threads), Path(folder))
        learners = {}
        for cell in CELLS:
            recipe = Recipe(**options | {"cell": cell}).sized_for(dataset.target_tokens)
            learners[cell] = learner = Learner(recipe.architecture(*sizes), recipe, device, dataset.longest)
            learner.parameters.initialise(device, recipe.seed)
            learner.pack()
        rates: dict[str, list[float]] = {cell: [] for cell in CELLS}
        for step, batch in enumerate(dataset.batches(recipe.batch_tokens, recipe.seed, 0)[: WARM_UP + TIMED]):
            sources, targets = dataset.take(batch)
            for cell, learner in learners.items():
                began = time.perf_counter()
                learner.accumulate(sources, targets, step)
                learner.update(recipe.learning_rate / 10, step + 1)
                rates[cell].append(learner.tokens(targets) / (time.perf_counter() - began))
    medians = {cell: statistics.median(each[WARM_UP:]) for cell, each in rates.items()}
    return {SPEED: medians, SHARE: {cell: rate / medians["lstm"] for cell, rate in medians.items()}}


def main() -> None:
    parser = multi30k_parser("cells", __doc__, epochs=2)
    parser.add_argument("--lm-epochs", type=float, default=0.5, help="for the language models")
    parser.add_argument("--speed", action="store_true", help="time the cells instead of training them")
    arguments = parser.parse_args()
    measured = speed(arguments) if arguments.speed else quality(arguments)

    path = arguments.runs / "results.json"
    results = (json.loads(path.read_text()) if path.exists() else {}) | measured
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(results, indent=2))

    names = [name for name in STYLES if name in results]
    rows = ([cell, *(STYLES[name].format(results[name][cell]) for name in names)] for cell in CELLS)
    print_table(["cell", *names], rows)
    names = [name for name in names if name != SHARE]
    with plotting(arguments.plot, len(names), height=1.8) as panels:
        for axes, name in zip(panels, names, strict=True):
            bars(axes, name, results[name], STYLES[name])


if __name__ == "__main__":
    main()
