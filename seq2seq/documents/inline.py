"""From the markup that a parser finds within a paragraph to the items of a text."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, Literal, NamedTuple

from seq2seq.text.characters import LETTER
from seq2seq.text.items import Item, Kind, Text, joined

Role = Kind | Literal["newline"]

SHORTEST_WRAPPED = 4  # words; a shorter line is an item of a list or of an address
_STOP = re.compile(r"[.:;!?。！？][\"'”’»)]*\s*$")


class Markup(NamedTuple):
    """An item whose kind may depend on what stands around it.

    open, close  halves of a pair if they nest, by `name`, and breaks if they do not
    wrap         a break at either end of the text, and between sentences
    newline      a wrap if the sentence seems to run on, and otherwise a break
    aside        a break if it stands before all the words, or after them
    """

    text: str
    role: Role
    data: Any = None
    name: str = ""


def text_of(pieces: Iterable[str | Markup]) -> list[str | Item]:
    pieces = list(pieces)
    paired = _paired(pieces)
    solid = [at for at, each in enumerate(pieces) if (each.strip() if isinstance(each, str) else each.role == "free")]

    def kind(at: int, markup: Markup) -> Kind:
        if markup.role in ("open", "close"):
            return markup.role if at in paired else "break"
        if markup.role in ("free", "ordered", "break"):
            return markup.role
        if not solid or not solid[0] < at < solid[-1]:
            return "break"
        if markup.role == "newline":
            before, after = "".join(reversed([*_line(pieces, at, -1)])), "".join(_line(pieces, at, 1))
            return "wrap" if runs_on(before, after) else "break"
        if markup.role == "wrap":
            return "break" if _parts_sentences(pieces[at - 1], pieces[at + 1]) else "wrap"
        return "aside"

    return joined(
        each if isinstance(each, str) else Item(each.text, kind(at, each), each.data) for at, each in enumerate(pieces)
    )


def _parts_sentences(before: str | Markup, after: str | Markup) -> bool:
    """A line break that surely stands between two sentences stays there. `Prof.` does not end one."""
    ends = isinstance(before, str) and re.search(r"[a-z]{4}[.!?]$", before[-5:])
    return bool(ends) and isinstance(after, str) and after[:1].isupper()


def _paired(pieces: list[str | Markup]) -> set[int]:
    """The places of the halves that make well-nested pairs."""
    paired, unclosed = set(), list[tuple[int, str]]()
    for at, piece in enumerate(pieces):
        if isinstance(piece, Markup) and piece.role == "open":
            unclosed.append((at, piece.name))
        elif isinstance(piece, Markup) and piece.role == "close":
            if unclosed and unclosed[-1][1] == piece.name:
                paired |= {unclosed.pop()[0], at}
            else:
                unclosed.clear()
    return paired


def _line(pieces: list[str | Markup], at: int, step: int) -> Iterator[str]:
    """The prose from a line break to the next one in that direction."""
    while 0 <= (at := at + step) < len(pieces):
        piece = pieces[at]
        if isinstance(piece, str):
            yield piece
        elif piece.role in ("newline", "break"):
            return


def runs_on(line: str, next_line: str) -> bool:
    """Whether a sentence seems to go on from one line to the next."""
    return len(line.split()) >= SHORTEST_WRAPPED and not ends_sentence(line) and next_line.lstrip()[:1].islower()


def ends_sentence(line: str) -> bool:
    return bool(_STOP.search(line.rstrip()[-8:]))


def is_affix(shifted: str, is_subscript: bool) -> bool:
    """Whether it is no word of its sentence, like the `st` of 1st or the `2` of H₂O. A raised number is a note."""
    return len(shifted) <= 3 and (shifted.isalnum() if is_subscript else shifted.isalpha())


def has_words(text: Iterable[object]) -> bool:
    return any(isinstance(each, str) and LETTER.search(each) for each in text)


def without_empty_lines(text: Text) -> list[str | Item]:
    """A short translation has no room for every wrap, and a blank line would end its paragraph or its cue."""
    kept: list[str | Item] = []
    waiting: list[str | Item] = []  # the first wrap since the last thing on a line
    started = False
    for each in text:
        if isinstance(each, Item) and each.kind == "wrap" and not each.text.strip(" \t\r\n>"):
            waiting = (waiting or [each]) if started else []
        elif isinstance(each, Item) and each.kind == "break" and "\n" in each.text:
            kept.append(each)
            waiting, started = [], False
        elif isinstance(each, Item) or each.strip():
            kept += [*waiting, each]
            waiting, started = [], True
        elif not waiting:
            kept.append(each)
    return kept
