"""Updates of the flat parameter buffer. Each clips the gradient, skips it if it is not finite, and zeroes it."""

import math
from collections.abc import Iterator

import numpy as np
from numba import cuda

from seq2seq.kernels.cells import ONE, ZERO
from seq2seq.kernels.cuda.blocks import by_block, by_thread, total
from seq2seq.kernels.cuda.intrinsics import inlined, pasted
from seq2seq.kernels.cuda.layout import GRID, THREADS
from seq2seq.kernels.cuda.loops import every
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

TINY = np.float32(1e-15)


@pasted
def _by_grid(size: int) -> Iterator[int]:
    return every(cuda.blockIdx.x * THREADS + cuda.threadIdx.x, size, GRID * THREADS)


@inlined
def sum_squares(gradient: Array, partial: Array) -> None:
    """A sum for each block."""
    squares = ZERO
    for j in _by_grid(len(gradient)):
        squares += gradient[j] * gradient[j]
    squares = total(squares)
    if cuda.threadIdx.x == 0:
        partial[cuda.blockIdx.x] = squares


@inlined
def _norm(partial: Array) -> float:
    squares = ZERO
    for j in by_thread(len(partial)):
        squares += partial[j]
    return math.sqrt(total(squares))


@inlined
def adamw(
    partial: Array,
    limit: float,
    schedule: Array,  # the rate, and the number of this step
    beta1: float,
    beta2: float,
    decay: float,
    weights: Array,
    gradient: Array,
    moments: Array,  # [2, parameters]: running means of the gradient and of its square
) -> None:
    clip, rate, step = clipping(_norm(partial), limit), schedule[0], schedule[1]
    stride, correction = rate / bias_correction(beta1, step), ONE / bias_correction(beta2, step)
    for j in _by_grid(len(weights)):
        if clip:
            mean, square = adam_moments(moments[0, j], moments[1, j], gradient[j] * clip, beta1, beta2)
            weights[j] = adamw_step(weights[j], mean, square, stride, correction, rate, decay)
            moments[0, j], moments[1, j] = mean, square
        gradient[j] = ZERO


@inlined
def sgd(partial: Array, limit: float, schedule: Array, weights: Array, gradient: Array) -> None:
    stride = schedule[0] * clipping(_norm(partial), limit)
    for j in _by_grid(len(weights)):
        if stride:
            weights[j] -= stride * gradient[j]
        gradient[j] = ZERO


@inlined
def momentum(partial: Array, limit: float, beta: float, gradient: Array, mean: Array) -> None:
    """Update the gradient's running mean, and leave Nesterov's look-ahead in the gradient's place."""
    clip = clipping(_norm(partial), limit)
    for j in _by_grid(len(gradient)):
        if clip:
            mean[j], gradient[j] = nesterov(mean[j], gradient[j] * clip, beta)
        else:
            gradient[j] = ZERO


@inlined
def row_step(
    update: Array,
    schedule: Array,
    beta: float,
    size: float,
    decay: float,
    weights: Array,
    gradient: Array,  # only to be cleared
    squares: Array,  # [rows]: the running mean of each row's mean square
) -> None:
    rate, correction = schedule[0], ONE / bias_correction(beta, schedule[1])
    for row in by_block(len(weights)):
        before, summed = squares[row], ZERO  # read before the threads meet, since one then writes it
        for j in by_thread(weights.shape[1]):
            summed += update[row, j] * update[row, j]
        square = moving_average(before, total(summed) / np.float32(weights.shape[1]), beta)
        stride = over_root_mean_square(rate * size, square, correction)
        for j in by_thread(weights.shape[1]):
            weights[row, j] = decayed_step(weights[row, j], stride * update[row, j], rate, decay)
            gradient[row, j] = ZERO
        if cuda.threadIdx.x == 0:
            squares[row] = square


@inlined
def blend(x: Array, a: float, y: Array, b: float, partial: Array, out: Array) -> None:
    scale = a / (_norm(partial) + TINY) if len(partial) else a
    for row in by_block(len(x)):
        for j in by_thread(x.shape[1]):
            out[row, j] = scale * x[row, j] + b * y[row, j]
