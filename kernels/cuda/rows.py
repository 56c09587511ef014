"""Look-ups, sums over rows, layer norm and dropout. A block takes a row, unless it is summing them."""

import math
from collections.abc import Callable

import numpy as np
from numba import cuda

from seq2seq.kernels.cells import ONE, ZERO, Reals
from seq2seq.kernels.cuda.blocks import EVERY_LANE, WARPS, by_block, by_thread, largest, total
from seq2seq.kernels.cuda.intrinsics import as_float32, from_bits, inlined
from seq2seq.kernels.cuda.layout import IN_FLIGHT, STRIP, THREADS, WARP, ceil_div
from seq2seq.kernels.cuda.loops import every
from seq2seq.kernels.formulas import NORM_EPSILON, random_bits, row_seed
from seq2seq.kernels.tensors import Array

BANDS = THREADS // STRIP


@inlined
def gather(table: Array, ids: Array, scale: float, out: Array) -> None:
    """out = scale * table[ids]; zeros if the table has no rows."""
    for row in by_block(len(out)):
        for j in by_thread(out.shape[1]):
            out[row, j] = table[ids[row], j] * scale if len(table) else ZERO


@inlined
def _add_rows_of(id: int, first: int, dy: Array, ids: Array, sums: Array) -> None:
    """One warp's part of the sum of dy's rows that have this id. It looks at 32 rows at once."""
    lane = cuda.threadIdx.x % WARP
    for j in every(lane, THREADS, WARP):
        sums[j] = ZERO
    for start in every(first + cuda.threadIdx.x - lane, len(dy), THREADS):
        matches = cuda.ballot_sync(EVERY_LANE, start + lane < len(dy) and ids[start + lane] == id)
        matches &= EVERY_LANE  # Numba takes it for a signed number
        while matches:
            row = start + cuda.ffs(matches) - 1
            for part in range(WARPS):
                sums[part * WARP + lane] += dy[row, min(part * WARP + lane, dy.shape[1] - 1)]
            matches &= matches - 1


@inlined
def scatter(dy: Array, ids: Array, scale: float, d_table: Array) -> None:
    """gather's gradient. The block of an id's first row sums all of that id's, so the order is fixed."""
    by_warp = cuda.shared.array((WARPS, THREADS), np.float32)
    for row in by_block(len(dy)):
        id, seen = ids[row], ZERO
        for earlier in by_thread(row):
            seen = ONE if ids[earlier] == id else seen
        for start in every(0, 0 if largest(seen) else dy.shape[1], THREADS):
            _add_rows_of(id, row, dy[:, start:], ids, by_warp[cuda.threadIdx.x // WARP])
            cuda.syncthreads()
            summed = ZERO
            for warp in range(WARPS):
                summed += by_warp[warp, cuda.threadIdx.x]
            if start + cuda.threadIdx.x < dy.shape[1]:
                d_table[id, start + cuda.threadIdx.x] += summed * scale
            cuda.syncthreads()


@inlined
def sum_rows(x: Array, out: Array) -> None:
    """out += the sum of x's rows. A block takes a strip of columns, and each band of its threads some of the rows."""
    by_band = cuda.shared.array((BANDS, STRIP), np.float32)
    band, place = cuda.threadIdx.x // STRIP, cuda.threadIdx.x % STRIP
    for strip in by_block(ceil_div(len(out), STRIP)):
        j, summed = strip * STRIP + place, ZERO
        for first in every(band, len(x) if j < len(out) else 0, IN_FLIGHT * BANDS):
            for ahead in range(0, IN_FLIGHT * BANDS, BANDS):
                value = as_float32(x[min(first + ahead, len(x) - 1), j])
                summed += value if first + ahead < len(x) else ZERO
        by_band[band, place] = summed
        cuda.syncthreads()
        if band == 0 and j < len(out):
            for other in range(1, BANDS):
                summed += by_band[other, place]
            out[j] += summed
        cuda.syncthreads()


@inlined
def _moments(x: Array) -> Reals:
    """The mean, and the reciprocal of the standard deviation."""
    summed = squares = ZERO
    for j in by_thread(len(x)):
        summed += x[j]
    mean = total(summed) / np.float32(len(x))
    for j in by_thread(len(x)):
        squares += (x[j] - mean) * (x[j] - mean)
    return mean, ONE / math.sqrt(total(squares) / np.float32(len(x)) + NORM_EPSILON)


@inlined
def norm_forward(x: Array, gain: Array, bias: Array, out: Array) -> None:
    for row in by_block(len(x)):
        mean, inverse = _moments(x[row])
        for j in by_thread(len(gain)):
            out[row, j] = (x[row, j] - mean) * inverse * gain[j] + bias[j]


@inlined
def norm_backward(dy: Array, x: Array, gain: Array, addend: Array, dx: Array, d_gains: Array) -> None:
    """d_gains [tokens, width] gets each row's part of the gain's gradient."""
    for row in by_block(len(x)):
        mean, inverse = _moments(x[row])
        along_ones = along_x = ZERO
        for j in by_thread(len(gain)):
            d_gain = dy[row, j] * (x[row, j] - mean) * inverse
            along_ones, along_x = along_ones + dy[row, j] * gain[j], along_x + d_gain * gain[j]
            d_gains[row, j] = d_gain
        shift, slope = total(along_ones) / np.float32(len(gain)), total(along_x) / np.float32(len(gain))
        for j in by_thread(len(gain)):
            gradient = (dy[row, j] * gain[j] - shift - (x[row, j] - mean) * inverse * slope) * inverse
            dx[row, j] = gradient + addend[row, j] if len(addend) else gradient


@inlined
def _uniform(seed: int, column: int) -> float:
    return from_bits(random_bits(seed, column)) - ONE


@inlined
def dropout(x: Array, key: Array, site: int, rate: float, row_rate: float, addend: Array, out: Array) -> None:
    """out = addend + x with units, and whole rows, zeroed at random. It is its own backward pass."""
    for row in by_block(len(x)):
        seed = row_seed(key[0] + row, site)
        scale = ONE / (ONE - rate) if _uniform(seed, -1) >= row_rate else ZERO
        for j in by_thread(x.shape[1]):
            kept = ZERO if rate > _uniform(seed, j) else x[row, j] * scale
            out[row, j] = kept + addend[row, j] if len(addend) else kept


def fused(first_name: str, second_name: str) -> Callable:
    """Two of dropout and the norms as one kernel. A thread reads only what it wrote itself, so none need wait."""
    first, second = globals()[first_name], globals()[second_name]

    @inlined
    def kernel(first_inputs: tuple, second_inputs: tuple, first_outputs: tuple, second_outputs: tuple) -> None:
        first(*(first_inputs + first_outputs))
        second(*(second_inputs + second_outputs))

    return kernel
