"""A translation's attention, laid out for drawing."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from seq2seq.translator import Translation


class AttentionMap(NamedTuple):
    source: list[str]
    target: list[str]
    weights: list[list[float]]  # [target token][source token]


def attention_maps(translation: Translation) -> Iterator[AttentionMap]:
    """One for each sentence."""
    source, target = iter(translation.source_tokens), iter(translation.tokens)
    for weights in translation.attention or []:
        yield AttentionMap(list(islice(source, len(weights[0]))), list(islice(target, len(weights))), weights)
