"""Operations that take one row at a time: look-ups, layer norm and dropout."""

import math

from seq2seq.kernels.cpu.formats import CACHE_LINE
from seq2seq.kernels.cpu.lanes import Lanes, load_strided, store_strided, vectors, within
from seq2seq.kernels.cpu.maths import row_seed, uniform
from seq2seq.kernels.cpu.tasks import Task, share
from seq2seq.kernels.cpu.vectors import LANES, compiled, inlined, lane, prefetch, splat, total, where
from seq2seq.kernels.formulas import NORM_EPSILON
from seq2seq.kernels.tensors import Array


@compiled
def gather(task: Task, table: Array, ids: Array, scale: float, out: Array) -> None:
    """out = scale * table[ids]; zeros if the table has no rows."""
    first, last = share(task, len(out), 1)
    for row in range(first, last):
        for column in range(0, out.shape[1] if len(table) and row + 2 < last else 0, CACHE_LINE):
            prefetch(table[ids[row + 2], column:])  # a large table is seldom in cache
        for j in vectors(out.shape[1]):
            out[row, j] = table[ids[row], j] * scale if len(table) else splat(0)


@compiled
def scatter(task: Task, dy: Array, ids: Array, scale: float, d_table: Array) -> None:
    """gather's gradient. Tasks take ids, so each one's sum has a fixed order."""
    for row in range(len(dy)):
        if ids[row] % task.tasks == task.number:
            for j in vectors(dy.shape[1]):
                d_table[ids[row], j] += dy[row, j] * scale


@compiled
def sum_rows(task: Task, x: Array, out: Array) -> None:
    """out += the sum of x's rows. Tasks take columns."""
    first, last = share(task, len(out), LANES)
    sums = out[first:last]
    for row in range(len(x)):
        for j in vectors(len(sums)):
            sums[j] += x[row, first:last][j]


@inlined
def _moments(x: Array) -> tuple[float, float]:
    """The mean, and the reciprocal of the standard deviation."""
    even, odd = splat(0), splat(0)  # two chains of sums hide each other's latency
    for j in vectors(len(x)):
        even, odd = odd, even + x[j]
    mean, even, odd = total(even + odd) * (1 / len(x)), splat(0), splat(0)
    for j in vectors(len(x)):
        centred = within(j, x[j] - mean, 0)
        even, odd = odd, even + centred * centred
    return mean, 1 / math.sqrt(total(even + odd) * (1 / len(x)) + NORM_EPSILON)


@compiled
def norm_forward(task: Task, x: Array, gain: Array, bias: Array, out: Array) -> None:
    for row in range(*share(task, len(x), 1)):
        mean, inverse = _moments(x[row])
        for j in vectors(len(gain)):
            out[row, j] = (x[row, j] - mean) * inverse * gain[j] + bias[j]


@compiled
def norm_backward(task: Task, dy: Array, x: Array, gain: Array, addend: Array, dx: Array, partial: Array) -> None:
    """partial [tasks, 2 * width] gets each task's sums for the gain's gradient and the bias's."""
    width, sums = len(gain), partial[task.number]
    for j in vectors(2 * width):
        sums[j] = 0
    for row in range(*share(task, len(x), 1)):
        mean, inverse = _moments(x[row])
        along_ones, along_x = splat(0), splat(0)
        for j in vectors(width):
            normed = (x[row, j] - mean) * inverse
            d_gain, d_bias = load_strided(sums, j, 2)
            store_strided(sums, j, (d_gain + dy[row, j] * normed, d_bias + dy[row, j]))
            along_ones += dy[row, j] * gain[j]
            along_x += dy[row, j] * gain[j] * normed
        shift, slope = total(along_ones) / width, total(along_x) / width
        for j in vectors(width):
            gradient = (dy[row, j] * gain[j] - shift - (x[row, j] - mean) * inverse * slope) * inverse
            dx[row, j] = gradient + addend[row, j] if len(addend) else gradient


@compiled
def dropout(
    task: Task, x: Array, key: Array, site: int, rate: float, row_rate: float, addend: Array, out: Array
) -> None:
    """out = addend + x with units, and whole rows, zeroed at random. It is its own backward pass."""
    for row in range(*share(task, len(x), 1)):
        seed = row_seed(key[0], row, site)
        keep_row = lane(uniform(seed, Lanes(-1, 0)), 0) >= row_rate
        scale = 1 / (1 - rate) if keep_row else 0.0
        for j in vectors(x.shape[1]):
            kept = where(rate > uniform(seed, j), 0, x[row, j] * scale)
            out[row, j] = kept + addend[row, j] if len(addend) else kept
