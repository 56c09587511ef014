"""How fast corpora are read: the given line-aligned pair of files, saved again in each format.

python benchmarks/reading.py train.en.xz train.fr.xz
python benchmarks/reading.py train.en.xz train.fr.xz --formats lines --repeat 64
"""

import argparse
import csv
import json
import multiprocessing
import resource
import tempfile
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from xml.sax.saxutils import escape

import openpyxl

from seq2seq.corpora.corpus import Corpus
from seq2seq.corpora.data import Data, read_pairs
from seq2seq.corpora.formats.po_syntax import quoted

FORMATS = ("lines", "tsv", "csv", "jsonl", "tmx", "xlf", "po", "xlsx", "zip")
XML = {
    "tmx": (
        '<tmx version="1.4"><header srclang="en"/><body>\n',
        '<tu><tuv xml:lang="en"><seg>{}</seg></tuv><tuv xml:lang="fr"><seg>{}</seg></tuv></tu>\n',
        "</body></tmx>\n",
    ),
    "xlf": (
        '<xliff version="1.2"><file source-language="en" target-language="fr"><body>\n',
        "<trans-unit><source>{}</source><target>{}</target></trans-unit>\n",
        "</body></file></xliff>\n",
    ),
}


def save(pairs: Iterator[tuple[str, str]], kind: str, folder: Path, repeat: int) -> Data:
    path, second = folder / f"corpus.{kind}", folder / "targets"
    if kind == "zip":
        with zipfile.ZipFile(path, "w") as archive:
            for language, side in zip(("en", "fr"), zip(*pairs, strict=True), strict=True):
                archive.writestr(f"corpus.en-fr.{language}", "".join(line + "\n" for line in side))
        return Data(corpus=[str(path)] * repeat)
    if kind == "xlsx":
        book = openpyxl.Workbook(write_only=True)
        sheet = book.create_sheet()
        for pair in pairs:
            sheet.append(pair)
        book.save(path)
        return Data(corpus=[str(path)] * repeat)
    with path.open("w", encoding="utf-8", newline="") as file:
        if kind == "lines":
            with second.open("w", encoding="utf-8", newline="") as targets:
                for source, target in pairs:
                    file.write(source + "\n")
                    targets.write(target + "\n")
            return Data([path] * repeat, [second] * repeat)
        if kind == "jsonl":
            file.writelines(json.dumps({"en": s, "fr": t}, ensure_ascii=False) + "\n" for s, t in pairs)
        elif kind == "po":
            file.writelines(f"msgid {quoted(source)}\nmsgstr {quoted(target)}\n\n" for source, target in pairs)
        elif kind in XML:
            opening, unit, closing = XML[kind]
            file.write(opening)
            file.writelines(unit.format(*map(escape, pair)) for pair in pairs)
            file.write(closing)
        else:
            csv.writer(file, delimiter="\t" if kind == "tsv" else ",").writerows(pairs)
    return Data(corpus=[str(path)] * repeat)


def measure(data: Data) -> str:
    start = time.perf_counter()
    corpus = Corpus(data)
    checked = time.perf_counter()
    for _ in corpus:
        pass
    checking, streaming = checked - start, time.perf_counter() - checked
    count, peak = corpus.report.read, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # KiB on Linux
    return (
        f"{count:,} pairs; checking {checking:.1f} s, {count / checking:,.0f}/s; "
        f"streaming {streaming:.1f} s, {count / streaming:,.0f}/s; peak {peak / 1024:.0f} MB"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("source", type=Path)
    parser.add_argument("target", type=Path)
    parser.add_argument("--formats", nargs="+", choices=FORMATS, default=FORMATS)
    parser.add_argument("--repeat", type=int, default=1, help="read the corpus this many times over")
    options = parser.parse_args()
    for kind in options.formats:
        fresh = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))  # so that each peak is its own
        with tempfile.TemporaryDirectory() as folder, fresh:
            pairs = read_pairs(Data([options.source], [options.target]))
            data = save(pairs, kind, Path(folder), options.repeat)
            print(f"{kind:6}{fresh.submit(measure, data).result()}", flush=True)


if __name__ == "__main__":
    main()
