"""A translation's attention, laid out for drawing: by pieces, or by the whole words that a reader sees."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
import regex
from rapidfuzz.distance import Levenshtein

from seq2seq.text.characters import UNSPACED
from seq2seq.translator import Sentence, Translation

# From its first letter or digit to its last, so that `l'eau` and an address stay whole. Any other sign stands alone,
# and so does each character of a script without spaces.
_WORD = regex.compile(rf"[^\W{UNSPACED}]++(?:[^\w\s{UNSPACED}]++[^\W{UNSPACED}]++)*+|(?=\S)\X")
_BYTE = re.compile(r"<0x[0-9A-F]{2}>")


class AttentionMap(NamedTuple):
    source: list[str]
    target: list[str]
    weights: list[list[float]]  # [target token or word][source token or word]


def attention_maps(translation: Translation) -> Iterator[AttentionMap]:
    """By pieces, with </s>. One for each stretch that the model read."""
    source, target = iter(translation.source_tokens), iter(translation.tokens)
    for weights in translation.attention or []:
        yield AttentionMap(list(islice(source, len(weights[0]))), list(islice(target, len(weights))), weights)


def word_maps(translation: Translation) -> Iterator[AttentionMap | None]:
    """One for each of the translation's sentences, if the model attended to it. A row sums to one."""
    maps = attention_maps(translation)
    for sentence in translation.sentences:
        yield _by_words(sentence, list(islice(maps, sentence.searches)))


def _by_words(sentence: Sentence, maps: list[AttentionMap]) -> AttentionMap | None:
    source, columns = _words(sentence.source, [piece for each in maps for piece in each.source[:-1]])
    target, rows = _words(sentence.text, [piece for each in maps for piece in each.target[:-1]])
    if not source or not target:
        return None
    weights = np.zeros((len(target), len(source)))
    for each in maps:
        height, width = len(each.target) - 1, len(each.source) - 1
        np.add.at(weights, np.ix_(rows[:height], columns[:width]), np.array(each.weights)[:-1, :-1])
        rows, columns = rows[height:], columns[width:]
    return AttentionMap(source, target, (weights / weights.sum(1, keepdims=True).clip(1e-30)).tolist())


def _words(text: str, pieces: list[str]) -> tuple[list[str], np.ndarray]:
    """The words of a text that have pieces, and each piece's word. Words that share a piece count as one.

    The pieces spell the text only nearly, since the model reads and writes it in a plainer form.
    """
    if not pieces:
        return [], np.zeros(0, int)
    spans = [word.span() for word in _WORD.finditer(text)]
    letters = [(sign, word) for word, (start, end) in enumerate(spans) for sign in text[start:end].lower()]
    spellings = (
        "?" if _BYTE.fullmatch(piece) else "".join(piece.replace("▁", " ").lower().split()) for piece in pieces
    )
    spelt = [(sign, piece) for piece, spelling in enumerate(spellings) for sign in spelling]
    reach: dict[int, list[int]] = {}  # the first and last word of each piece that is found in the text
    for step in Levenshtein.opcodes("".join(sign for sign, _ in spelt), "".join(sign for sign, _ in letters)):
        matched = zip(spelt[step.src_start : step.src_end], letters[step.dest_start : step.dest_end], strict=False)
        for (_, piece), (_, word) in matched:
            reach.setdefault(piece, [word, word])[1] = word

    groups: list[list[int]] = []  # the first and last word of each
    owners = []
    for piece in range(len(pieces)):
        if found := reach.get(piece):
            if groups and found[0] <= groups[-1][1]:
                groups[-1][1] = found[1]
            else:
                groups.append(found)
        is_lone_space = not found and pieces[piece] == "▁"  # it begins the next word
        owners.append(len(groups) if is_lone_space else len(groups) - 1)
    return [text[spans[first][0] : spans[last][1]] for first, last in groups], np.clip(owners, 0, len(groups) - 1)
