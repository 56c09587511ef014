"""Cutting a run of pairs into batches that fit a capacity, in target tokens with an END for each pair."""

from collections.abc import Iterator

import numpy as np

from seq2seq.corpora.ragged import Ragged


def source_capacity(capacity: int) -> int:
    """The source tokens that go with a capacity. Batches are cut to it, and buffers are sized by it."""
    return 2 * capacity


def cuts(source_totals: np.ndarray, target_totals: np.ndarray, capacity: int) -> Iterator[tuple[int, int]]:
    """Each batch's first pair, and the pair after its last. A pair that does not fit is a batch of its own.

    The totals are [pairs + 1]: the tokens that come before each pair.
    """
    first = 0
    while first < len(target_totals) - 1:
        too_far = min(
            source_totals.searchsorted(source_totals[first] + source_capacity(capacity), "right"),
            target_totals.searchsorted(target_totals[first] + capacity, "right"),
        )
        last = max(int(too_far) - 1, first + 1)
        yield first, last
        first = last


def passes(sources: Ragged, targets: Ragged, capacity: int) -> Iterator[tuple[int, int]]:
    """The `cuts` of pairs that are in memory."""
    ends = np.arange(len(targets.starts))
    return cuts(sources.starts + ends, targets.starts + ends, capacity)
