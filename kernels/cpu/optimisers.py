"""Updates of the flat parameter buffer. Each clips the gradient, skips it if it is not finite, and zeroes it."""

import math

from seq2seq.kernels.cpu.formats import CACHE_LINE
from seq2seq.kernels.cpu.lanes import vectors
from seq2seq.kernels.cpu.tasks import Task, share
from seq2seq.kernels.cpu.vectors import compiled, inlined, splat, total
from seq2seq.kernels.formulas import (
    adam_moments,
    adamw_step,
    bias_correction,
    clipping,
    decayed_step,
    moving_average,
    nesterov,
    over_root_mean_square,
)
from seq2seq.kernels.tensors import Array


@compiled
def sum_squares(task: Task, gradient: Array, partial: Array) -> None:
    first, last = share(task, len(gradient), CACHE_LINE)
    mine, even, odd = gradient[first:last], splat(0), splat(0)
    for j in vectors(len(mine)):
        even, odd = odd, even + mine[j] * mine[j]
    partial[task.number] = total(even + odd)


@inlined
def _added(partial: Array) -> float:
    squares = 0.0
    for each in range(len(partial)):
        squares += partial[each]
    return squares


@inlined
def _clipping(partial: Array, limit: float) -> float:
    return clipping(math.sqrt(_added(partial)), limit)


@compiled
def adamw(
    task: Task,
    weights: Array,
    gradient: Array,
    moments: Array,  # [2, parameters]: running means of the gradient and of its square
    partial: Array,
    limit: float,
    schedule: Array,  # the rate, and the number of this step
    beta1: float,
    beta2: float,
    decay: float,
) -> None:
    first, last = share(task, len(weights), CACHE_LINE)
    w, g, mean, square = (weights[first:last], gradient[first:last], moments[0, first:last], moments[1, first:last])
    clip, rate, step = _clipping(partial, limit), schedule[0], schedule[1]
    stride, correction = rate / bias_correction(beta1, step), 1 / bias_correction(beta2, step)
    for j in vectors(len(w)):
        if clip:
            m, v = adam_moments(mean[j], square[j], g[j] * clip, beta1, beta2)
            mean[j], square[j] = m, v
            w[j] = adamw_step(w[j], m, v, stride, correction, rate, decay)
        g[j] = 0


@compiled
def sgd(task: Task, weights: Array, gradient: Array, partial: Array, limit: float, schedule: Array) -> None:
    first, last = share(task, len(weights), CACHE_LINE)
    w, g, stride = weights[first:last], gradient[first:last], schedule[0] * _clipping(partial, limit)
    for j in vectors(len(w)):
        if stride:
            w[j] -= stride * g[j]
        g[j] = 0


@compiled
def momentum(task: Task, gradient: Array, mean: Array, partial: Array, limit: float, beta: float) -> None:
    """Update the gradient's running mean, and leave Nesterov's look-ahead in the gradient's place."""
    first, last = share(task, len(gradient), CACHE_LINE)
    g, running, clip = gradient[first:last], mean[first:last], _clipping(partial, limit)
    for j in vectors(len(g)):
        if clip:
            running[j], g[j] = nesterov(running[j], g[j] * clip, beta)
        else:
            g[j] = 0


@compiled
def row_step(
    task: Task,
    weights: Array,
    update: Array,
    gradient: Array,  # only to be cleared
    squares: Array,  # [rows]: the running mean of each row's mean square
    schedule: Array,
    beta: float,
    size: float,
    decay: float,
) -> None:
    rate, correction = schedule[0], 1 / bias_correction(beta, schedule[1])
    for row in range(*share(task, len(weights), 1)):
        w, u, sums = weights[row], update[row], splat(0)
        for j in vectors(len(w)):
            sums += u[j] * u[j]
        squares[row] = moving_average(squares[row], total(sums) / len(w), beta)
        stride = over_root_mean_square(rate * size, squares[row], correction)
        for j in vectors(len(w)):
            w[j] = decayed_step(w[j], stride * u[j], rate, decay)
            gradient[row, j] = 0


@compiled
def blend(task: Task, x: Array, a: float, y: Array, b: float, out: Array, partial: Array) -> None:
    scale = a / math.sqrt(_added(partial) + 1e-30) if len(partial) else a
    for row in range(*share(task, len(x), 1)):
        for j in vectors(x.shape[1]):
            out[row, j] = scale * x[row, j] + b * y[row, j]
