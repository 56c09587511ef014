"""Our own matrix product, and the copies that it and cuBLAS multiply.

Ours reads the row count on the device, rounds as it loads, and adds the bias and the addend, all in one launch.
Each of its sums has one fixed order, so a row's result does not depend on its batch.
"""

from collections.abc import Callable

import numpy as np
from numba import cuda

from seq2seq.kernels.cells import ZERO, Real, Reals
from seq2seq.kernels.cuda.blocks import WARPS, by_block, by_thread
from seq2seq.kernels.cuda.intrinsics import inlined, rounded
from seq2seq.kernels.cuda.layout import SQUARE, STEPS, TILE, TILE_THREADS, WARP, ceil_div
from seq2seq.kernels.cuda.loops import every
from seq2seq.kernels.cuda.tiles import TILES, corner
from seq2seq.kernels.tensors import Array

_SQUARE = SQUARE, SQUARE + 1  # the extra column spreads each column over the banks of shared memory


@inlined
def cast(x: Array, out: Array) -> None:
    """out = x in out's format, and zeros in its other rows and columns."""
    for row in by_block(len(out)):
        for j in by_thread(out.shape[1]):
            out[row, j] = rounded(x[row, j] if row < len(x) and j < x.shape[1] else ZERO, out)


@inlined
def cast_transposed(x: Array, out: Array) -> None:
    """Likewise for x.T, by way of shared memory, so that both reads and writes run along rows."""
    square = cuda.shared.array(_SQUARE, np.float32)
    warp, lane, across = cuda.threadIdx.x // WARP, cuda.threadIdx.x % WARP, ceil_div(out.shape[1], SQUARE)
    for at in by_block(ceil_div(len(out), SQUARE) * across):
        top, first = at // across * SQUARE, at % across * SQUARE
        for i in every(warp, SQUARE, WARPS):
            square[i, lane] = x[first + i, top + lane] if first + i < len(x) and top + lane < x.shape[1] else ZERO
        cuda.syncthreads()
        for i in every(warp, SQUARE, WARPS):
            if top + i < len(out) and first + lane < out.shape[1]:
                out[top + i, first + lane] = rounded(square[lane, i], out)
        cuda.syncthreads()


@inlined
def _start(bias: Array, addend: Array, row: int, column: int) -> Real:
    """Either may be absent."""
    from_bias = bias[column] if column < len(bias) else ZERO
    return from_bias + (addend[row, column] if row < len(addend) and column < addend.shape[1] else ZERO)


@inlined
def start_sums(bias: Array, addend: Array, out: Array) -> None:
    """What cuBLAS will add its product to."""
    for row in by_block(len(out)):
        for j in by_thread(out.shape[1]):
            out[row, j] = _start(bias, addend, row, j)


@inlined
def _start_tile(bias: Array, addend: Array, row: int, column: int) -> Reals:
    a, b = _start(bias, addend, row, column), _start(bias, addend, row, column + 1)
    return a, b, _start(bias, addend, row + 8, column), _start(bias, addend, row + 8, column + 1)


@inlined
def _start_band(bias: Array, addend: Array, row: int, column: int) -> Reals:
    """A band is four tiles side by side: 16 rows by 32 columns."""
    a, b = _start_tile(bias, addend, row, column), _start_tile(bias, addend, row, column + 8)
    return a, b, _start_tile(bias, addend, row, column + 16), _start_tile(bias, addend, row, column + 24)


@inlined
def _store_band(band: Reals, out: Array, row: int, column: int) -> None:
    for tile in range(4):
        for at in range(4):
            i, j = row + at // 2 * 8, column + 8 * tile + at % 2
            if i < len(out) and j < out.shape[1]:
                out[i, j] = band[tile][at]


def product(weight_format: str) -> Callable:
    (left, right, multiply_add), step = TILES[weight_format], STEPS[weight_format]

    @inlined
    def multiply_band(rows: Reals, columns: Reals, band: Reals) -> Reals:
        a, b = multiply_add(rows, columns[0], band[0]), multiply_add(rows, columns[1], band[1])
        return a, b, multiply_add(rows, columns[2], band[2]), multiply_add(rows, columns[3], band[3])

    @inlined
    def kernel(x: Array, weight: Array, bias: Array, addend: Array, out: Array) -> None:
        """out = x @ weight.T + bias + addend. Each of a block's four warps takes two bands."""
        warp, across, (g, two_q) = cuda.threadIdx.x // WARP, ceil_div(len(weight), TILE), corner()
        for at in by_block(ceil_div(len(x), TILE) * across):
            top, first = at // across * TILE + warp // 2 * 32, at % across * TILE + warp % 2 * 32
            if top >= len(x) or first >= len(weight):
                continue
            upper = _start_band(bias, addend, top + g, first + two_q)
            lower = _start_band(bias, addend, top + 16 + g, first + two_q)
            for k in every(0, x.shape[1], step):
                a, b = right(weight, first, k), right(weight, first + 8, k)
                columns = a, b, right(weight, first + 16, k), right(weight, first + 24, k)
                upper = multiply_band(left(x, top, k), columns, upper)
                lower = multiply_band(left(x, top + 16, k), columns, lower)
            _store_band(upper, out, top + g, first + two_q)
            _store_band(lower, out, top + 16 + g, first + two_q)

    kernel.bounds = TILE_THREADS, 3
    return kernel
