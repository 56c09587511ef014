"""Beam search over a batch of sentences. Greedy search is a beam of one.

A step is recorded once and then repeats, without Python, until every sentence has ended.
"""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple, Protocol

import numpy as np

from seq2seq.corpora.ragged import Ragged
from seq2seq.decoding.settings import SearchSettings
from seq2seq.kernels.beams import LONGEST_PHRASE
from seq2seq.kernels.devices import Device, Program
from seq2seq.kernels.tensors import Beams, Hypotheses, Previewed, Rules, Tensor
from seq2seq.text.tokenizer import END, STAND_INS, START

MARGIN_PER_BEAM = 0.5  # how far behind, in log-probability, a hypothesis may fall for each place in the beam
SPARE_TOKENS = 6  # beyond the longest translation that the corpus suggests
_BITS = {id: 1 << number for number, id in enumerate(STAND_INS)}


class Scorer(Protocol):
    """All that the search knows of a model, or of several."""

    scale: float  # multiplies the logits

    def start(self, program: Program, beams: Beams) -> None:
        """Record the reading of the sources. Each sentence then has one row."""

    def fill(self, sources: Ragged) -> None:
        """Set the sources for the next run."""

    def score(self, program: Program, beams: Beams) -> Tensor | Previewed:
        """Record one step, and return each row's logits for its next token."""

    def follow(self, program: Program, beams: Beams) -> None:
        """Record the move of each row's state from its parent."""


class Hypothesis(NamedTuple):
    ids: list[int]  # without END
    score: float  # log-probability / length ** length_penalty, with END in both
    token_scores: list[float]  # log-probabilities, END's last


class BeamSearch:
    def __init__(
        self,
        device: Device,
        scorer: Scorer,
        settings: SearchSettings,
        sentences: int,
        steps: int,
        unwritable: Sequence[int],
        threads: int = 1,
    ) -> None:
        """It takes `sentences` at a time, each of up to `steps` tokens."""
        self.device, self.scorer, self.settings, self.steps = device, scorer, settings, steps
        rows = sentences * settings.beam

        def integers(*shape: int) -> np.ndarray:
            return device.zeros(*shape, dtype=np.int32)

        def hypotheses() -> Hypotheses:
            return Hypotheses(
                integers(rows, steps), device.zeros(rows, steps), device.zeros(rows), integers(rows), integers(rows)
            )

        self.beams = beams = Beams(
            last=device.tensor(rows, dtype=np.int32),
            parents=integers(rows),
            spans=device.tensor(sentences, 2, dtype=np.int32),
            sentences=integers(rows),
            limits=integers(sentences, 2),
            live=hypotheses(),
            finished=hypotheses(),
            found=integers(sentences),
        )
        self._unwritable = integers(len(unwritable))
        device.write(self._unwritable, unwritable)
        margin = MARGIN_PER_BEAM * settings.beam if settings.results == 1 else math.inf
        normalise = int(settings.scores or settings.beam > 1)
        rules = Rules(
            END,
            STAND_INS.start,
            len(STAND_INS),
            scorer.scale,
            float(settings.length_penalty),
            margin,
            normalise,
            int(settings.exact),
        )

        self._start, self._step = device.program(threads), device.program(threads)
        scorer.start(self._start, beams)
        self._step.advance_beams(scorer.score(self._step, beams), beams, rules, self._unwritable)
        scorer.follow(self._step, beams)

    def __call__(self, sources: list[list[int]], length_ratio: float) -> list[list[Hypothesis]]:
        """Each source's best hypotheses, best first. They hold each of the source's stand-ins exactly once."""
        write, beams, count = self.device.write, self.beams, len(sources)
        rows = np.arange(count + 1)
        self.scorer.fill(Ragged.of(sources))
        write(beams.last, np.full(count, START))
        write(beams.spans, rows[:-1, None] + (0, 1))
        for each in beams.parents, beams.sentences:
            write(each, rows[:-1])
        for each in beams.live.scores, beams.live.lengths, beams.found:
            write(each, np.zeros(count))
        write(beams.live.pending, list(map(_stand_in_bits, sources)))
        limits = [min(self.steps, length_limit(len(ids), length_ratio)) for ids in sources]
        repeats = [most_repeats(ids, self.settings.repeats) for ids in sources]
        write(beams.limits, list(zip(limits, repeats, strict=True)))
        self._start.run()
        self._step.run(repeat_while=beams.last.count)
        return self._results(count)

    def _results(self, count: int) -> list[list[Hypothesis]]:
        beam, results = self.settings.beam, []
        tokens, token_scores, scores, lengths, _ = (
            self.device.read(each[: count * beam]) for each in self.beams.finished
        )
        scores, lengths = scores.tolist(), lengths.tolist()
        for sentence, found in enumerate(self.device.read(self.beams.found)[:count].tolist()):
            rows = sorted(range(sentence * beam, sentence * beam + found), key=scores.__getitem__, reverse=True)
            results.append(
                [
                    Hypothesis(
                        tokens[row, : lengths[row] - 1].tolist(),
                        scores[row],
                        token_scores[row, : lengths[row]].tolist(),
                    )
                    for row in rows[: self.settings.results]
                ]
            )
        return results


def _stand_in_bits(ids: list[int]) -> int:
    return sum(map(_BITS.__getitem__, _BITS.keys() & ids))


def length_limit(source_length: int, length_ratio: float) -> int:
    """The most tokens for a translation, END included."""
    return math.ceil(max(length_ratio, 1) * (source_length + 1)) + SPARE_TOKENS


def most_repeats(ids: list[int], least: int) -> int:
    """The most times that one phrase stands in a row, or `least`. A started repeat counts as a whole one."""
    if least > 1 and len(set(pairwise(ids))) == len(ids) - 1:  # a third time would repeat a pair of tokens
        return least
    most = least
    for period in range(1, LONGEST_PHRASE + 1):
        run = 0  # of tokens that equal the one a period earlier
        for id, earlier in zip(ids[period:], ids, strict=False):
            run = run + 1 if id == earlier else 0
            if run > period * (most - 1):
                most += 1
    return most
