"""Hide in a target what was hidden in its source, so that training sees the stand-ins of translation."""

import re
from typing import NamedTuple

from seq2seq.text.characters import in_word
from seq2seq.text.items import written
from seq2seq.text.masked import Found, Masked, Placeholder
from seq2seq.text.quantities import plain_spaces
from seq2seq.text.quotes import kind_of, match_pairs
from seq2seq.text.spacing import with_tags_apart
from seq2seq.text.tokenizer import MARK, STAND_INS


class MaskedPair(NamedTuple):
    source: str
    target: str
    order: tuple[int, ...] = ()  # for each MARK in the target, which of the source's it answers
    first: int = 0  # the number of the source's first stand-in


class Target:
    """A target text, in which placeholders claim their places one by one."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.places: list[tuple[int, int]] = []  # in the order of claiming
        self._free = plain_spaces(text)  # with MARKs over what is claimed
        self._unclaimed_pairs: list[tuple[int, int]] | None = None  # of quotation marks and brackets
        self._closing: dict[int, int] = {}  # the position of each claimed pair's second half, by the half's number

    def claim(self, placeholder: Placeholder) -> bool:
        """Take the first free place that holds all of its text, and not within a word or number."""
        if placeholder.role == "quote":
            return self._claim_quote(placeholder)
        for spelling in _spellings(placeholder):
            start = self._free.find(spelling) if spelling else -1
            while start >= 0:
                end = start + len(spelling)
                if not self._continues(start, -1) and not self._continues(end - 1, 1):
                    return self._take(start, end)
                start = self._free.find(spelling, start + 1)
        return False

    def _claim_quote(self, placeholder: Placeholder) -> bool:
        """The target's marks may be others, and may have spaces within them, as French has."""
        (half,) = placeholder.halves
        if half in self._closing:
            end = self._closing[half]
            return self._take(end - (self._free[end - 1] == " "), end + 1)
        if self._unclaimed_pairs is None:
            self._unclaimed_pairs = sorted(match_pairs(self._free)[0])
        for start, end in self._unclaimed_pairs if half > 0 else ():
            if (
                kind_of(self.text[start]) == kind_of(placeholder.source)
                and MARK not in self._free[start] + self._free[end]
            ):
                self._unclaimed_pairs.remove((start, end))
                self._closing[-half] = end
                return self._take(start, start + 1 + (self._free[start + 1] == " "))
        return False

    def _take(self, start: int, end: int) -> bool:
        if MARK in self._free[start:end]:
            return False
        self._free = self._free[:start] + MARK * (end - start) + self._free[end:]
        self.places.append((start, end))
        return True

    def _continues(self, edge: int, step: int) -> bool:
        near, far = (self._free[at] if 0 <= at < len(self._free) else "" for at in (edge + step, edge + 2 * step))
        if self._free[edge].isdecimal():
            return near.isdecimal() or (near in ".," and far.isdecimal())
        return self._free[edge].isalpha() and in_word(near) and near.lower() != near.upper()


def _spellings(placeholder: Placeholder) -> list[str]:
    """How a translator may have written what is hidden, with plain spaces."""
    if placeholder.source.isdecimal():
        return [placeholder.source]
    restyled = plain_spaces(written(placeholder.output))
    if placeholder.role != "number":
        return list(dict.fromkeys([restyled, plain_spaces(placeholder.source)]))
    grouped = re.compile(r"(?<=\d)[ .,'](?=\d{3}(?!\d))")
    regrouped = (grouped.sub(sign, restyled) for sign in ("", " ", "."))
    return [restyled, placeholder.source, *regrouped, restyled.replace(" %", "%"), placeholder.source.replace(".", ",")]


def hide_in_both(source: Masked, text: str) -> MaskedPair:
    """A placeholder that the target lacks goes back into the source as text."""
    target, revealed = Target(text), []
    for index, placeholder in enumerate(source.placeholders):
        # Giving up after a while keeps the time linear in a very long line.
        has_room = len(target.places) < len(STAND_INS) and index < 4 * len(STAND_INS)
        revealed.append(not (has_room and target.claim(placeholder)))
    return paired(source.reveal(revealed), text, target.places)


def paired(source: Masked, target: str, places: list[tuple[int, int]]) -> MaskedPair:
    """`places` has a range of the target for each of the source's placeholders."""
    order = sorted(range(len(places)), key=places.__getitem__)
    hidden = Masked(target).hide(Found(*places[index], source.placeholders[index].role) for index in order)
    return MaskedPair(source.text, with_tags_apart(hidden).text, tuple(order))
