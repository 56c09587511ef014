"""Telling a list of words or symbols, such as pronunciations or inflections, from a corpus of sentences."""

from collections.abc import Sequence

import regex

from seq2seq.corpora.formats.bitext import Pair
from seq2seq.text.characters import UNSPACED
from seq2seq.training.recipe import Options

SHORT_LIST = 3000  # pairs
# These validate better than the usual settings, in less time. The validation loss is too noisy to extend a run by.
_FOR_A_SHORT_LIST = {"hidden": 128, "r_drop": 1.0, "batch_tokens": 256, "extension": 1}
_LOOKED_AT = 2000  # pairs
_LETTER = rf"(?![{UNSPACED}])[\p{{L}}\p{{M}}'’-]"  # where a script has no spaces, a sentence would pass for a word
_WORDS = regex.compile(rf"(?:{_LETTER}){{1,40}}(?: (?:{_LETTER}){{1,40}})?")
_UNSPACED = regex.compile(f"[{UNSPACED}]")
_MARKS = regex.compile(r"[\p{M}\p{Lm}\p{Sk}]")


def is_word_list(pairs: Sequence[Pair]) -> bool:
    """Whether on either side, nine entries in ten are one or two bare words, or are symbols set apart by spaces."""
    for side in zip(*pairs[:: 1 + len(pairs) // _LOOKED_AT], strict=True):
        if sum(bool(_WORDS.fullmatch(text.strip())) or _is_symbols(text) for text in side) >= 0.9 * len(side):
            return True
    return False


def word_list_defaults(pairs: int, best: bool) -> Options:
    """The preset `best` spends its time on an ensemble. On a long list it also adds R-Drop, so has fewer members."""
    usual: Options = {"kind": "words", "unit": "character"}
    if pairs <= SHORT_LIST:
        return usual | _FOR_A_SHORT_LIST | {"ensemble": 5 if best else 1}
    return usual | {"ensemble": 3 if best else 1}


def _is_symbols(text: str) -> bool:
    """A symbol is about one letter, with any marks: `t͡ʃ`, `aː`, `AH0`. The words of any language are longer."""
    symbols = _MARKS.sub("", text).split()
    return len(symbols) > 1 and sum(map(len, symbols)) <= 2.4 * len(symbols) and not _UNSPACED.search(text)
