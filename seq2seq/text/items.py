"""The one type of text: prose, and the protected items that stand in it.

A plain line, a program's message, a block of HTML and a subtitle are each parsed into this type and written out of it.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Any, Literal, NamedTuple

Kind = Literal["free", "ordered", "aside", "open", "close", "break", "wrap"]


@dataclass(frozen=True)
class Item:
    """Something that the model must not read. It comes back exactly once, as the same object.

    free         moves within its sentence, as a name does: `{user}`, an image
    ordered      likewise, but the ordered items of a text keep their order: `%s`
    aside        ordered too, but no word of its sentence: a comment, an icon
    open, close  a pair, matched by nesting. It stays well nested, and around the translation of what it held
    break        ends a stretch: what lies on each side of it is translated apart
    wrap         a line break within a sentence. It is read as a space, and replaces one at about the same place
    """

    text: str
    kind: Kind = "free"
    data: Any = field(default=None, compare=False)  # for the parser's own use


Text = Sequence[str | Item]  # the strings are unescaped prose


class TranslatedText(NamedTuple):
    text: list[str | Item]
    confidence: float  # from 0 to 1
    doubts: list[str]  # short reasons; none if it passed the check
    from_memory: bool = False


def joined(text: Iterable[str | Item]) -> list[str | Item]:
    """The same text with no empty string, and no two strings in a row."""
    result: list[str | Item] = []
    for is_prose, run in groupby(filter(None, text), key=lambda each: isinstance(each, str)):
        members = list(run)
        result += ["".join(map(str, members))] if is_prose else members
    return result


def written(text: Text) -> str:
    """The text as one string, with nothing escaped."""
    return "".join(each if isinstance(each, str) else each.text for each in text)
