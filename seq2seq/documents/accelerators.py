"""Keyboard accelerators: the `&` of Qt and Windows and the `_` of GTK, which mark a letter as a label's key."""

import re
from typing import NamedTuple

from seq2seq.text.characters import is_unspaced
from seq2seq.text.items import Item, Text

# `&File`, `E&xit`, `_File` and `Pre_ferences`, but not `R&D`, `&amp;`, `_stressed_`, `max_size` or anything in quotes.
_LETTER = r"[^\W\d_]"
_MARKED_WORD = re.compile(
    rf"""(?<![^\s(}}>]) (?: [&_] | (?:{_LETTER}++& | [A-Z][a-z]*+_)(?![A-Z]) )
         (?!(?<=&)[a-z]++;) (?P<key>{_LETTER}) [^\W_]*+ (?![_=])""",
    re.VERBOSE,
)
_ENDS_SENTENCE = re.compile(r"[^.]\.\s*\Z")  # there, `_id` is a name. A label has no stop
# A tag, a placeholder or a path has no letter to mark.
_CODE = r"<[^<>]*+>|\{[^{}]*+\}|(?<![^\s>}])[^\s<{%$&:@/\\]*+(?:[%$&@/\\]|:\w)[^\s<]*+"
_WORD = re.compile(rf"{_CODE}|(?P<word>\w+)")


class Accelerator(NamedTuple):
    sign: str
    key: str


def without_accelerator(text: Text) -> tuple[Text, Accelerator | None]:
    """A label starts with a capital, and has no other use for its sign. `&&` is a written ampersand."""
    label = "".join(each for each in text if isinstance(each, str)).replace("&&", "").replace("__", "")
    for at, each in enumerate(text):
        if isinstance(each, str) and (found := _MARKED_WORD.search(each)):
            place = found.start("key") - 1
            is_identifier = found[0][1:].islower() and place == found.start() and _ENDS_SENTENCE.search(label)
            if label.lstrip("&_")[:1].islower() or label.count(each[place]) != 1 or is_identifier:
                break
            return [*text[:at], each[:place] + each[place + 1 :], *text[at + 1 :]], Accelerator(
                each[place], found["key"]
            )
    return text, None


def with_accelerator(text: Text, accelerator: Accelerator) -> list[str | Item]:
    """Mark the same key, best at the start of a word, or else the first letter. Chinese and Japanese add `(&F)`."""
    sign, key = accelerator
    letters = [
        (number, at, each[at], at == word.start())
        for number, each in enumerate(text)
        if isinstance(each, str)
        for word in _WORD.finditer(each)
        for at in range(*word.span("word"))
        if each[at].isalpha()
    ]
    if not letters or is_unspaced(letters[0][2]):
        before, last = (text[:-1], text[-1]) if text and isinstance(text[-1], str) else (text, "")
        label = last.rstrip(".…:： \n")
        return [*before, f"{label}({sign}{key.upper()}){last[len(label) :]}"]

    def fitness(place: tuple[int, int, str, bool]) -> tuple[bool, bool, bool]:
        _, _, letter, starts_word = place
        return letter.lower() == key.lower(), letter.isascii(), starts_word

    number, at, _, _ = max(letters, key=fitness)
    prose = str(text[number])
    return [*text[:number], prose[:at] + sign + prose[at:], *text[number + 1 :]]
