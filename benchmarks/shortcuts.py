"""What the search's shortcuts cost: BLEU with the preview and the rounded sum, and with neither.

python benchmarks/shortcuts.py bundled val.en val.fr
"""

import argparse
from operator import ne
from pathlib import Path

from seq2seq import Translator
from seq2seq.corpora.lines import read_lines
from seq2seq.evaluation import bleu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("source", type=Path)
    parser.add_argument("reference", type=Path)
    options = parser.parse_args()
    translator = Translator(options.model, device="cpu")
    sources, references = list(read_lines(options.source)), list(read_lines(options.reference))
    for beam in 1, 5:
        quick = translator.translate(sources, beam)
        exact = [best.text for (best,) in translator.nbest(sources, 1, beam)]  # printed scores take no shortcut
        with_them, without = (bleu(each, references, translator.target_lang) for each in (quick, exact))
        differing = sum(map(ne, quick, exact)) / len(sources)
        print(
            f"beam {beam}: BLEU {without:.2f}, and {with_them - without:+.2f} with the shortcuts; "
            f"{differing:.0%} of {len(sources):,} lines differ"
        )


if __name__ == "__main__":
    main()
