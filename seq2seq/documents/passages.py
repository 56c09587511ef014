"""Translating text that has a layout: line breaks, margins and inline codes come out as they went in."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from typing import Literal, NamedTuple

from seq2seq.text.characters import UNSPACED

Translate = Callable[[list[str]], list[str]]
Kind = Literal["literal", "tag", "positional", "break", "wrap"]

_GAP = re.compile(r"(?<!\s)(\s{3,}|\s?[\t-\r\x85\u2028\u2029]\s*)")  # between lines or columns
TOKEN = re.compile(r"(\{c\d+\}|</?c \d+/?>)")
_MAY_WRAP = re.compile(rf"(?<![</]c) |(?<=[{UNSPACED}])(?=\w)(?=[{UNSPACED}])")  # never within a token


class Code(NamedTuple):
    """Markup that is written as it is. A literal may move within its sentence, a tag too if it stays well nested.

    Positional codes keep their order. A break ends one stretch of translation and starts another. A wrap is a line
    break within a sentence: the model reads a space, and the translation is broken at about the same place.
    """

    markup: str
    kind: Kind


Piece = str | Code


class Passage(NamedTuple):
    pieces: Sequence[Piece]
    escape: Callable[[str], str] = str  # makes text fit to stand between the codes


class _Stretch(NamedTuple):
    """One line for the model. It holds a token for each code, in a shape that the codec carries through."""

    line: str
    codes: dict[str, str]
    wraps: dict[int, str]  # by their place in the line
    pieces: list[Piece]

    def restored(self, translation: str, escape: Callable[[str], str]) -> str | None:
        """None unless each token came back exactly once."""
        translation = self._wrapped(translation)
        if not self.codes:
            return escape(translation)
        parts = TOKEN.split(translation)
        if sorted(parts[1::2]) != sorted(self.codes):
            return None
        parts[::2], parts[1::2] = map(escape, parts[::2]), [self.codes[token] for token in parts[1::2]]
        return "".join(parts)

    def _wrapped(self, translation: str) -> str:
        lines, done = [], 0
        for at, wrap in self.wraps.items():
            space = _MAY_WRAP.search(translation, max(at * len(translation) // len(self.line), done + 1))
            if not space:
                break
            lines.append(translation[done : space.start()] + wrap)
            done = space.end()
        return "".join(lines) + translation[done:]


def translate_passages(passages: Sequence[Passage], translate: Translate) -> list[str]:
    """Each passage in translation, escaped and with its codes. A line that repeats is translated once."""
    layouts = [list(_layout(passage)) for passage in passages]
    lines = list(dict.fromkeys(part.line for layout in layouts for part in layout if isinstance(part, _Stretch)))
    translations = dict(zip(lines, translate(lines), strict=True)) if lines else {}

    def written(part: str | _Stretch, escape: Callable[[str], str]) -> str:
        if isinstance(part, str):
            return part
        text = part.restored(translations[part.line], escape)
        if text is None:  # a model whose corpus taught it to rewrite markup gets only the text between the codes
            apart = [piece if isinstance(piece, str) else Code(piece.markup, "break") for piece in part.pieces]
            return translate_passages([Passage(apart, escape)], translate)[0]
        return text

    return [
        "".join(written(part, passage.escape) for part in layout)
        for passage, layout in zip(passages, layouts, strict=True)
    ]


def _layout(passage: Passage) -> Iterator[str | _Stretch]:
    """Finished text, and the stretches that need the model."""

    def copied(pieces: Iterable[Piece]) -> str:
        return "".join(passage.escape(piece) if isinstance(piece, str) else piece.markup for piece in pieces)

    for _, group in groupby(_divided(passage), key=lambda piece: isinstance(piece, Code) and piece.kind == "break"):
        pieces = list(group)
        if not any(isinstance(piece, str) and piece.strip() for piece in pieces):
            yield copied(pieces)
            continue
        start, end = _core(pieces)
        yield from (copied(pieces[:start]), _stretch(pieces[start:end]), copied(pieces[end:]))


def _divided(passage: Passage) -> Iterator[Piece]:
    """The pieces, with gaps as breaks and with the spaces at each end of a text apart from it."""
    for is_text, group in groupby(passage.pieces, key=lambda piece: isinstance(piece, str)):
        if not is_text:
            yield from group
            continue
        for at, text in enumerate(_GAP.split("".join(map(str, group)))):
            if at % 2:
                yield Code(passage.escape(text), "break")
            else:
                yield from filter(None, text.partition(text.strip() or " "))


def _core(pieces: list[Piece]) -> tuple[int, int]:
    """Where the model's share starts and ends. It is spared spaces, and tags if they only surround the text."""
    solid = [
        at for at, piece in enumerate(pieces) if (piece.kind != "wrap" if isinstance(piece, Code) else piece.strip())
    ]
    words = [at for at in solid if not _is_tag(pieces[at])]
    kept = solid if any(map(_is_tag, pieces[words[0] : words[-1]])) else words
    return kept[0], kept[-1] + 1


def _is_tag(piece: Piece) -> bool:
    return isinstance(piece, Code) and piece.kind != "literal" and piece.markup.startswith(("<", "&lt;"))


def _stretch(pieces: list[Piece]) -> _Stretch:
    line, codes, wraps = "", dict[str, str](), dict[int, str]()
    for piece in pieces:
        if isinstance(piece, str):
            line += piece
        elif piece.kind == "wrap":
            wraps[len(line)] = piece.markup
            line += " "
        else:
            shape = "{{c{}}}"
            if _is_tag(piece):
                shape = "</c {}>" if piece.markup[1] == "/" else "<c {}/>" if piece.markup[-2] == "/" else "<c {}>"
            token = shape.format(len(codes))
            codes[token] = piece.markup
            line += token
    return _Stretch(line, codes, wraps, pieces)
