"""Which launches must wait for which, from the memory that each reads and writes.

The rest may overlap: a layer's two directions do, and weights' gradients run beside the rest of the backward pass.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from seq2seq.kernels.arguments import address
from seq2seq.kernels.cuda.memory import extent
from seq2seq.kernels.tensors import Array, Tensor


class Region(NamedTuple):
    """An array's memory, in bytes."""

    start: int
    end: int
    pitch: int  # from one row to the next
    length: int  # of a row


class Access(NamedTuple):
    reads: set[Region]
    writes: set[Region]


def _within(value: Any) -> Iterator[Array | Tensor]:
    if isinstance(value, tuple):
        for each in value:
            yield from _within(each)
    elif isinstance(value, Tensor) or hasattr(value, "__len__"):
        yield value


def _regions(values: list[Array | Tensor]) -> Iterator[Region]:
    for each in values:
        array = each.data if isinstance(each, Tensor) else each
        if size := extent(array):
            rows = (array.strides[0], extent(array[0])) if len(array.shape) > 1 else (size, size)
            yield Region(address(array), address(array) + size, *rows)


def access_of(inputs: tuple, outputs: tuple) -> Access:
    """A tensor's count is read, even if it is an output's."""
    counts = [each.count for each in _within((inputs, outputs)) if isinstance(each, Tensor)]
    return Access(set(_regions([*_within(inputs), *counts])), set(_regions([*_within(outputs)])))


def _overlapping(regions: list[Region]) -> dict[Region, list[Region]]:
    """The regions that may share memory with each. Different columns of the same array do not."""
    (starts, ends, pitches, lengths), found = np.array(regions, np.int64).reshape(-1, 4).T, {}
    for one in regions:
        offsets = (starts - one.start) % one.pitch
        beside = (pitches == one.pitch) & (offsets >= one.length) & (offsets + lengths <= one.pitch)
        found[one] = [regions[at] for at in np.flatnonzero((starts < one.end) & (ends > one.start) & ~beside)]
    return found


def waits_of(launches: list[Access]) -> list[list[int]]:
    """For each launch, the earlier ones that it conflicts with, but for those that the others have waited for."""
    overlapping = _overlapping(list({region for each in launches for region in each.reads | each.writes}))
    readers, writers = defaultdict[Region, int](int), defaultdict[Region, int](int)  # a bit for each launch so far
    waits, ancestors = [], list[int]()
    for at, (reads, writes) in enumerate(launches):
        conflicts = 0
        for mine, theirs in (reads, writers), (writes, writers), (writes, readers):
            for other in (other for region in mine for other in overlapping[region]):
                conflicts |= theirs[other]
        direct, implied = [], 0
        while remaining := conflicts & ~implied:
            direct.append(remaining.bit_length() - 1)
            implied |= ancestors[direct[-1]]
        waits.append(direct)
        ancestors.append(implied | 1 << at)
        for mine, users in (reads, readers), (writes, writers):
            for region in mine:
                users[region] |= 1 << at
    return waits
