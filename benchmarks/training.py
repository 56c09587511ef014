"""Training speed beside PyTorch: the same model, the same real batches, in turns within one run.

python benchmarks/training.py train.en.gz train.fr.gz
python benchmarks/training.py train.en.gz train.fr.gz --preset sutskever --batches 2 --rounds 1
"""

import argparse
import os
import statistics
import sys
import time
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from timing import seconds
from torch_model import TorchLearner

from seq2seq.corpora.batching import passes
from seq2seq.corpora.data import Data, read_pairs
from seq2seq.corpora.ragged import Ragged
from seq2seq.kernels.cpu.machine import processor
from seq2seq.kernels.devices import Device, open_device
from seq2seq.text.codec import Codec
from seq2seq.text.fitting import fit_codec
from seq2seq.text.pipeline import Pipeline
from seq2seq.training.learner import Learner
from seq2seq.training.optimisers import MEASURE_EVERY, REFRESH_EVERY
from seq2seq.training.presets import PRESETS, chosen_options
from seq2seq.training.recipe import Recipe

# PyTorch is quicker when the allocator keeps the memory that it frees.
KEEP_MEMORY = dict.fromkeys(["MALLOC_TRIM_THRESHOLD_", "MALLOC_MMAP_THRESHOLD_"], "4000000000")
ONLY_AVX2 = dict.fromkeys(["SEQ2SEQ_ISA", "ATEN_CPU_CAPABILITY"], "avx2")
ONLY_AVX2 |= dict.fromkeys(["ONEDNN_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS"], "AVX2")


def real_batches(codec: Codec, pairs: list, recipe: Recipe, wanted: int) -> list[tuple[Ragged, Ragged]]:
    """Batches from across the range of lengths, sorted so that PyTorch has the least padding."""
    pipeline = Pipeline(codec)
    sides = (side.tolist() for side in pipeline.encode_pairs(pipeline.mask_pair(*pair) for pair in pairs))
    encoded = sorted(zip(*sides, strict=True), key=lambda pair: (len(pair[0]), len(pair[1])))
    sources, targets = (Ragged.of(side) for side in zip(*encoded, strict=True))
    if rows := recipe.batch_sentences:
        cuts = [(at, at + rows) for at in range(0, len(encoded) - rows, rows)]
    else:
        cuts = list(passes(sources, targets, recipe.batch_tokens))
    chosen = [cuts[(2 * at + 1) * len(cuts) // (2 * wanted)] for at in range(wanted)]
    return [(sources.between(*cut), targets.between(*cut)) for cut in chosen]


def seconds_of_upkeep(learner: Learner) -> float:
    """A step's share of the work that Shampoo does only now and then, which a short benchmark would miss."""
    usual, measuring, refreshing = (
        seconds(partial(learner.update, 1e-5, 2 * REFRESH_EVERY + more)) for more in (1, MEASURE_EVERY, REFRESH_EVERY)
    )
    return max(0, (measuring - usual) / MEASURE_EVERY + (refreshing - measuring) / REFRESH_EVERY)


def peak(device: Device, weight_format: str) -> float:
    """Operations a second in our product at its best shape, which is bound by the multipliers alone."""
    program, rows, inner, columns = device.program(), 96 * 16 * device.threads, 512, 1024
    x, packed = device.tensor(rows, inner), device.packed(inner, columns, weight_format)
    device.write(x, np.ones((rows, inner)))
    weight = np.ones((columns, inner), np.float32)
    packing = device.program()
    packing.pack(weight, None, packed)
    packing.run()
    program.product(x, packed, None, program.like(x, columns))
    return 2 * rows * inner * columns / min(seconds(program.run) for _ in range(30))


def dense_operations(learner: Learner, source_tokens: int, target_tokens: int) -> int:
    """In our products. The output layer's two backward products are sparse, and not counted; nor is Shampoo."""
    total = 2 * learner.members[0].output.weight.size * target_tokens
    for name, parameter in learner.parameters.named.items():
        if len(parameter.shape) == 2 and "embedding" not in name and not name.startswith("output"):
            on_source = name.startswith("encoder") or "key_value" in name
            total += 6 * parameter.size * (source_tokens if on_source else target_tokens)
    return total


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--preset", choices=PRESETS, default="default")
    parser.add_argument("--hidden", type=int)
    parser.add_argument("--vocab-size", type=int, help="of the model; the text may use fewer")
    parser.add_argument("--join", type=int, default=1, help="make each pair of this many, for longer sentences")
    parser.add_argument("--threads", type=int)
    parser.add_argument("--batches", type=int, default=8)
    parser.add_argument("--rounds", type=int, default=4)
    parser.add_argument("--avx2", action="store_true", help="hold both sides to those instructions")
    options = parser.parse_args()
    variables = KEEP_MEMORY | (ONLY_AVX2 if options.avx2 else {})
    if not variables.items() <= os.environ.items():  # they are read only at the start
        os.execve(sys.executable, [sys.executable, *sys.argv], os.environ | variables)

    device = open_device("cpu", options.threads)
    torch.set_num_threads(device.threads)
    chosen = chosen_options(options.preset, None, {"hidden": options.hidden, "vocab_size": options.vocab_size})
    recipe = Recipe(**{"vocab_size": 8000, "batch_tokens": 2048, "dropout": 0.2, **chosen})
    pairs = list(islice(read_pairs(Data([options.source], [options.target])), 30_000))
    codec = fit_codec(pairs, vocab_size=min(recipe.vocab_size, 32_000), unit=recipe.unit, joint=recipe.joint_vocab)
    # The model has all the rows that were asked for. Both sides spare the output layer those that only sources use.
    unused = len(codec.source) - len(codec.target) if recipe.joint_vocab else 0
    shape = recipe.architecture(recipe.vocab_size, recipe.target_vocab_size or recipe.vocab_size - unused)
    groups = (pairs[at : at + options.join] for at in range(0, len(pairs), options.join))
    pairs = [tuple(map(" ".join, zip(*group, strict=True))) for group in groups]
    batches = real_batches(codec, pairs, recipe, options.batches)
    tokens = [sum(len(text.ids) + len(text.lengths) for text in side) for side in zip(*batches, strict=True)]

    ours = Learner(shape, recipe, device, 1 + max(int(text.lengths.max()) for batch in batches for text in batch))
    ours.parameters.initialise(device, recipe.seed, recipe.init_range)
    ours.pack()

    def our_step(at: int) -> None:
        ours.accumulate(*batches[at], at)
        assert ours.update(1e-5, 2 * REFRESH_EVERY + 1)

    ours.accumulate(*batches[0], 0)
    ours.update(1e-5, 1)
    upkeep = seconds_of_upkeep(ours) * len(batches)
    padded = [TorchLearner.padded(*batch) for batch in batches]
    steps = {f"seq2seq {ours.weight_format}": our_step}
    has_bf16 = {"avx512bf16", "bf16"} & processor()[1] and not options.avx2  # without, it is emulated
    for bf16 in [False, True] if has_bf16 else [False]:
        peer = TorchLearner(shape, recipe, bf16)
        steps[f"PyTorch {'bf16' if bf16 else 'float32'}"] = lambda at, peer=peer: peer.step(*padded[at])

    times: dict[str, list[float]] = {name: [] for name in steps}
    for _ in range(1 + options.rounds):  # the first round warms up
        for name, step in steps.items():
            times[name].append(sum(seconds(partial(step, at)) for at in range(len(batches))))
            time.sleep(0.3)  # lets the other's threads stop spinning
    means = {name: statistics.mean(taken[1:]) + upkeep * (steps[name] is our_step) for name, taken in times.items()}
    rates = {name: tokens[1] / mean for name, mean in means.items()}

    padding = 1 - sum(tokens) / sum(source.numel() + target[:, 1:].numel() for source, target, _ in padded)
    print(
        f"{device}; {ours.parameters.count / 1e6:.1f} M parameters, {shape.target_vocab_size:,} outputs; "
        f"{tokens[1] / sum(len(targets.lengths) for _, targets in batches):.0f} tokens a sentence; "
        f"PyTorch {torch.__version__}, {padding:.0%} padding"
    )
    for name, rate in rates.items():
        print(f"{name:<18}{rate:>9,.0f} target tokens/s")
    our_rate, *peers = rates.values()
    done, most = dense_operations(ours, *tokens) * our_rate / tokens[1], peak(device, ours.weight_format)
    print(f"{our_rate / max(peers):.2f} times PyTorch's best; {done / most:.0%} of the peak of {most / 1e9:.0f} Gop/s")


if __name__ == "__main__":
    main()
