"""Noticing that the two sides of a corpus do not match, from the lengths of their lines.

Long sentences have long translations, so lengths correlate. Where a line was lost, they correlate with
the lengths some lines away instead; where the sides are unrelated, they do not correlate at all.
"""

import logging
from array import array
from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from seq2seq.corpora.formats.bitext import Bitext, Entry
from seq2seq.errors import Seq2SeqError

logger = logging.getLogger(__name__)

SMALLEST_WINDOW, LARGEST_WINDOW = 40, 200
MOST_WINDOWS = 1000
LARGEST_SHIFT = 500
SIGNIFICANT = 5.5  # standard errors; chance alone reaches about 4 in a window's thousand shifts
TOLERATED_SHARE = 0.02  # a large corpus may hold a badly aligned document or two
PROSE_CHARACTERS = 40  # shorter texts, such as terms and labels, need not agree in length
UNRELATED_WINDOWS = 5  # one window without correlation may be chance or a list of names; this many in a row are not
UNRELATED_MISMATCH = 1.1  # the mean distance between two independent standard normal values
MARGIN = 10  # lines dropped beyond each end of a stretch, since lengths place it only roughly
FEW_PAIRS = 50


class Misalignment(NamedTuple):
    start: int
    stop: int
    shift: int | None  # where it begins; None if no shift fits


class AlignmentCheck:
    """Takes the entries of one input, in order, and then judges them."""

    def __init__(self, bitext: Bitext) -> None:
        self._bitext = bitext
        self._lengths = array("H"), array("H")  # of sources and targets; 0 where there is no text
        self._identical = self._filled = 0

    def add(self, entries: Sequence[Entry]) -> None:
        pairs = [entry if isinstance(entry, tuple) else ("", "") for entry in entries]
        for side, lengths in enumerate(self._lengths):
            counts = np.fromiter([len(pair[side]) for pair in pairs], np.int64)
            lengths.frombytes(counts.clip(max=0xFFFF).astype(np.uint16).tobytes())
        same = [source == target for source, target in pairs if source or target]
        self._identical += sum(same)
        self._filled += len(same)

    def verify(self) -> None:
        """Stop if the sides do not match. A short stretch in a long input only gives a warning."""
        self.refuse_copies()
        stretches, share = self._find(MOST_WINDOWS)
        if not stretches:
            return
        finding = f"{self._bitext.name}: {self._described(stretches[0])}"
        if len(stretches) > 1:
            finding += f". There are {len(stretches)} such stretches"
        remedy = "Mend the data, or leave that part out with --drop-misaligned"
        slips_to_the_end = stretches[-1].shift and stretches[-1].stop == len(self._lengths[0])
        if slips_to_the_end or share > TOLERATED_SHARE:
            raise Seq2SeqError(f"{finding}. {remedy}. If it is right, pass --trust-alignment")
        logger.warning("%s. It is only a short stretch. %s", finding, remedy)

    def refuse_copies(self) -> None:
        if self._bitext.from_folder and self._filled < FEW_PAIRS:  # a small catalogue may hold only "OK"
            return
        if self._identical > 0.95 * self._filled:
            raise Seq2SeqError(
                f"{self._bitext.name}: source and target are the same text from {self._bitext.unit} 1 on, in "
                f"{self._identical:,} of {self._filled:,} pairs. Was the same file given twice? "
                "Mend the data or, if it is right, pass --trust-alignment"
            )

    def to_drop(self) -> np.ndarray:
        """Whether each entry lies in or beside a misaligned stretch. This looks at every window, and names each."""
        misaligned = np.zeros(len(self._lengths[0]), bool)
        for stretch in self._find(len(misaligned))[0]:
            misaligned[max(stretch.start - MARGIN, 0) : stretch.stop + MARGIN] = True
            logger.info("%s: %s. That part is left out", self._bitext.name, self._described(stretch))
        return misaligned

    def _described(self, stretch: Misalignment) -> str:
        unit = self._bitext.unit
        end = "the end" if stretch.stop == len(self._lengths[0]) else f"about {unit} {stretch.stop}"
        place = f"out of alignment from about {unit} {stretch.start + 1} to {end}"
        if stretch.shift:
            return f"the sides slip {place}. There, source {unit} N seems to match target {unit} N{stretch.shift:+}"
        return f"the sides seem {place}. The lengths of their sentences are unrelated"

    def _find(self, most_windows: int) -> tuple[list[Misalignment], float]:
        """The misaligned stretches, and the share of the windows that lie in them."""
        source, target = (np.frombuffer(lengths, np.uint16) for lengths in self._lengths)
        size = min(max(len(source) // 4, SMALLEST_WINDOW), LARGEST_WINDOW)
        if len(source) < size:
            return [], 0
        starts = np.linspace(0, len(source) - size, min(2 * len(source) // size, most_windows)).astype(int)
        shifts = [_shift(source, target, start, size) for start in starts]
        stretches: list[Misalignment] = []
        runs = _faulty_runs(shifts)
        for first, last in runs:
            # Each end lies between a faulty window and a sound one nearby.
            low, high = starts[max(first - 3, 0)], starts[min(last + 3, len(starts) - 1)] + size
            evidence = np.concatenate([[0], _evidence(source[low:high], target[low:high]).cumsum()])
            start = low + int(evidence[: starts[first] + size - low].argmin())
            earliest_stop = max(starts[last], start)
            stop = earliest_stop + int(evidence[earliest_stop - low :].argmax())
            if len(source) - stop < MARGIN:
                stop = len(source)
            if stretches and start <= stretches[-1].stop:
                stretches[-1] = stretches[-1]._replace(stop=int(stop))
            else:
                stretches.append(
                    Misalignment(int(start), int(stop), next(filter(None, shifts[first : last + 1]), None))
                )
        return stretches, sum(last - first + 1 for first, last in runs) / len(starts)


def _faulty_runs(shifts: list[int | None]) -> list[tuple[int, int]]:
    """The first and last window of each run that shows a fault."""
    runs = []
    for suspect, group in groupby(range(len(shifts)), key=lambda at: shifts[at] != 0):
        windows = list(group)
        if suspect and (len(windows) >= UNRELATED_WINDOWS or any(shifts[at] for at in windows)):
            runs.append((windows[0], windows[-1]))
    return runs


def _standardised(lengths: np.ndarray) -> np.ndarray:
    """Log lengths with mean 0 and variance 1. Empty lines sit at the mean and outliers are pulled in."""
    logs = np.log(np.maximum(lengths, 1))
    present = logs[lengths > 0]
    if len(present) < 2 or present.std() < 1e-3:
        return np.zeros(len(lengths))
    return np.where(lengths > 0, (logs - present.mean()) / present.std(), 0).clip(-2.5, 2.5)


def _shift(source: np.ndarray, target: np.ndarray, start: int, size: int) -> int | None:
    """How far the targets of a window are displaced: 0 if nothing seems wrong, None if no shift fits."""
    sources, targets = source[start : start + size], target[start : start + size]
    pattern = _standardised(sources)

    def correlation(windows: np.ndarray) -> np.ndarray:
        return (windows @ (pattern - pattern.mean())) / (size * windows.std(-1) * pattern.std() + 1e-9)

    if (unshifted := correlation(_standardised(targets))) > 0.5:
        return 0
    if min(len(set(sources.tolist())), len(set(targets.tolist()))) < 12:
        return 0  # a few sentences repeated, or texts of much the same length, are no evidence
    if any(np.diff(side.astype(int)).std() < side.std() for side in (sources, targets)):
        return 0  # nor are lines sorted by length, which fit any shift
    low = max(start - LARGEST_SHIFT, 0)
    reach = _standardised(target[low : start + size + LARGEST_SHIFT])
    margin = size // 4  # so that the first and last windows can move outwards too
    aligned = start - low + margin
    correlations = correlation(sliding_window_view(np.pad(reach, margin), size)).clip(-0.999, 0.999)
    # A corpus that repeats itself fits at several shifts: take the nearest.
    fitting = np.flatnonzero(correlations >= correlations.max() - 1e-6)
    best = fitting[np.abs(fitting - aligned).argmin()]
    distinct = len(set(zip(sources.tolist(), targets.tolist(), strict=True)))  # a repeated pair is no new evidence
    if np.arctanh(correlations[best]) * np.sqrt(distinct) > SIGNIFICANT and correlations[best] > unshifted + 0.4:
        return int(best - aligned)
    prose = all(np.median(side) >= PROSE_CHARACTERS and side.std() > side.mean() / 5 for side in (sources, targets))
    return None if prose and unshifted < 0.2 and distinct >= 0.45 * LARGEST_WINDOW else 0


def _evidence(sources: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """For each pair, the log-odds that its sides are unrelated, taking their mismatch in length to be exponential."""
    mismatch = np.abs(_standardised(sources) - _standardised(targets))
    filled = (sources > 0) & (targets > 0)
    if not filled.any():
        return np.zeros(len(sources))
    # The mean mismatch of true translations, from the quarter that fit best.
    usual = np.clip(np.quantile(mismatch[filled], 0.25) / np.log(4 / 3), 0.2, 0.5)
    odds = mismatch * (1 / usual - 1 / UNRELATED_MISMATCH) - np.log(UNRELATED_MISMATCH / usual)
    return np.where(filled, odds, 0)
