"""Rebuilds the bundled model: its data, then its weights. From the root of a clone:

python -m tools.bundled CORPORA                  every stage in turn
python -m tools.bundled CORPORA mix train        only these

gather    fetch packages with pip, npm and apt-get; collect English and prompts
distil    write more English, and translate it all (this wants a GPU)
mix       tidy and check every pair, and leave out the test sentences
train     run `seq2seq train`, which gets any option that is not listed here
install   store the model in seq2seq/bundled

Each stage leaves its results in --work. README.md, beside this file, has the sources and their terms.
"""

import argparse
import subprocess
import sys
from pathlib import Path

from seq2seq import storage
from tools.bundled import english, mixing, store

PARTS = 16
PASSAGES = 16_384  # in each part
REPEATS = {"tatoeba": 3, "software": 4, "cldr": 3}  # in an epoch; the other sets come once
RECIPE = Path(__file__).with_name("recipe.toml")


def gather(options: argparse.Namespace) -> None:
    sentences, prompts = english.gather(options.work / "downloads", prompt_count=20 * PASSAGES)
    store.write_lines(options.work / "english.bz2", sentences)
    store.write_lines(options.work / "prompts.bz2", prompts)


def distil(options: argparse.Namespace) -> None:
    from tools.bundled.distil import Teacher, Writer, distil_part  # PyTorch is for this stage alone

    writer, teacher = Writer(options.writer), Teacher(options.teacher)
    finished = {int(stem.name) for stem in store.stems(options.work / "distilled")}
    for part in range(PARTS):
        if part not in finished:
            distil_part(options.work, writer, teacher, part, PARTS, options.passages)


def mix(options: argparse.Namespace) -> None:
    mixing.mix(options.corpora, options.work)


def train(options: argparse.Namespace) -> None:
    command = [sys.executable, "cli.py", "train", "--model", options.work / "model", "--config", RECIPE]
    command += ["--from-scratch", "--source-lang", "en", "--target-lang", "fr", "--trust-alignment"]
    for stem in store.stems(options.work / "training"):
        source, target = store.sides(stem)
        command += ["--source", source, "--target", target] * REPEATS.get(stem.name, 1)
    for source, target in map(store.sides, store.stems(options.work / "validation")):
        command += ["--valid-source", source, "--valid-target", target]
    if status := subprocess.run([*command, *options.more]).returncode:
        sys.exit(status)


def install(options: argparse.Namespace) -> None:
    """Make the trained model the bundled one."""
    storage.install_bundled(storage.read_model(options.work / "model"))


STAGES = {stage.__name__: stage for stage in (gather, distil, mix, train, install)}


def main() -> None:
    parser = argparse.ArgumentParser(
        "python -m tools.bundled", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("corpora", type=Path, metavar="CORPORA")
    parser.add_argument("stages", nargs="*", default=list(STAGES), metavar="STAGE")
    parser.add_argument("--work", type=Path, default=Path("runs/bundled"), help="default: %(default)s")
    parser.add_argument("--writer", default="distilbert/distilgpt2", help="default: %(default)s")
    parser.add_argument("--teacher", default="google-t5/t5-small", help="default: %(default)s")
    parser.add_argument("--passages", type=int, default=PASSAGES, help=f"to write in each of {PARTS} parts")
    options, more = parser.parse_known_args()
    options.more = more
    if unknown := set(options.stages) - STAGES.keys():
        parser.error(f"no stage is called {unknown.pop()}")
    for name in options.stages:
        STAGES[name](options)


if __name__ == "__main__":
    main()
