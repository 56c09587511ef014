"""Scoring files of given translations, and re-ranking another system's. Both stream, in flat memory."""

import logging
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import groupby, islice, tee
from pathlib import Path
from typing import TypeVar

from seq2seq.corpora.formats.aligned import aligned_pairs
from seq2seq.corpora.lines import read_lines
from seq2seq.decoding.moses import Candidate, read_nbest
from seq2seq.errors import Seq2SeqError
from seq2seq.translator import Location, Translator

log = logging.getLogger(__name__)

T = TypeVar("T")

_CHUNK = 2048  # pairs


def score_files(
    translator: Translator, source: Location, target: Location, encoding: str | None = None
) -> Iterator[list[float]]:
    """For each line of `target`, its tokens' log-probabilities given the same line of `source`, </s> last."""
    paths = Path(source), Path(target)
    return _token_scores(translator, _checked_first(lambda: aligned_pairs(*paths, encoding), paths))


def rescore(
    translator: Translator,
    source: Location,
    nbest: Location,
    weight: float = 0.5,
    length_penalty: float = 0.0,
    encoding: str | None = None,
) -> Iterator[list[Candidate]]:
    """For each line of `source`, its candidates in the Moses list `nbest`, best first.

    The new score is (1 - weight) * the old one + weight * our log-probability / tokens ** length_penalty.
    """
    if not (0 <= weight <= 1 and 0 <= length_penalty <= 4):
        raise Seq2SeqError("the weight must be from 0 to 1, and the length penalty from 0 to 4")
    paths = Path(source), Path(nbest)
    lines, ahead = tee(_checked_first(lambda: _with_candidates(*paths, encoding), paths))
    scores = _token_scores(translator, ((line, each.text) for line, candidates in ahead for each in candidates))

    def rescored(candidate: Candidate, token_scores: list[float]) -> Candidate:
        ours = sum(token_scores) / len(token_scores) ** length_penalty
        features = f"{candidate.features} rescore= {ours:.4f}".lstrip()
        return candidate._replace(features=features, score=(1 - weight) * candidate.score + weight * ours)

    missing = 0
    for line, candidates in lines:
        missing += bool(line.strip()) and not candidates
        yield sorted((rescored(each, next(scores)) for each in candidates), key=lambda each: -each.score)
    if missing:
        log.warning("%s has no candidate for %d of the lines of %s", nbest, missing, source)


def _with_candidates(source: Path, nbest: Path, encoding: str | None) -> Iterator[tuple[str, list[Candidate]]]:
    groups = ((index, list(group)) for index, group in groupby(read_nbest(nbest, encoding), lambda each: each.source))
    waiting, count = next(groups, None), 0
    empty = waiting is None
    for count, line in enumerate(read_lines(source, encoding), 1):
        if empty and line.strip():
            raise Seq2SeqError(f"{nbest} is empty, so there is nothing to re-rank")
        if waiting and waiting[0] == count - 1:
            yield line, waiting[1]
            waiting = next(groups, None)
        else:
            yield line, []
    if waiting:
        raise Seq2SeqError(
            f"{nbest} has the index {waiting[0]}, but {source} has {count:,} lines. Indices count from 0"
        )


def _checked_first(read: Callable[[], Iterator[T]], paths: Iterable[Path]) -> Iterator[T]:
    """Reading is quick, so a fault shows before any result does. A pipe can be read only once."""
    if all(path.is_file() for path in paths):
        deque(read(), maxlen=0)
    return read()


def _token_scores(translator: Translator, pairs: Iterator[tuple[str, str]]) -> Iterator[list[float]]:
    before = 0
    while chunk := list(islice(pairs, _CHUNK)):
        try:
            yield from translator.token_scores(*zip(*chunk, strict=True))
        except Seq2SeqError as error:  # it numbers the pairs within the chunk
            raise Seq2SeqError(f"after the first {before:,} pairs, {error}" if before else str(error)) from error
        before += len(chunk)
