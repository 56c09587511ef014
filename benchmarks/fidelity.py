"""What the text steps keep, what they cost, and how well confidence predicts quality. From the root of a clone:

python -m benchmarks.fidelity CORPORA [--model DIR] [--threads N]

It translates newstest2014 from English to French. benchmarks/bundled.py gives BLEU and the names kept.
"""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from sacrebleu import sentence_chrf

from benchmarks.timing import seconds
from seq2seq import Translator, storage
from seq2seq.corpora.lines import read_lines

HOSTILE = ["`", "{a ", "(a ", "<b>a", "1,", "A. "]  # each is repeated, to see that time grows as the line does


def percent(results: Iterable[object]) -> str:
    return f"{100 * np.mean(list(map(bool, results))):.1f}%"


def is_balanced(text: str) -> bool:
    return text.count('"') % 2 == 0 and all(text.count(a) == text.count(b) for a, b in ("()", "[]", "«»", "“”"))


def ranks(values: np.ndarray) -> np.ndarray:
    return np.argsort(np.argsort(values))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("corpora", type=Path)
    parser.add_argument("--model", type=Path, default=storage.BUNDLED_FOLDER)
    parser.add_argument("--threads", type=int)
    options = parser.parse_args()
    sources, references = (list(read_lines(options.corpora / f"wmt14-en-fr/newstest2014.{x}")) for x in ("en", "fr"))
    translator = Translator(options.model, threads=options.threads)

    found = [best for (best,) in translator.nbest(sources, 1)]
    pairs = [(source, each.text) for source, each in zip(sources, found, strict=True)]
    quoted = [(a, b) for a, b in pairs if re.search(r'["“(\[]', a) and is_balanced(a)]
    print("currency signs kept:", percent(b.count(x) >= a.count(x) for a, b in pairs for x in "£€$" if x in a))
    print("quotes and brackets closed:", percent(is_balanced(b) for _, b in quoted))
    print("doubtful lines:", percent(each.doubts for each in found))

    confidence = np.array([each.confidence for each in found])
    chrf = np.array([sentence_chrf(each.text, [ref]).score for each, ref in zip(found, references, strict=True)])
    print(f"Spearman's correlation of confidence with chrF: {np.corrcoef(ranks(confidence), ranks(chrf))[0, 1]:.2f}")
    for quarter in np.array_split(np.argsort(confidence), 4):
        low, high = confidence[quarter[[0, -1]]]
        print(f"  confidence {low:.2f} to {high:.2f}: chrF {chrf[quarter].mean():.1f}")

    print(
        f"lines a second: {len(sources) / min(seconds(lambda: translator.translate(sources)) for _ in range(2)):,.0f}"
    )
    for unit in HOSTILE:
        lines = [unit * (size // len(unit)) for size in (20_000, 200_000)]
        short, long = (seconds(lambda line=line: translator.translate([line], beam=1)) for line in lines)
        print(f"{unit!r} for 20,000 characters, and for 200,000: {short:.2f} s, {long:.2f} s")


if __name__ == "__main__":
    main()
