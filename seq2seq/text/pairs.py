"""Mask in a target what was masked in its source, so that training sees the stand-ins of translation."""

from typing import NamedTuple

from seq2seq.text.characters import in_word
from seq2seq.text.numbers import plain_spaces, spellings
from seq2seq.text.spans import Masked, Span, join_marked
from seq2seq.text.tokenizer import MARK, STAND_INS


class MaskedPair(NamedTuple):
    source: str
    target: str
    order: list[int]  # for each MARK in the target, which of the source's it answers


class Target:
    """A target text, in which spans claim their places one by one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.places: list[tuple[int, int, Span]] = []  # in the order of claiming
        self._free = plain_spaces(text)  # with MARKs over what is claimed

    def claim(self, span: Span) -> bool:
        """Take the first free place that holds the whole span, and not as a part of a word or number."""
        for spelling in spellings(span) if span.kind == "number" else [plain_spaces(span.output)]:
            start = self._free.find(spelling)
            while start >= 0:
                end = start + len(spelling)
                if not self._continues(span, start, -1) and not self._continues(span, end - 1, 1):
                    self.take(start, end, span)
                    return True
                start = self._free.find(spelling, start + 1)
        return False

    def take(self, start: int, end: int, span: Span) -> None:
        self._free = self._free[:start] + MARK * (end - start) + self._free[end:]
        self.places.append((start, end, span))

    def _continues(self, span: Span, edge: int, step: int) -> bool:
        near, far = (self._free[at] if 0 <= at < len(self._free) else "" for at in (edge + step, edge + 2 * step))
        if self._free[edge].isdecimal():
            return near.isdecimal() or (near in ".," and far.isdecimal())
        return span.kind == "term" and in_word(self._free[edge]) and in_word(near)

    def paired_with(self, source: str) -> MaskedPair:
        """`source` has a MARK for each place, in the order of claiming."""
        order = sorted(range(len(self.places)), key=lambda index: self.places[index][:2])
        masked = Masked(self.text).hide(self.places[index] for index in order)
        return MaskedPair(source, join_marked(masked.text.split(MARK), masked.spans), order)


def mask_pair(source: Masked, text: str) -> MaskedPair:
    """A span that the target lacks goes back into the source as text."""
    if not source.spans:
        return MaskedPair(source.text, text, [])
    target = Target(text)
    first, *parts = source.text.split(MARK)
    kept = [first]
    for number, (span, part) in enumerate(zip(source.spans, parts, strict=True)):
        # Giving up after a while keeps the time linear in a very long line.
        found = len(target.places) < len(STAND_INS) and number < 4 * len(STAND_INS) and target.claim(span)
        kept += [MARK if found else span.source, part]
    return target.paired_with("".join(kept))
