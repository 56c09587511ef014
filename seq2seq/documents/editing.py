"""Changing parts of a file, and none of its other bytes."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import AnyStr, NamedTuple

from seq2seq.corpora.languages import Languages, base
from seq2seq.corpora.lines import read_bytes
from seq2seq.errors import Seq2SeqError


class Filled(NamedTuple):
    content: bytes
    entries: int


def spliced(text: AnyStr, edits: Iterable[tuple[int, int, AnyStr]]) -> AnyStr:
    """Apply edits of (start, end, replacement) that do not overlap."""
    parts: list[AnyStr] = []
    done = 0
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2]):
        parts += [text[done:start], replacement]
        done = end
    parts.append(text[done:])
    return text[:0].join(parts)


def newline_of(text: str) -> str:
    found = re.search("\r\n|\r|\n", text)
    return found[0] if found else "\n"


def encoded_like(path: Path, text: str, encoding: str, errors: str = "strict") -> bytes:
    """The way back from `read_text`: the file's byte-order mark is kept, and wins over `encoding`."""
    start = next(read_bytes(path), b"")
    for marked in ("utf-8", "utf-16-le", "utf-16-be"):
        if start.startswith("\ufeff".encode(marked)):
            return f"\ufeff{text}".encode(marked)
    return text.encode(encoding, errors)


def check_languages(path: Path, declared: Languages, model: Languages) -> None:
    if any(mine and theirs and base(mine) != base(theirs) for mine, theirs in zip(declared, model, strict=True)):
        raise Seq2SeqError(
            f"{path} is for translating {declared}, but the model translates {model}. "
            "Use another model, or correct the languages that the file declares"
        )
