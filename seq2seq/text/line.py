"""A line on its way through the model: what to translate, and how to put the answer together."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from seq2seq.text.characters import in_word, is_unspaced, one_line, single_spaced
from seq2seq.text.fragments import without_capital, without_stop
from seq2seq.text.markup import keep_valid
from seq2seq.text.numbers import keep_apart
from seq2seq.text.spans import Span
from seq2seq.text.tokenizer import MARK, STAND_INS, Tokenizer

_SPACES = re.compile("  +")


class Part(NamedTuple):
    """A sentence, or a piece of a long one."""

    copy: str | None = None  # its output, if it does not go through the model
    spans: tuple[Span, ...] = ()  # by stand-in
    capitals: bool = False
    capitalised: bool = False  # it starts with a capital, so a term that opens its translation does too
    glued: bool = False  # no space goes before it: the cut fell within a word, or beside a tag
    lent_stop: bool = False  # the model reads a final stop that the text does not have
    lent_capital: bool = False


class Line(NamedTuple):
    segments: list[list[int]]  # the ids of each part that goes through the model
    parts: Sequence[Part]
    source: Tokenizer
    target: Tokenizer

    def assemble(self, outputs: Sequence[Sequence[int]]) -> str:
        """The translated line, from the ids (without END) that the search chose for each segment."""
        remaining = iter(outputs)
        texts: list[str] = []
        for part in self.parts:
            text = self._write(part, next(remaining)) if part.copy is None else part.copy
            if text and texts and not part.glued and not _runs_on(texts[-1]):
                texts[-1], text = texts[-1][:-4], keep_apart(texts[-1][-4:] + " ", text)
            if text:
                texts.append(text)
        return "".join(texts)

    def source_pieces(self, segment: int) -> list[str]:
        """A piece for each id of a segment, with stand-ins shown as their text."""
        texts = [span.source for span in self._spans(segment)]
        return _pieces(self.source, self.segments[segment], texts)

    def output_pieces(self, segment: int, ids: Sequence[int]) -> list[str]:
        return _pieces(self.target, ids, [span.output for span in self._spans(segment)])

    def _spans(self, segment: int) -> tuple[Span, ...]:
        return [part for part in self.parts if part.copy is None][segment].spans

    def _write(self, part: Part, ids: Sequence[int]) -> str:
        if not part.spans:
            return self._as_typed(single_spaced(one_line(self.target.decode(ids))), part)

        # Each span is written once, even if a search broke its promise.
        missing, kept, spans = dict(zip(STAND_INS, part.spans, strict=False)), [], []
        for id in [*ids, *missing]:
            if id in missing:
                spans.append(missing.pop(id))
            elif id in STAND_INS:
                continue
            kept.append(id)
        marked = _SPACES.sub(" ", self._as_typed(self.target.decode_marked(kept), part))
        between = [one_line(text) for text in marked.split(MARK)]
        return _interleave(between, keep_valid(spans, part.spans), part)

    def _as_typed(self, text: str, part: Part) -> str:
        """Give a translation the case and the ending that its source had."""
        text = without_stop(text) if part.lent_stop else text
        text = without_capital(text, self.target) if part.lent_capital else text
        return text.upper() if part.capitals else text


def _interleave(between: list[str], spans: list[Span], part: Part) -> str:
    """Put the spans between the model's texts, mending the spaces beside them."""
    text, after_span = between[0].lstrip(), False
    for span, after in zip(spans, between[1:], strict=True):
        hugs_left, hugs_right = (span.kind == "tag" and side for side in (span.touches_left, span.touches_right))
        if hugs_left:
            text = text.rstrip(" ")
        elif after_span or (not span.touches_left and _crowds(text[-1:])):
            text += " "
        if hugs_right:
            after = after.lstrip(" ")
        elif not span.touches_right and _crowds(after[:1]):
            after = " " + after
        text = keep_apart(keep_apart(text, _cased(span, part, opening=not text)), after)
        after_span = not after and not hugs_right
    return text.rstrip()


def _cased(span: Span, part: Part, opening: bool) -> str:
    if span.kind == "term" and part.capitals:
        return span.output.upper()
    if span.kind == "term" and opening and part.capitalised and span.output.split()[0].islower():
        return span.output[0].upper() + span.output[1:]
    return span.output


def _crowds(neighbour: str) -> bool:
    """Whether a span must not touch this character. Korean rightly joins its particles to anything."""
    return in_word(neighbour) and not "가" <= neighbour <= "힣"


def _runs_on(text: str) -> bool:
    """Chinese and Japanese put no space between sentences, unless the corpus was split into words."""
    return text[-1] >= "\u2e80" and is_unspaced(text[-1]) and text[-2:-1] != " "


def _pieces(tokenizer: Tokenizer, ids: Sequence[int], texts: list[str]) -> list[str]:
    shown = dict(zip(STAND_INS, texts, strict=False))
    return [shown.get(id, piece) for id, piece in zip(ids, tokenizer.pieces(ids), strict=True)]
