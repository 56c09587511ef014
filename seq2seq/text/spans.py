"""Spans: stretches of a source text that go around the model while a stand-in goes through it."""

import re
from collections.abc import Iterable
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from seq2seq.text.characters import in_word
from seq2seq.text.tokenizer import MARK

Kind = Literal["literal", "tag", "positional", "break", "number", "term"]


class Span(NamedTuple):
    source: str
    output: str
    kind: Kind = "literal"
    touches_left: bool = False  # no space parts it from a word on that side
    touches_right: bool = False


Found = tuple[int, int, Span]  # start, end


class Masked(NamedTuple):
    """A text with one MARK for each of its spans."""

    text: str
    spans: tuple[Span, ...] = ()

    def hide(self, found: Iterable[Found]) -> "Masked":
        """Mask further spans, given in order. One that covers MARKs takes the place of their spans."""
        earlier = iter(self.spans)
        parts, spans, done = [], list[Span](), 0
        for start, end, span in found:
            parts.append(self.text[done:start])
            spans += [*islice(earlier, parts[-1].count(MARK)), span]
            for _ in range(self.text.count(MARK, start, end)):
                next(earlier)
            done = end
        return Masked(MARK.join([*parts, self.text[done:]]), (*spans, *earlier)) if parts else self

    def divide(self, parts: Iterable[str]) -> list["Masked"]:
        """Share the spans among consecutive parts of the text."""
        spans = iter(self.spans)
        return [Masked(part.strip(), tuple(islice(spans, part.count(MARK)))) for part in parts]

    def cut_at_breaks(self) -> list[str]:
        """Parts that join to give the text, where the MARK of each break is a part by itself."""
        places = (mark.span() for mark in re.finditer(MARK, self.text))
        cuts = [at for span, place in zip(self.spans, places, strict=True) if span.kind == "break" for at in place]
        return [self.text[start:end] for start, end in pairwise([0, *cuts, len(self.text)]) if start < end]

    def settled(self) -> "Masked":
        """Join spans that touch each other, note which touch a word, and set tags apart from words."""
        if not self.spans:
            return self
        parts = self.text.split(MARK)
        kept, spans, run = [parts[0]], [], []
        for index, span in enumerate(self.spans, 1):
            run.append(span)
            if parts[index] or index == len(self.spans):
                left, right = in_word(kept[-1][-1:]), in_word(parts[index][:1])
                spans.append(Span(*_joined(run), left, right))
                kept.append(parts[index])
                run = []
        return Masked(join_marked(kept, spans), tuple(spans))

    def unmasked(self) -> str:
        """The text as it is written when nothing in it needs translating."""
        outputs = [*(span.output for span in self.spans), ""]
        return "".join(part + output for part, output in zip(self.text.split(MARK), outputs, strict=True))


def join_marked(parts: list[str], spans: Iterable[Span]) -> str:
    """Join the text between spans. The model knows `bold` only as a word, so `<b>bold` gains a space."""
    parts = parts.copy()
    for index, span in enumerate(spans):
        if span.kind == "tag":
            parts[index] += " " * in_word(parts[index][-1:])
            parts[index + 1] = " " * in_word(parts[index + 1][:1]) + parts[index + 1]
    return MARK.join(parts)


def _joined(run: list[Span]) -> tuple[str, str, Kind]:
    kinds = {span.kind for span in run}
    ranked: tuple[Kind, ...] = ("break", "positional", "tag", "literal", "number", "term")
    kind = next(kind for kind in ranked if kind in kinds)
    return "".join(span.source for span in run), "".join(span.output for span in run), kind
