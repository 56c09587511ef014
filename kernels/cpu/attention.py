"""Scaled dot-product attention with several heads. Tasks take sentences.

The memory holds each source token's key and then its value. Backward recomputes the weights.
"""

import math

import numpy as np

from seq2seq.kernels.cpu.formats import CACHE_LINE, QUERIES
from seq2seq.kernels.cpu.lanes import Lanes, load_strided, store_strided, vectors, within
from seq2seq.kernels.cpu.maths import Four, add_scaled, exponentiate, weighted_sum
from seq2seq.kernels.cpu.tasks import Task, share
from seq2seq.kernels.cpu.vectors import LANES, Vector, compiled, inlined, prefetch, row_totals, splat, total
from seq2seq.kernels.tensors import Array


@inlined
def _dot(a: Four, b: Four) -> Vector:
    return (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3])


@inlined
def _accumulate(partial: Array, start: int, sums: Vector) -> None:
    partial[Lanes(0, LANES)] = partial[Lanes(0, LANES)] + sums if start else sums


@compiled
def _dots(queries: Array, keys: Array, partial: Array, out: Array) -> None:
    """out = queries @ keys.T, and then -inf. Queries go in pairs, which share the reading of the keys.

    Each product leaves a vector of sums in `partial`, and LANES of those are totalled at once.
    """
    size, one = keys.shape[1], Lanes(0, LANES)
    whole = size - size % (4 * LANES)
    for first in range(0, len(queries), 2):
        pair = queries[first : first + 2]
        for start in range(0, whole, 4 * LANES):
            q, r = load_strided(pair[0, start:], one, 4), load_strided(pair[-1, start:], one, 4)
            for s in range(len(keys)):
                k = load_strided(keys[s, start:], one, 4)
                _accumulate(partial[0, s], start, _dot(q, k))
                if len(pair) == 2:
                    _accumulate(partial[1, s], start, _dot(r, k))
        for t in range(len(pair)):
            for start in range(whole, size, LANES):
                j = Lanes(start, size)
                for s in range(len(keys)):
                    _accumulate(partial[t, s], start, pair[t, j] * keys[s, j])
            for j in vectors(len(keys)):
                out[first + t, j.start :][one] = within(j, row_totals(partial[t, j.start]), -np.inf)


@inlined
def _softmax(scores: Array, size: int) -> None:
    inverse = 1 / exponentiate(scores, 1 / math.sqrt(size), scores)[1]
    for j in vectors(len(scores)):
        scores[j] *= inverse


@inlined
def _whole_vectors(count: int) -> int:
    """Scores are padded with -inf, since storing part of a vector is slow."""
    return (count + LANES - 1) // LANES * LANES


@compiled
def _mix(weights: Array, values: Array, out: Array) -> None:
    """out = weights @ values. Where it can, it takes rows in pairs, which share the reading of the values."""
    paired, one = 0 if out.shape[1] % (4 * LANES) else len(out) - len(out) % 2, Lanes(0, LANES)
    for t in range(0, paired, 2):
        for start in range(0, out.shape[1], 4 * LANES):
            a = b = splat(0), splat(0), splat(0), splat(0)
            for s in range(len(values)):
                row = load_strided(values[s, start:], one, 4)
                a, b = add_scaled(a, weights[t, s], row), add_scaled(b, weights[t + 1, s], row)
            store_strided(out[t, start:], one, a)
            store_strided(out[t + 1, start:], one, b)
    for t in range(paired, len(out)):
        weighted_sum(weights[t, : len(values)], values, None, out[t])


@compiled
def forward(
    task: Task,
    queries: Array,
    spans: Array,
    memory: Array,
    memory_spans: Array,
    heads: int,
    out: Array,
    alignment: Array,  # [tokens, longest source], or none: the mean of the heads' weights
    scratch: Array,  # [threads, QUERIES, longest source and a vector]
    partials: Array,  # [threads, 2, longest source and a vector, LANES]
) -> None:
    width, partial = queries.shape[1], partials[task.worker]
    size = width // heads
    for sentence in range(*share(task, len(spans), 1)):
        source = memory[memory_spans[sentence, 0] : memory_spans[sentence, 1]]
        top, bottom = spans[sentence, 0], spans[sentence, 1]
        for s in range(len(source) if top < bottom else 0):  # a head's stride hides what is coming from the processor
            for column in range(0, 2 * width, CACHE_LINE):
                prefetch(source[s, column:])
        for head in range(heads):
            column = head * size
            keys, values = source[:, column : column + size], source[:, width + column : width + column + size]
            for first in range(top, bottom, QUERIES):
                weights = scratch[task.worker, : bottom - first, : _whole_vectors(len(source))]
                # A stage at a time, so that the queries' long chains of arithmetic overlap.
                _dots(queries[first : first + len(weights), column : column + size], keys, partial, weights)
                for t in range(len(weights)):
                    _softmax(weights[t], size)
                _mix(weights, values, out[first : first + len(weights), column : column + size])
                for t in range(len(weights) if len(alignment) else 0):
                    for s in range(len(source)):
                        alignment[first + t, s] = (alignment[first + t, s] if head else 0) + weights[t, s] / heads


@compiled
def backward(
    task: Task,
    d_out: Array,
    queries: Array,
    spans: Array,
    memory: Array,
    memory_spans: Array,
    heads: int,
    d_queries: Array,
    d_memory: Array,
    scratch: Array,  # [threads, 2, longest target, longest source and a vector]
    partials: Array,
) -> None:
    width, partial = queries.shape[1], partials[task.worker]
    size = width // heads
    for sentence in range(*share(task, len(spans), 1)):
        top, bottom = spans[sentence, 0], spans[sentence, 1]
        first, last = memory_spans[sentence, 0], memory_spans[sentence, 1]
        weights = scratch[task.worker, 0, : bottom - top, : _whole_vectors(last - first)]
        d_scores = scratch[task.worker, 1, : bottom - top, : _whole_vectors(last - first)]
        for head in range(heads):
            at = head * size
            q, dy = queries[top:bottom, at : at + size], d_out[top:bottom, at : at + size]
            keys, values = (memory[first:last, at : at + size], memory[first:last, width + at : width + at + size])
            _dots(q, keys, partial, weights)
            _dots(dy, values, partial, d_scores)
            for t in range(len(q)):
                _softmax(weights[t], size)
                mean = splat(0)
                for j in vectors(len(keys)):
                    mean += weights[t, j] * d_scores[t, j]
                for j in vectors(weights.shape[1]):  # what lands in the padding is never read
                    d_scores[t, j] = weights[t, j] * (d_scores[t, j] - total(mean)) * (1 / math.sqrt(size))
            _mix(d_scores, keys, d_queries[top:bottom, at : at + size])
            _mix(d_scores.T, q, d_memory[first:last, at : at + size])
            _mix(weights.T, dy, d_memory[first:last, width + at : width + at + size])
