"""The sizes and formats on which kernels and the code that launches them agree."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from seq2seq.kernels.tensors import Array

WARP = 32
THREADS = 256  # in a block, unless a kernel says otherwise
GRID = 1024  # the most blocks in a launch; each then takes every GRIDth row or tile
ALIGNED = 8  # values: rows are a multiple of this apart, since wide loads need addresses that divide by 16
IN_FLIGHT = 8  # loads that a thread starts before it needs the first, in a long sum
STRIP = 8  # columns that one block sums over all rows: a sector of memory
SQUARE = 32  # the side of a square that one block transposes
TILE = 64  # the side of a square of a product that one block computes
TILE_THREADS = 128
UNITS = 16  # of a recurrent layer, in one block
AHEAD = 4  # steps of a recurrent product whose operands are loaded together; its kernel spells out four
MOST_GATES = 4
PRODUCTS = MOST_GATES * UNITS + 4  # floats of shared memory for each sequence; the 4 spreads them over its banks

DTYPES = {"float32": np.float32, "bf16": np.uint16}  # bf16 is held as the top half of a float32
STEPS = {"float32": 4, "bf16": 32}  # inner values that a warp multiplies at a time


def ceil_div(size: int, divisor: int) -> int:
    return (size + divisor - 1) // divisor


def padded(size: int, multiple: int) -> int:
    return ceil_div(size, multiple) * multiple


@dataclass(eq=False)
class Packed:
    """The right operand of a product, in the format that is multiplied."""

    values: Array  # [columns, inner size], padded with zeros: the first to be ALIGNED, the second to whole steps
    format: str
    bias: Array = None  # the parameter itself, not a copy


class Teams(NamedTuple):
    """What the blocks of a recurrence work together with."""

    members: int  # blocks in a team
    shares: Array  # [members * gates * UNITS, padded hidden size and a margin]: each member's weights
    board: Array  # [teams * 2 * sequences in a group, values * padded hidden size]: where members post their values
    counters: Array  # int32 [teams, a cache line]: arrivals at each team's meetings
