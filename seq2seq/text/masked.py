"""A text as the steps work on it: one string, with a MARK in the place of each thing that the model must not read."""

from collections.abc import Iterable
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from seq2seq.text.items import Item
from seq2seq.text.tokenizer import MARK

# A sign, a number, a name or a term stands where a word could. A tag or a quote has no place in the grammar.
Role = Literal["sign", "number", "name", "term", "tag", "quote", "break"]


class Placeholder(NamedTuple):
    source: str
    output: tuple[str | Item, ...]
    role: Role = "sign"
    ordered: bool = False  # it keeps its order among its like
    halves: tuple[int, ...] = ()  # n opens the pair numbered n, and -n closes it
    touches_left: bool = False  # no space parts it from the prose on that side
    touches_right: bool = False

    @property
    def is_content(self) -> bool:
        return self.role not in ("tag", "quote", "break")


class Found(NamedTuple):
    """Characters to hide. They are written out as they stand, or else as `output`."""

    start: int
    end: int
    role: Role = "sign"
    output: str | None = None
    ordered: bool = False
    half: int = 0


class Masked(NamedTuple):
    text: str
    placeholders: tuple[Placeholder, ...] = ()

    @classmethod
    def join(cls, texts: list["Masked"]) -> "Masked":
        return cls("".join(each.text for each in texts), tuple(one for each in texts for one in each.placeholders))

    def with_text(self, text: str) -> "Masked":
        return Masked(text, self.placeholders)

    def by_position(self) -> dict[int, Placeholder]:
        positions, position = {}, -1
        for placeholder in self.placeholders:
            position = self.text.index(MARK, position + 1)
            positions[position] = placeholder
        return positions

    def cut(self, positions: Iterable[int]) -> list["Masked"]:
        """The texts between these positions, which must not descend."""
        placeholders = iter(self.placeholders)
        texts = (self.text[start:end] for start, end in pairwise([0, *positions, len(self.text)]))
        return [Masked(text, tuple(islice(placeholders, text.count(MARK)))) for text in texts]

    def hide(self, found: Iterable[Found]) -> "Masked":
        """Hide more, given in order and without overlaps. What covers MARKs takes in their output instead."""
        if not (found := list(found)):
            return self
        texts = self.cut(position for each in found for position in each[:2])
        placeholders = list(texts[0].placeholders)
        for each, hidden, after in zip(found, texts[1::2], texts[2::2], strict=True):
            placeholders += [hidden._as_placeholder(each), *after.placeholders]
        return Masked(MARK.join([each.text for each in texts[::2]]), tuple(placeholders))

    def _as_placeholder(self, found: Found) -> Placeholder:
        halves = [found.half] if found.half else []
        if not self.placeholders:
            output = self.text if found.output is None else found.output
            return Placeholder(self.text, (output,), found.role, found.ordered, tuple(halves))
        halves += [half for each in self.placeholders for half in each.halves]
        present = set(halves)
        return Placeholder(
            self.source(),
            tuple(self.output()),
            found.role,
            found.ordered or any(each.ordered for each in self.placeholders),
            tuple(half for half in halves if -half not in present),
        )

    def reveal(self, chosen: Iterable[bool]) -> "Masked":
        """Put the chosen placeholders back as the text that they hid."""
        first, *rest = self.text.split(MARK)
        texts, kept = [first], []
        for placeholder, revealed, after in zip(self.placeholders, chosen, rest, strict=True):
            texts += [placeholder.source if revealed else MARK, after]
            if not revealed:
                kept.append(placeholder)
        return Masked("".join(texts), tuple(kept))

    def source(self) -> str:
        """The text as it was given."""
        return self.reveal([True] * len(self.placeholders)).text

    def given(self) -> list[str | Item]:
        """The text as it was given, with the caller's items."""
        placeholders = (
            each if any(isinstance(one, Item) for one in each.output) else each._replace(output=(each.source,))
            for each in self.placeholders
        )
        return Masked(self.text, tuple(placeholders)).output()

    def output(self) -> list[str | Item]:
        first, *rest = self.text.split(MARK)
        output: list[str | Item] = [first]
        for placeholder, after in zip(self.placeholders, rest, strict=True):
            output += [*placeholder.output, after]
        return output
