"""Moses n-best lists: `index ||| text ||| features ||| score`, with lines indexed from 0."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from seq2seq.corpora.lines import read_lines
from seq2seq.errors import Seq2SeqError

BARS = "|||"
ESCAPED_BARS = "&#124;" * 3  # Moses's own escape, so that a text never adds a field
_FORM = "index ||| text ||| features ||| score"


class Candidate(NamedTuple):
    source: int  # the index of the line that it translates
    text: str
    features: str
    score: float
    more: tuple[str, ...] = ()  # further fields, such as alignments


def nbest_line(index: int, text: str, features: str, score: float, *more: str) -> str:
    return f" {BARS} ".join([str(index), text.replace(BARS, ESCAPED_BARS), features, f"{score:.4f}", *more])


def read_nbest(path: Path, encoding: str | None = None) -> Iterator[Candidate]:
    """Stream a list, whose indices must never fall. Blank lines are passed over."""
    latest = 0
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip():
            continue
        try:
            candidate = _parse(line)
            if candidate.source < latest:
                raise ValueError(f"index {candidate.source} follows {latest}. Put the list in order with `sort -s -n`")
        except ValueError as error:
            raise Seq2SeqError(f"{path}, line {number}: {error}") from None
        latest = candidate.source
        yield candidate


def _parse(line: str) -> Candidate:
    fields = [field.strip() for field in line.split(BARS)]
    if len(fields) < 4 or not fields[0].isdecimal() or len(fields[0]) > 18:
        raise ValueError(f"expected `{_FORM}`, with a whole number for the index")
    index, text, features, written, *more = fields
    try:
        score = float(written)
    except ValueError:
        score = math.nan
    if not math.isfinite(score):
        raise ValueError(f"the score is {written[:40]!r}, not a finite number such as -4.25. A line is `{_FORM}`")
    return Candidate(int(index), text.replace(ESCAPED_BARS, BARS), features, score, tuple(more))
