"""The GPU's speed: a whole run, its model's translation beside CTranslate2, and training beside PyTorch.

python benchmarks/gpu.py FOLDER       the folder has Multi30k's train, val and test_2016_flickr, .en.gz and .fr.gz
python benchmarks/gpu.py FOLDER --cpu-too

Our step is timed as training takes it, from ragged ids on the host. PyTorch's batches are padded beforehand, and it
gets a graph for each one. Both score the whole vocabulary and take AdamW's step; our default optimiser is timed too.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import torch
from interfaces import run
from timing import seconds
from torch_model import TorchLearner
from training import real_batches
from translating import compare_translating, distinct_lines

from seq2seq.corpora.data import Data, read_pairs
from seq2seq.corpora.ragged import Ragged
from seq2seq.hardware import choose_device
from seq2seq.kernels.devices import Device
from seq2seq.text.fitting import fit_codec
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Recipe

VOCABULARY = 8000
STEPS, ROUNDS = 64, 3  # steps are timed after as many again, by when the default optimiser has its usual rhythm
LINES = 10_000  # that are translated
Batch = tuple[Ragged, Ragged]


def even_batch(rows: int, steps: int) -> Batch:
    ids = np.random.default_rng(0).integers(300, VOCABULARY, (2, rows, steps - 1))  # END is a step too
    return Ragged.of(ids[0].tolist()), Ragged.of(ids[1].tolist())


def our_steps(device: Device, recipe: Recipe, batches: list[Batch]) -> list[Callable[[], None]]:
    longest = 1 + max(int(text.lengths.max()) for batch in batches for text in batch)
    learner, taken = Learner(recipe.architecture(VOCABULARY, VOCABULARY), recipe, device, longest), 0
    learner.parameters.initialise(device, recipe.seed)
    learner.pack()

    def step(batch: Batch) -> None:
        nonlocal taken
        taken += 1
        learner.accumulate(*batch, taken)
        assert learner.update(1e-5, taken)

    return [partial(step, batch) for batch in batches]


def rate(steps: list[Callable[[], None]], batches: list[Batch]) -> float:
    """Target tokens a second."""

    def one_round() -> None:
        for at in range(STEPS):
            steps[at % len(steps)]()
        torch.cuda.synchronize()  # the whole GPU, so our stream too

    times = [seconds(one_round) for _ in range(1 + ROUNDS)][1:]
    tokens = statistics.mean(len(target.ids) + len(target.lengths) for _, target in batches)
    return STEPS * tokens / statistics.median(times)


def compare_training(device: Device, folder: Path) -> None:
    pairs = list(read_pairs(Data([folder / "train.en.gz"], [folder / "train.fr.gz"])))
    real = real_batches(fit_codec(pairs, vocab_size=VOCABULARY), pairs, Recipe(batch_tokens=2048), 8)
    print("| target tokens/s | seq2seq | PyTorch graph | ratio | PyTorch eager | seq2seq, default optimiser |")
    print("|---" * 6 + "|")
    for name, width, tokens, batches in [
        ("default model, real batches", 256, 2048, real),
        ("128 rows × 16 steps", 256, 2048, [even_batch(128, 16)]),
        ("256 rows × 32 steps", 256, 8192, [even_batch(256, 32)]),
        ("width 1,024, 128 × 16", 1024, 2048, [even_batch(128, 16)]),
    ]:
        recipe = partial(Recipe, hidden=(width,), dropout=0.2, batch_tokens=tokens, pass_tokens=tokens)
        ours, default = (
            rate(our_steps(device, each, batches), batches) for each in (recipe(optimiser="adamw"), recipe())
        )
        peer = TorchLearner(recipe().architecture(VOCABULARY, VOCABULARY), recipe(optimiser="adamw"), True, "cuda")
        padded = [peer.padded(*batch) for batch in batches]
        eager = rate([partial(peer.step, *batch) for batch in padded], batches)
        graph = rate([peer.captured(*batch) for batch in padded], batches)
        print(
            f"| {name} | {ours:,.0f} | {graph:,.0f} | {ours / graph:.2f} | {eager:,.0f} | {default:,.0f} |", flush=True
        )


def whole_run(device: str, folder: Path, model: Path) -> None:
    def files(name: str, *options: str) -> list[object]:
        return [
            each
            for option, side in zip(options, ("en", "fr"), strict=True)
            for each in (option, folder / f"{name}.{side}.gz")
        ]

    data = *files("train", "--source", "--target"), *files("val", "--valid-source", "--valid-target")
    train = partial(run, "train", *data, "--model", model, "--device", device, "--overwrite", "--quiet")
    train("--max-steps", 1)  # so that every kernel is in the cache
    taken = seconds(partial(train, "--epochs", 8))
    test = files("test_2016_flickr", "--source", "--reference")
    bleu = json.loads(run("evaluate", *test, "--model", model, "--device", device, "--json"))["bleu"]
    print(f"8 epochs on {device}: the whole command takes {taken:.1f} s, and scores {bleu:.1f} BLEU", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cpu-too", action="store_true", help="repeat the whole run on the CPU, to compare BLEU")
    options = parser.parse_args()
    device = choose_device("cuda").device
    print(f"{device}; PyTorch {torch.__version__}\n", flush=True)
    with tempfile.TemporaryDirectory() as scratch:
        whole_run("cuda", options.folder, model := Path(scratch, "model"))
        compare_translating(model, "cuda", distinct_lines(options.folder / "train.en.gz", LINES), ROUNDS)
        if options.cpu_too:
            whole_run("cpu", options.folder, model)
    print()
    compare_training(device, options.folder)


if __name__ == "__main__":
    main()
