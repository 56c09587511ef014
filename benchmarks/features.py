"""Every feature through each of its interfaces, at a small size, the usual size and ten times that.

python benchmarks/features.py bundled newstest2014.en newstest2014.fr
python benchmarks/features.py runs/en-fr test.en test.fr --only glossary score

The files are repeated or cut to each size. A command is timed from start to exit; the pipe, the server and Python's
objects once they have answered. A rate that falls at the larger size, or trails Python's, shows where to look.
"""

import argparse
import json
import logging
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, Request, build_opener

import polib
from interfaces import pipe, run, server
from reading import FORMATS, save
from timing import seconds

from seq2seq import LanguageModel, Translator, evaluate, train, train_lm
from seq2seq.corpora.corpus import Corpus
from seq2seq.corpora.lines import read_lines
from seq2seq.decoding.moses import nbest_line

TERMS = 5000  # in the glossary
TEXTS_A_REQUEST, CLIENTS = 50, 4

Work = Callable[[], object]
Interfaces = Iterator[tuple[str, Callable[[int], Work]]]  # each one's name, and what prepares its work for a size


class Bench:
    def __init__(self, model: str, source: Path, target: Path, folder: Path) -> None:
        self.model, self.folder = model, folder
        self._sides = [list(read_lines(source)), list(read_lines(target))]

    def lines(self, size: int, side: int = 0) -> list[str]:
        return list(islice(cycle(self._sides[side]), size))

    def pairs(self, size: int) -> list[tuple[str, str]]:
        return list(zip(self.lines(size), self.lines(size, 1), strict=True))

    def file(self, name: str, lines: list[str]) -> Path:
        (self.folder / name).write_text("".join(line + "\n" for line in lines), encoding="utf-8")
        return self.folder / name

    def files(self, size: int, second: str = "--target") -> list[object]:
        return ["--source", self.file("source", self.lines(size)), second, self.file("target", self.lines(size, 1))]


def post(port: int, lines: list[str], alternatives: int) -> None:
    def ask(start: int) -> None:
        fields = {"q": lines[start : start + TEXTS_A_REQUEST], "source": "auto", "alternatives": alternatives}
        body = json.dumps(fields | {"target": target}).encode()
        with opener.open(Request(f"{address}/translate", body, {"Content-Type": "application/json"})) as answer:
            assert len(json.load(answer)["translatedText"]) == len(fields["q"])

    opener, address = build_opener(ProxyHandler({})), f"http://127.0.0.1:{port}"
    with opener.open(f"{address}/languages") as answer:
        target = json.load(answer)[-1]["code"]
    with ThreadPoolExecutor(CLIENTS) as clients:
        list(clients.map(ask, range(0, len(lines), TEXTS_A_REQUEST)))


def translating(bench: Bench, beam: int = 5, members: int = 1, nbest: int = 1, glossary: bool = False) -> Interfaces:
    shared, terms = [*["--model", bench.model] * members, "--beam", beam], None
    if glossary:  # the text's own rarer words, so that most sentences have a term
        words = Counter(word for line in bench.lines(10_000) for word in line.split() if word.isalpha())
        terms = bench.file("terms.tsv", [f"{word}\t{word[::-1]}" for word, _ in words.most_common()[-TERMS:]])
        shared += ["--glossary", terms]
    options = [*shared, *["--nbest", nbest, "--format", "jsonl"] * (nbest > 1)]
    translator = Translator([bench.model] * members, glossary=terms)
    translate = partial(translator.nbest, n=nbest) if nbest > 1 else translator.translate
    yield "Python", lambda size: partial(translate, bench.lines(size), beam=beam)
    yield "command", lambda size: partial(run, "translate", *options, "--input", bench.file("in", bench.lines(size)))
    with pipe(*options) as (through_pipe, _):
        yield "pipe", lambda size: partial(through_pipe, bench.lines(size))
    with server(*shared) as (port, _):
        yield "HTTP", lambda size: partial(post, port, bench.lines(size), nbest - 1)


def localising(bench: Bench) -> Interfaces:
    def prepare(size: int) -> Work:
        catalogue, path = polib.POFile(), bench.folder / "messages.pot"
        catalogue.extend(polib.POEntry(msgid=line, msgctxt=str(at)) for at, line in enumerate(bench.lines(size)))
        catalogue.save(str(path))
        return partial(run, "translate", "--model", bench.model, "--input", path)

    yield "command", prepare


def scoring(bench: Bench) -> Interfaces:
    translator = Translator(bench.model)
    yield "Python", lambda size: partial(translator.score, bench.lines(size), bench.lines(size, 1))
    yield "command", lambda size: partial(run, "score", "--model", bench.model, *bench.files(size))


def rescoring(bench: Bench) -> Interfaces:
    def prepare(size: int) -> Work:
        nbest = bench.file("nbest", [nbest_line(at, line, "", 0) for at, line in enumerate(bench.lines(size, 1))])
        return partial(run, "rescore", "--model", bench.model, *bench.files(size)[:2], "--nbest", nbest)

    yield "command", prepare


def evaluating(bench: Bench) -> Interfaces:
    def prepare(size: int) -> Work:
        _, hypotheses, *reference = bench.files(size, "--reference")
        return partial(run, "evaluate", "--hypotheses", hypotheses, *reference)

    yield "Python", lambda size: partial(evaluate, hypotheses=bench.lines(size), reference=bench.lines(size, 1))
    yield "command", prepare


def training(bench: Bench, back_translating: bool = False) -> Interfaces:
    """One epoch, with all that comes before and after it. Back-translation takes as many lines again as pairs."""
    model = bench.folder / "trained"

    def text(size: int) -> list[Path]:
        return [bench.file("text", bench.lines(2 * size, 1)[size:])] if back_translating else []

    def in_python(size: int) -> Work:
        return partial(train, model=model, pairs=bench.pairs(size), target_text=text(size), epochs=1, overwrite=True)

    def as_command(size: int) -> Work:
        files = [*bench.files(size), *(f"--target-text={path}" for path in text(size))]
        return partial(run, "train", "--model", model, "--epochs", 1, "--overwrite", *files)

    yield "Python", in_python
    yield "command", as_command


def language_modelling(bench: Bench) -> Interfaces:
    def prepare(size: int) -> Work:
        text = bench.file("text", bench.lines(size))
        return partial(run, "train-lm", "--model", bench.folder / "lm", "--text", text, "--epochs=1", "--overwrite")

    yield "command", prepare


def generating(bench: Bench) -> Interfaces:
    model = train_lm(model=bench.folder / "lm", text=bench.file("text", bench.lines(200)), max_steps=5, overwrite=True)
    writer = LanguageModel(model)
    yield "Python", lambda size: partial(writer.generate, length=size, temperature=1)
    yield "command", lambda size: partial(run, "generate", "--model", model, "--length", size, "--temperature", 1)


def reading(bench: Bench, kind: str) -> Interfaces:
    def as_command(size: int) -> Work:
        data = save(iter(bench.pairs(size)), kind, bench.folder, 1)
        files = ["--corpus", *data.corpus] if data.corpus else ["--source", *data.source, "--target", *data.target]
        return partial(run, "corpus", *files)

    yield "Python", lambda size: partial(Corpus, save(iter(bench.pairs(size)), kind, bench.folder, 1))
    yield "command", as_command


class Feature(NamedTuple):
    interfaces: Callable[[Bench], Interfaces]
    unit: str = "lines"
    small: int = 1
    usual: int = 200


FEATURES = {
    "translate": Feature(translating),
    "greedy": Feature(partial(translating, beam=1)),
    "n-best": Feature(partial(translating, nbest=5), usual=100),
    "ensemble": Feature(partial(translating, members=2), usual=100),
    "glossary": Feature(partial(translating, glossary=True)),
    "localise": Feature(localising, "messages"),
    "score": Feature(scoring, "pairs"),
    "rescore": Feature(rescoring, "pairs"),
    "evaluate": Feature(evaluating, usual=1000),
    "train": Feature(training, "pairs", 20, 300),
    "back-translate": Feature(partial(training, back_translating=True), "pairs", 20, 100),
    "train-lm": Feature(language_modelling, "lines", 20, 200),
    "generate": Feature(generating, "characters", usual=1000),
    **{f"read-{kind}": Feature(partial(reading, kind=kind), "pairs", 20, 10_000) for kind in FORMATS},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--only", nargs="+", choices=FEATURES, default=FEATURES, metavar="FEATURE")
    options = parser.parse_args()
    logging.disable()
    print("| feature | interface | sizes | small, ms | usual, a second | ten times, a second |")
    print("|---|---|---|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options.model, options.source, options.target, Path(folder))
        for name in options.only:
            interfaces, unit, small, usual = FEATURES[name]
            for interface, prepare in interfaces(bench):
                prepare(small)()  # warms up
                wait, once, tenfold = (seconds(prepare(size)) for size in (small, usual, 10 * usual))
                figures = f"{1000 * wait:,.0f} | {usual / once:,.0f} | {10 * usual / tenfold:,.0f}"
                print(f"| {name} | {interface} | {small}, {usual:,} {unit} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
