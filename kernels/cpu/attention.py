"""Scaled dot-product attention with several heads. Tasks take sentences.

The memory holds each source token's key and then its value. Backward recomputes the weights.
"""

import math

import numpy as np

from seq2seq.kernels.cpu.formats import CACHE_LINE, QUERIES
from seq2seq.kernels.cpu.lanes import Lanes, load_strided, vectors, within
from seq2seq.kernels.cpu.maths import exponentiate, weighted_sum
from seq2seq.kernels.cpu.tasks import Task, share
from seq2seq.kernels.cpu.vectors import LANES, compiled, inlined, prefetch, row_totals, splat, total
from seq2seq.kernels.tensors import Array


@compiled
def _dots(query: Array, keys: Array, partial: Array, out: Array) -> None:
    """out = keys @ query, and then -inf. Each key leaves a vector of sums in `partial`; LANES are totalled at once."""
    whole, one = len(query) - len(query) % (4 * LANES), Lanes(0, LANES)
    for start in range(0, whole, 4 * LANES):
        q = load_strided(query[start:], one, 4)
        for s in range(len(keys)):
            k = load_strided(keys[s, start:], one, 4)
            sums = (q[0] * k[0] + q[1] * k[1]) + (q[2] * k[2] + q[3] * k[3])
            partial[s, one] = partial[s, one] + sums if start else sums
    for start in range(whole, len(query), LANES):
        j = Lanes(start, len(query))
        for s in range(len(keys)):
            sums = query[j] * keys[s, j]
            partial[s, one] = partial[s, one] + sums if start else sums
    for j in vectors(len(keys)):
        out[j.start :][one] = within(j, row_totals(partial[j.start]), -np.inf)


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
    weighted_sum(weights, values, None, out)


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
    partials: Array,  # [threads, longest source and a vector, LANES]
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
                for t in range(len(weights)):
                    _dots(queries[first + t, column : column + size], keys, partial, weights[t])
                for t in range(len(weights)):
                    _softmax(weights[t], size)
                for t in range(len(weights)):
                    _mix(weights[t, : len(source)], values, out[first + t, column : column + size])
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
            for t in range(len(q)):
                _dots(q[t], keys, partial, weights[t])
                _dots(dy[t], values, partial, d_scores[t])
            for t in range(len(q)):
                _softmax(weights[t], size)
                mean = splat(0)
                for j in vectors(len(keys)):
                    mean += weights[t, j] * d_scores[t, j]
                for j in vectors(weights.shape[1]):  # what lands in the padding is never read
                    d_scores[t, j] = weights[t, j] * (d_scores[t, j] - total(mean)) * (1 / math.sqrt(size))
            for t in range(len(q)):
                _mix(d_scores[t, : len(keys)], keys, d_queries[top + t, at : at + size])
            for s in range(len(keys)):
                _mix(d_scores[:, s], q, d_memory[first + s, at : at + size])
                _mix(weights[:, s], dy, d_memory[first + s, width + at : width + at + size])
