"""How weights are laid out for the matrix product."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from seq2seq.kernels.cpu.machine import instruction_set
from seq2seq.kernels.tensors import Array

# bf16 is held as the top half of a float32. The integer formats carry a scale for each row and block.
DTYPES = {"float32": np.float32, "bf16": np.uint16, "int16": np.int16, "int8": np.int8}
CACHE_LINE = 16  # float32s
CHUNK = 96  # rows of the left operand that are quantised, and kept in cache, at a time
STRIP = 64  # likewise for rows of a weight's gradient; a multiple of every panel
QUERIES = 16  # likewise for rows of attention's scores
LOGIT_ROWS = 48  # likewise for rows of logits
PREVIEW_ROWS = 12  # and of previewed ones, whose weights are far fewer


def block_words(itemsize: int) -> int:
    """The 32-bit words of a row in one block of the inner dimension. A panel's block stays in the nearest cache."""
    return 64 if itemsize == 1 else 256


def scratch_words(itemsize: int) -> int:
    """The distance between quantised rows: an odd number of cache lines keeps them out of each other's sets."""
    return block_words(itemsize) + 16


class Packed(NamedTuple):
    """The right operand of a product, [inner, columns], cut into blocks of rows and panels of columns.

    Consecutive inner values fill a 32-bit word, which is what the multiply-add instructions take.
    """

    panels: Array  # [blocks, panels, words, panel columns * values in a word]
    scales: Array  # float32 [blocks, padded columns]
    offsets: Array  # int32 [blocks, padded columns]: where sums start, to cancel unsigned bytes' shift
    bias: Array  # float32 [padded columns]


class Quantised(NamedTuple):
    """Each thread's scratch copy of part of a left operand, in the weights' format."""

    values: Array  # [threads, CHUNK, a block's values and a margin]
    scales: Array  # float32 [threads, CHUNK]


class SparseRows(NamedTuple):
    ids: Array  # int32 [rows, capacity]: columns, ascending
    values: Array  # float32 [rows, capacity]
    counts: Array  # int32 [rows]


def packed_like(allocate: Callable, inner: int, columns: int, dtype: DTypeLike, blocks: int | None = None) -> Packed:
    """Room for a right operand of this shape."""
    itemsize, panel = np.dtype(dtype).itemsize, instruction_set().panel
    words, panels = math.ceil(inner * itemsize / 4), math.ceil(columns / panel)
    blocks = blocks or math.ceil(words / block_words(itemsize))
    return Packed(
        allocate(blocks, panels, min(words, block_words(itemsize)), panel * 4 // itemsize, dtype=dtype),
        allocate(blocks, panels * panel, dtype=np.float32),
        allocate(blocks, panels * panel, dtype=np.int32),
        allocate(panels * panel, dtype=np.float32),
    )
