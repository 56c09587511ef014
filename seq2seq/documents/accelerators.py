"""Keyboard accelerators: the `&` of Qt and Windows and the `_` of GTK, which mark a letter as a label's key."""

import re

from seq2seq.documents.passages import TOKEN, Translate
from seq2seq.text.characters import is_unspaced

# `&File`, `E&xit`, `_File` and `Pre_ferences`, but not `R&D`, `_stressed_`, `max_size` or anything in quotes.
_LETTER = r"[^\W\d_]"
MARKED_WORD = re.compile(
    rf"""(?<![^\s(}}>]) (?: [&_] | (?:{_LETTER}++& | [A-Z][a-z]*+_)(?![A-Z]) )
         (?P<key>{_LETTER}) [^\W_]*+ (?![_=])""",
    re.VERBOSE,
)
_WORD = re.compile(rf"{TOKEN.pattern}|(?P<word>\w+)")  # the token of a code is no word


def keeping_accelerators(translate: Translate) -> Translate:
    """The model reads each line without its sign, which then marks a letter of the translation."""

    def translated(lines: list[str]) -> list[str]:
        places = [_sign_at(line) for line in lines]
        plain = [line if at is None else line[:at] + line[at + 1 :] for line, at in zip(lines, places, strict=True)]
        return [
            text if at is None else _marked(text, sign=line[at], key=line[at + 1])
            for line, at, text in zip(lines, places, translate(plain), strict=True)
        ]

    return translated


def _sign_at(line: str) -> int | None:
    """A label starts with a capital, and has no other use for its sign."""
    found = MARKED_WORD.search(line)
    if not found or line.lstrip("&_")[0].islower():
        return None
    at = found.start("key") - 1
    return at if line.count(line[at]) == 1 else None


def _marked(text: str, sign: str, key: str) -> str:
    """Mark the same key, best at the start of a word, or else the first letter. Chinese and Japanese add `(&F)`."""
    letters = [
        (at, word.start()) for word in _WORD.finditer(text) for at in range(*word.span("word")) if text[at].isalpha()
    ]
    if not letters or is_unspaced(text[letters[0][0]]):
        label = text.rstrip(".…:：")
        return f"{label}({sign}{key.upper()}){text[len(label) :]}"

    def fitness(letter: tuple[int, int]) -> tuple[bool, bool, bool]:
        at, word_start = letter
        return text[at].lower() == key.lower(), text[at].isascii(), at == word_start

    at, _ = max(letters, key=fitness)
    return text[:at] + sign + text[at:]
