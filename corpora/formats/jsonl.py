"""JSON Lines, or one JSON array, of flat records or of Hugging Face's `{"translation": {...}}`."""

import json
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from seq2seq.corpora.formats.bitext import Bitext, Entry, Request, unless_broken
from seq2seq.corpora.formats.columns import find_layout
from seq2seq.corpora.formats.tables import laid_out
from seq2seq.corpora.lines import MAX_LINE, lines_of, read_text
from seq2seq.errors import Seq2SeqError

SURVEYED_RECORDS = 1000
ARRAY = re.compile(r"\s*\[\s*([][{]|$)")  # not `["cat", "chat"]`, which is one record
EMPTY_ARRAY = re.compile(r"\s*\[\s*]")
CLOSING = re.compile("]")
NOT_SPACE = re.compile(r"\S")

_decoder = json.JSONDecoder(parse_int=str, parse_float=str, strict=False)  # numbers stay as they are spelled


def read_json(path: Path, request: Request) -> Bitext:
    records = ((place, _fields(value, place, path)) for place, value in _values(path, request.encoding))
    head = list(islice(records, SURVEYED_RECORDS))
    fullest_first = sorted((fields for _, fields in head), key=len, reverse=True)
    keys = list(dict.fromkeys(key for fields in fullest_first for key in fields))
    if not keys:
        return Bitext(str(path), iter(()))
    rows = [[value if isinstance(value := fields.get(key), str) else "" for key in keys] for _, fields in head]
    layout = find_layout([keys, *rows], request, str(path), header=0)
    source, target = keys[layout.source], keys[layout.target]

    def entries() -> Iterator[Entry]:
        for place, fields in chain(head, records):
            pair = fields.get(source) or "", fields.get(target) or ""
            if not (isinstance(pair[0], str) and isinstance(pair[1], str)):
                raise Seq2SeqError(f"{path}, {place}: {source!r} and {target!r} must be strings")
            yield unless_broken(*pair)

    return laid_out(entries(), layout, path, request, str(path))


def _fields(value: Any, place: str, path: Path) -> dict[str, Any]:
    if isinstance(value, list):
        return {str(number): item for number, item in enumerate(value, 1)}
    if not isinstance(value, dict):
        raise Seq2SeqError(f'{path}, {place}: expected a record such as {{"en": "...", "fr": "..."}}')
    for key, inner in value.items():
        if isinstance(inner, dict) and key.lower() == "translation":
            return inner
    return value


def _values(path: Path, encoding: str | None) -> Iterator[tuple[str, Any]]:
    """Each record, with its place in the file."""
    texts = read_text(path, encoding)
    start = next(texts, "")
    try:
        if ARRAY.match(start):
            yield from ((f"record {at}", value) for at, value in enumerate(_items(start, texts, path), 1))
            return
        for number, line in enumerate(lines_of(chain([start], texts), path), 1):
            try:
                if line.strip():
                    yield f"line {number}", _decoder.decode(line)
            except json.JSONDecodeError as error:
                raise _invalid(path, number, error.msg) from None
    except RecursionError:
        raise Seq2SeqError(f"{path}: the JSON is nested too deeply") from None


def _items(text: str, rest: Iterator[str], path: Path) -> Iterator[Any]:
    """Stream an array, which may lie on one line of any length. `text` is a window on it, read up to `at`."""
    at, lines_before = text.index("[") + 1, 0
    closed = EMPTY_ARRAY.match(text)
    while not closed:
        try:
            value, end = _decoder.raw_decode(text, _after_space(text, at))
            end = _after_space(text, end)
            if not text.startswith((",", "]"), end):
                raise json.JSONDecodeError("Expecting ',' delimiter", text, end)
        except json.JSONDecodeError as error:  # the window may end within the record
            more = "".join(islice(rest, 16))
            if not more or len(text) - at > MAX_LINE:
                cause = f"{error.msg}, or a record of over {MAX_LINE:,} characters" if more else error.msg
                raise _invalid(path, lines_before + error.lineno, cause) from None
            lines_before += text.count("\n", 0, at)
            text, at = text[at:] + more, 0
        else:
            yield value
            at, closed = end + 1, CLOSING.match(text, end)
    if text[closed.end() :].strip() or any(map(str.strip, rest)):
        raise _invalid(path, lines_before + text.count("\n", 0, closed.end()) + 1, "Extra data after the array")


def _after_space(text: str, at: int) -> int:
    found = NOT_SPACE.search(text, at)
    return found.start() if found else len(text)


def _invalid(path: Path, line: int, cause: str) -> Seq2SeqError:
    return Seq2SeqError(
        f"{path}, line {line}: not valid JSON ({cause}). The file must hold a record a line, or one array of records"
    )
