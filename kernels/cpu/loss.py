"""The output layer's loss and gradient.

The gradient of the logits is nearly all tiny values, so it is kept as a short list for each token: entries
of at least `grain` exactly, and a random sample of the rest, each rounded up to `grain` so that the
expectation is unchanged. The two backward products then cost a fraction of the forward one.
"""

import math

import numpy as np

from seq2seq.kernels.cpu.formats import LOGIT_ROWS, Packed, Quantised, SparseRows
from seq2seq.kernels.cpu.lanes import Lanes, vectors, within
from seq2seq.kernels.cpu.machine import TILE_ROWS
from seq2seq.kernels.cpu.maths import exponentiate, row_seed, uniform, weighted_sum
from seq2seq.kernels.cpu.products import multiply
from seq2seq.kernels.cpu.tasks import Task, share
from seq2seq.kernels.cpu.vectors import (
    LANES,
    Vector,
    absolute,
    compiled,
    flags,
    lowest_flag,
    minimum,
    splat,
    total,
    where,
)
from seq2seq.kernels.formulas import symmetric_kl_gradient
from seq2seq.kernels.tensors import Array


@compiled
def _softmax(row: Array, label: int) -> float:
    """Turn logits into probabilities, and return the label's negative log-probability."""
    right = row[label]
    shift, mass = exponentiate(row, 1.0, row)
    for j in vectors(len(row)):
        row[j] *= 1 / mass
    return shift + math.log(mass) - right


@compiled
def _add_divergence(p: Array, q: Array, gap: Array, weight: float) -> float:
    """Add to two distributions the gradients of weight * (KL(p, q) + KL(q, p)), given their logits' difference.

    Returns how much that can add to the sum of either one's sizes.
    """
    under_p = under_q = added_to_p = added_to_q = splat(0)
    for j in vectors(len(p)):
        under_p, under_q = under_p + p[j] * gap[j], under_q + q[j] * gap[j]
    mean_p, mean_q = total(under_p), total(under_q)
    for j in vectors(len(p)):
        to_p = weight * symmetric_kl_gradient(p[j], q[j], gap[j] - mean_p)
        to_q = weight * symmetric_kl_gradient(q[j], p[j], mean_q - gap[j])
        p[j], q[j] = p[j] + to_p, q[j] + to_q
        added_to_p, added_to_q = added_to_p + absolute(to_p), added_to_q + absolute(to_q)
    return max(total(added_to_p), total(added_to_q))


@compiled
def _sample(row: Array, floor: float, grain: float, credit: Vector, ids: Array) -> int:
    """Pick entries of the gradient `row - floor`. Returns how many.

    Each lane adds up its entries' sizes and picks one whenever that passes a grain, so the chance of a pick
    is size / grain, and there are at most the sum of the sizes / grain + LANES of them.
    """
    count, capacity = 0, len(ids) - LANES
    for j in vectors(len(row)):
        credit += within(j, minimum(grain, absolute(row[j] - floor)), 0)
        due = credit > grain
        credit -= where(due, grain, 0)
        picked = flags(due)
        while picked and count < capacity:
            ids[count] = j.start + lowest_flag(picked)
            picked &= picked - 1
            count += 1
    return count


@compiled
def cross_entropy(
    task: Task,
    x: Array,
    packed: Packed,
    weight: Array,  # [vocabulary, width], unpacked
    labels: Array,
    smoothing: float,
    kl_weight: float,
    grain: float,
    key: Array,
    scale: Array,  # [1]: each token's share of the batch's loss
    losses: Array,  # [tokens]: the negative log-probability of the label
    d_logits: SparseRows,
    dx: Array,
    scratch: Array,  # [threads, 3, LOGIT_ROWS, vocabulary]: the logits of each copy, and their difference
    quantised: Quantised,
) -> None:
    """The logits never leave the cache: each few rows go from product to gradient before the next."""
    copies, floor = 2 if kl_weight else 1, smoothing / len(weight)
    tokens, logits, gap = len(x) // copies, scratch[task.worker], scratch[task.worker, 2, 0]
    first, last = share(task, tokens, TILE_ROWS)
    for start in range(first, last, LOGIT_ROWS):
        rows = min(LOGIT_ROWS, last - start)
        for copy in range(copies):
            out = logits[copy, :rows]
            multiply(x[copy * tokens + start :][:rows], packed, out[:0], out, 0, len(weight), quantised, task.worker)
        for at in range(rows):
            label, step = labels[start + at], grain
            for j in vectors(len(gap) if kl_weight else 0):
                gap[j] = logits[0, at][j] - logits[1, at][j]
            for copy in range(copies):
                losses[copy * tokens + start + at] = _softmax(logits[copy, at], label)
            if kl_weight:  # the lists can hold sizes that add up to 2
                step *= 1 + _add_divergence(logits[0, at], logits[1, at], gap, kl_weight) / 2
            for copy in range(copies):
                row, token = logits[copy, at], copy * tokens + start + at
                row[label] -= 1 - smoothing
                credit = uniform(row_seed(key[0], token, 0), Lanes(0, LANES)) * step
                count = d_logits.counts[token] = _sample(row, floor, step, credit, d_logits.ids[token])
                ids, values = d_logits.ids[token, :count], d_logits.values[token, :count]
                for i in range(count):
                    gradient = row[ids[i]] - floor
                    values[i] = math.copysign(max(abs(gradient), step), gradient) * scale[0]
                weighted_sum(values, weight, ids, dx[token])
                if not np.isfinite(losses[token]):
                    dx[token, 0] = np.nan  # nothing was picked, yet the optimiser must hear of it


@compiled
def output_gradient(task: Task, d_logits: SparseRows, x: Array, d_weight: Array, d_bias: Array) -> None:
    """d_weight += d_logits.T @ x. Each task takes few enough ids for their rows to stay in cache."""
    # Low ids are the frequent ones, so the first tasks take fewer.
    first = len(d_weight) * task.number**2 // task.tasks**2
    last = len(d_weight) * (task.number + 1) ** 2 // task.tasks**2
    for token in range(len(x)):
        ids, count = d_logits.ids[token], d_logits.counts[token]
        low, high = 0, count
        while low < high:
            middle = (low + high) // 2
            low, high = (middle + 1, high) if ids[middle] < first else (low, middle)
        while low < count and ids[low] < last:
            value, row = d_logits.values[token, low], d_weight[ids[low]]
            d_bias[ids[low]] += value
            for j in vectors(len(row)):
                row[j] += value * x[token, j]
            low += 1


@compiled
def log_probabilities(task: Task, logits: Array, scale: float, labels: Array, out: Array) -> None:
    """out = log_softmax(scale * logits) at the labels. Overwrites the logits."""
    for token in range(*share(task, len(logits), 1)):
        right = scale * logits[token, labels[token]]
        shift, mass = exponentiate(logits[token], scale, logits[token])
        out[token] = right - shift - math.log(mass)
