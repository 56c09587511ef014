"""The softmax over the vocabulary: the loss with its exact gradient, and given labels' scores. A block takes a row."""

import math
from collections.abc import Iterator

import numpy as np
from numba import cuda

from seq2seq.kernels.beams import NEVER
from seq2seq.kernels.cells import ONE, ZERO, Reals
from seq2seq.kernels.cuda.blocks import by_block, by_thread, exp, largest, total
from seq2seq.kernels.cuda.intrinsics import inlined, pasted, rounded
from seq2seq.kernels.cuda.layout import THREADS
from seq2seq.kernels.cuda.loops import every
from seq2seq.kernels.formulas import symmetric_kl_gradient
from seq2seq.kernels.tensors import Array

LOWEST = np.finfo(np.float32).min  # unlike -inf, it can be subtracted from itself


@inlined
def _logit(row: Array, bias: Array, j: int) -> float:
    at = min(j, len(row) - 1)  # a load within a branch would have to finish before the next could start
    logit = row[at] + (bias[at] if len(bias) else ZERO)
    return logit if j < len(row) else NEVER


@pasted
def by_four(size: int) -> Iterator[int]:
    """Where this thread's groups of `four_logits` start."""
    return every(cuda.threadIdx.x, size, 4 * THREADS)


@inlined
def four_logits(row: Array, bias: Array, j: int) -> Reals:
    """THREADS apart, and loaded together. Past the row's end they are NEVER. The bias may be absent."""
    a, b = _logit(row, bias, j), _logit(row, bias, j + THREADS)
    return a, b, _logit(row, bias, j + 2 * THREADS), _logit(row, bias, j + 3 * THREADS)


@inlined
def normaliser(row: Array, bias: Array, scale: float) -> float:
    """log(sum(exp(scale * (row + bias)))), in one pass."""
    top, mass = LOWEST, ZERO
    for j in by_four(len(row)):
        a, b, c, d = four_logits(row, bias, j)
        before, top = top, max(top, max(max(a, b), max(c, d)))
        mass *= exp(scale * (before - top))
        for logit in a, b, c, d:
            mass += exp(scale * (logit - top))
    shift = largest(top)
    return scale * shift + math.log(total(mass * exp(scale * (top - shift))))


@inlined
def cross_entropy(
    logits: Array,  # [tokens, vocabulary], still without the bias
    bias: Array,
    labels: Array,
    smoothing: float,
    kl_weight: float,
    scale: Array,  # [1]: each token's share of the batch's loss
    losses: Array,  # [tokens]: the negative log-probability of the label
    d_logits: Array,  # in the format of the products, with zeros in the rows that are not in use
) -> None:
    floor, share, half = smoothing / np.float32(len(bias)), scale[0], len(logits) // 2
    for token in by_block(len(d_logits)):
        if token >= len(logits):
            for j in by_thread(len(bias)):
                d_logits[token, j] = 0
            continue
        row, twin, label = logits[token], logits[token + half if token < half else token - half], labels[token]
        shift, twins_shift, mean_gap = normaliser(row, bias, ONE), ZERO, ZERO
        if kl_weight:
            for j in by_thread(len(bias)):
                mean_gap += exp(row[j] + bias[j] - shift) * (row[j] - twin[j])
            twins_shift, mean_gap = normaliser(twin, bias, ONE), total(mean_gap)
        for first in by_four(len(bias)):
            mine = four_logits(row, bias, first)
            twins = four_logits(twin, bias, first) if kl_weight else mine
            for at in range(4):
                j, p = first + at * THREADS, exp(mine[at] - shift)
                gradient = p - floor - (ONE - smoothing if j == label else ZERO)
                if kl_weight:
                    q, gap = exp(twins[at] - twins_shift), mine[at] - twins[at]
                    gradient += kl_weight * symmetric_kl_gradient(p, q, gap - mean_gap)
                if j < len(bias):
                    d_logits[token, j] = rounded(gradient * share, d_logits)
        if cuda.threadIdx.x == 0:
            losses[token] = shift - (row[label] + bias[label])


@inlined
def log_probabilities(logits: Array, scale: float, labels: Array, out: Array) -> None:
    """out = log_softmax(scale * logits) at the labels."""
    for token in by_block(len(logits)):
        shift = normaliser(logits[token], logits[token, :0], scale)
        if cuda.threadIdx.x == 0:
            out[token] = scale * logits[token, labels[token]] - shift
