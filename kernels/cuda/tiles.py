"""A warp's product of 16 rows of one array by 8 rows of another, along their rows, in each format.

Lane 4g + q holds four of the sums: rows g and g + 8, by columns 2q and 2q + 1. Operands go straight from memory to
registers, 16 bytes at a time. Rows past an array's end repeat its last, and what they add up to is ignored.
"""

from collections.abc import Callable
from typing import NamedTuple

from numba import cuda

from seq2seq.kernels.cells import Real, Reals
from seq2seq.kernels.cuda.intrinsics import eight_halves, four_floats, inlined, mma, pasted
from seq2seq.kernels.cuda.layout import WARP
from seq2seq.kernels.tensors import Array


class Tile(NamedTuple):
    left: Callable  # (array, first row, first inner value): this lane's share of that operand
    right: Callable
    multiply_add: Callable  # (left, right, sums)


@inlined
def corner() -> tuple[int, int]:
    """The row and column of this lane's first sum."""
    return cuda.threadIdx.x % WARP // 4, cuda.threadIdx.x % 4 * 2


@pasted
def _row(array: Array, row: int) -> Array:
    return array[min(row, len(array) - 1)]


# bf16, on the tensor cores. A sum does not depend on how the inner values are numbered, as long as both operands
# agree. So lane 4g + q takes eight consecutive ones from row g, and gives four to each of two instructions.


@inlined
def _right_halves(array: Array, row: int, inner: int) -> Reals:
    g, two_q = corner()
    return eight_halves(_row(array, row + g), inner + 4 * two_q)


@inlined
def _left_halves(array: Array, row: int, inner: int) -> tuple[Reals, Reals]:
    return _right_halves(array, row, inner), _right_halves(array, row + 8, inner)


@inlined
def _multiply_halves(left: Reals, right: Reals, sums: Reals) -> Reals:
    upper, lower = left
    sums = mma((upper[0], lower[0], upper[1], lower[1]), (right[0], right[1]), sums)
    return mma((upper[2], lower[2], upper[3], lower[3]), (right[2], right[3]), sums)


# float32, on any GPU. Each lane reads the rows of its own sums.


@inlined
def _left_floats(array: Array, row: int, inner: int) -> tuple[Reals, Reals]:
    row += corner()[0]
    return four_floats(_row(array, row), inner), four_floats(_row(array, row + 8), inner)


@inlined
def _right_floats(array: Array, row: int, inner: int) -> tuple[Reals, Reals]:
    row += corner()[1]
    return four_floats(_row(array, row), inner), four_floats(_row(array, row + 1), inner)


@inlined
def _dot(a: Reals, b: Reals, so_far: Real) -> Real:
    return so_far + a[0] * b[0] + a[1] * b[1] + a[2] * b[2] + a[3] * b[3]


@inlined
def _multiply_floats(left: Reals, right: Reals, sums: Reals) -> Reals:
    (upper, lower), (even, odd) = left, right
    return _dot(upper, even, sums[0]), _dot(upper, odd, sums[1]), _dot(lower, even, sums[2]), _dot(lower, odd, sums[3])


TILES = {
    "bf16": Tile(_left_halves, _right_halves, _multiply_halves),
    "float32": Tile(_left_floats, _right_floats, _multiply_floats),
}
