"""Translation speed beside CTranslate2, from text in to text out.

python benchmarks/translating.py runs/en-fr test.en
python benchmarks/translating.py runs/en-fr train.en --device cuda --lines 10000
python benchmarks/translating.py runs/en-fr test.en --memory 1000000

We are timed as the real command, through pipes, once it has answered a first line. CTranslate2 is timed within
this process, at the best of several layouts, writing our mean number of tokens.
"""

import argparse
import statistics
import tempfile
import time
from functools import partial
from itertools import cycle, islice, product
from pathlib import Path
from typing import NamedTuple

import ctranslate2
from ctranslate2_model import write_transformer
from interfaces import Translate, pipe
from sentencepiece import SentencePieceProcessor
from timing import seconds

from seq2seq import Translator
from seq2seq.corpora.lines import read_lines
from seq2seq.storage import read_description

GPU_PRECISIONS = "float16", "int8_float16"
MOST_SINGLY = 200  # lines that are sent one at a time


class Layout(NamedTuple):
    precision: str
    translators: int
    threads: int
    batch: int  # sentences


def layouts(device: str, cores: int, beam: int, singly: bool) -> list[Layout]:
    if device == "cuda":
        translators, batches = ([1], [1]) if singly else ([1, 4], [1280 // beam, 5120 // beam])
        return [Layout(*each) for each in product(GPU_PRECISIONS, translators, [1], batches)]
    if singly:
        return [Layout("int8", 1, threads, 1) for threads in (1, cores)]
    sizes = [rows // beam for rows in (40, 80, 160, 320)]
    return [*(Layout("int8", cores, 1, size) for size in sizes), Layout("int8", 1, cores, sizes[2])]


def peer(folder: str, device: str, pieces: SentencePieceProcessor, beam: int, length: int, layout: Layout) -> Translate:
    precision, translators, threads, batch = layout
    model = ctranslate2.Translator(
        folder, device, compute_type=precision, inter_threads=translators, intra_threads=threads
    )
    forced = {"min_decoding_length": length, "max_decoding_length": length}

    def translate(lines: list[str]) -> object:
        found = model.translate_batch(
            pieces.encode(lines, out_type=str, num_threads=1), beam_size=beam, max_batch_size=batch, **forced
        )
        return [pieces.decode(each.hypotheses[0]) for each in found]

    return translate


def distinct_lines(path: Path, count: int) -> list[str]:
    """We search a repeated line only once, and the peer every time."""
    return list(dict.fromkeys(read_lines(path)))[:count]


def rate(translate: Translate, lines: list[str], singly: bool) -> float:
    translate(lines[:1])
    chunks = [[line] for line in lines] if singly else [lines]
    return len(lines) / sum(seconds(partial(translate, chunk)) for chunk in chunks)


def first_line_seconds(model: Path, device: str, line: str) -> float:
    began = time.perf_counter()
    with pipe("--model", model, "--device", device) as (translate, _):
        translate([line])
        return time.perf_counter() - began


def show_memory(model: Path, device: str, lines: list[str], count: int) -> None:
    with pipe("--model", model, "--device", device, "--beam", 1) as (translate, pid):
        for tenth in range(1, 11):
            translate(list(islice(cycle(lines), count // 10)))
            status = dict(line.split(":") for line in Path(f"/proc/{pid}/status").read_text().splitlines())
            print(f"{tenth * count // 10:>9,} lines: peak {int(status['VmHWM'].split()[0]) / 1000:.0f} MB", flush=True)


def compare_translating(model: Path, device: str, lines: list[str], rounds: int) -> None:
    ours, description = Translator(model, device=device), read_description(model)
    pieces = SentencePieceProcessor(model_proto=description.codec.source.model)
    print(f"{ours.device}, {ours.precision}; CTranslate2 {ctranslate2.__version__}\n")
    print("| sentences/s | seq2seq | CTranslate2 | ratio | tokens | its precision, translators, threads, batch |")
    print("|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        write_transformer(description.architecture, pieces.id_to_piece(list(range(len(pieces)))), Path(folder))
        for singly, beam in (False, 5), (False, 1), (True, 5), (True, 1):
            text = lines[: min(len(lines) // 10, MOST_SINGLY)] if singly else lines
            length = round(statistics.mean(len(found[0].tokens) for found in ours.nbest(text, 1, beam)))
            make, tried = partial(peer, folder, device, pieces, beam, length), text[: len(text) // 3]
            best = max(layouts(device, ours.device.threads, beam, singly), key=lambda it: rate(make(it), tried, singly))
            with pipe("--model", model, "--device", device, "--beam", beam) as (translate, _):
                sides = translate, make(best)
                rates = [[rate(each, text, singly) for each in sides] for _ in range(rounds)]
            our_rate, their_rate = map(statistics.median, zip(*rates, strict=True))
            name = f"{'one line at a time, ' * singly}{f'beam {beam}' if beam > 1 else 'greedy'}"
            figures = f"{our_rate:,.0f} | {their_rate:,.0f} | {our_rate / their_rate:.2f}"
            print(f"| {name} | {figures} | {length} | {', '.join(map(str, best))} |", flush=True)
    start = statistics.median(first_line_seconds(model, device, lines[0]) for _ in range(5))
    print(f"\nfrom start to the first line: {start:.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument("source", type=Path)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--lines", type=int, default=2000, help="the first so many that differ")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument(
        "--memory", type=int, metavar="LINES", help="show peak memory over this many lines instead (Linux)"
    )
    options = parser.parse_args()
    lines = distinct_lines(options.source, options.lines)
    if options.memory:
        show_memory(options.model, options.device, lines, options.memory)
    else:
        compare_translating(options.model, options.device, lines, options.rounds)


if __name__ == "__main__":
    main()
