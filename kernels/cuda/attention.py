"""Scaled dot-product attention. A block takes one head of one sentence.

The memory holds each source token's key and then its value. Backward recomputes the weights.
Scratch arrays are [tokens, heads, longest source].
"""

import math

import numpy as np
from numba import cuda

from seq2seq.kernels.beams import NEVER
from seq2seq.kernels.cells import ONE, ZERO
from seq2seq.kernels.cuda.blocks import by_block, by_thread, exp
from seq2seq.kernels.cuda.intrinsics import inlined, pasted
from seq2seq.kernels.cuda.layout import IN_FLIGHT, THREADS
from seq2seq.kernels.cuda.loops import every
from seq2seq.kernels.tensors import Array

SIDE = 16  # a block's threads, as a square
RUN = 64  # values of a head that are read at a time
_STAGE = SIDE, RUN + 1  # the extra column spreads each column over the banks of shared memory


@inlined
def _stage(x: Array, top: int, start: int, staged: Array) -> None:
    i = cuda.threadIdx.x // SIDE
    for part in range(0, RUN, SIDE):
        j = part + cuda.threadIdx.x % SIDE
        staged[i, j] = x[top + i, start + j] if top + i < len(x) and start + j < x.shape[1] else ZERO


@inlined
def _dots(a: Array, b: Array, scale: float, out: Array) -> None:
    """out = scale * a @ b.T, a square at a time."""
    rows, columns = cuda.shared.array(_STAGE, np.float32), cuda.shared.array(_STAGE, np.float32)
    i, j = cuda.threadIdx.x // SIDE, cuda.threadIdx.x % SIDE
    for top in every(0, len(a), SIDE):
        for first in every(0, len(b), SIDE):
            dot = ZERO
            for start in every(0, a.shape[1], RUN):
                _stage(a, top, start, rows)
                _stage(b, first, start, columns)
                cuda.syncthreads()
                for k in range(RUN):
                    dot += rows[i, k] * columns[j, k]
                cuda.syncthreads()
            if top + i < len(a) and first + j < len(b):
                out[top + i, first + j] = scale * dot
    cuda.syncthreads()


@inlined
def _softmax(scores: Array, weights: Array) -> None:
    """Rows are short, so each of a row's threads works out its total for itself."""
    for i in every(cuda.threadIdx.x // SIDE, len(scores), SIDE):
        top, mass = NEVER, ZERO
        for j in every(0, scores.shape[1], 1):
            top = max(top, scores[i, j])
        for j in every(0, scores.shape[1], 1):
            mass += exp(scores[i, j] - top)
        for j in every(cuda.threadIdx.x % SIDE, scores.shape[1], SIDE):
            weights[i, j] = exp(scores[i, j] - top) / mass
    cuda.syncthreads()


@inlined
def _softmax_backward(weights: Array, d_weights: Array, d_scores: Array) -> None:
    for i in every(cuda.threadIdx.x // SIDE, len(weights), SIDE):
        mean = ZERO
        for j in every(0, weights.shape[1], 1):
            mean += weights[i, j] * d_weights[i, j]
        for j in every(cuda.threadIdx.x % SIDE, weights.shape[1], SIDE):
            d_scores[i, j] = weights[i, j] * (d_weights[i, j] - mean)
    cuda.syncthreads()


@inlined
def _mix(weights: Array, values: Array, out: Array) -> None:
    """out = weights @ values."""
    for i in every(cuda.threadIdx.x // RUN, len(out), THREADS // RUN):
        for j in every(cuda.threadIdx.x % RUN, out.shape[1], RUN):
            mixed = ZERO
            for first in every(0, len(values), IN_FLIGHT):
                for ahead in range(IN_FLIGHT):
                    k = min(first + ahead, len(values) - 1)
                    weight, value = weights[i, k], values[k, j]
                    mixed += weight * value if first + ahead < len(values) else ZERO
            out[i, j] = mixed


@pasted
def _head(x: Array, spans: Array, sentence: int, head: int, size: int) -> Array:
    return x[spans[sentence, 0] : spans[sentence, 1], head * size : (head + 1) * size]


@pasted
def _table(scratch: Array, spans: Array, sentence: int, head: int, sources: int) -> Array:
    return scratch[spans[sentence, 0] : spans[sentence, 1], head, :sources]


@inlined
def forward(
    queries: Array, spans: Array, memory: Array, memory_spans: Array, out: Array, scores: Array, weights: Array
) -> None:
    heads = weights.shape[1]
    size = queries.shape[1] // heads
    for task in by_block(len(spans) * heads):
        sentence, head = task // heads, task % heads
        keys = _head(memory, memory_spans, sentence, head, size)
        values = _head(memory, memory_spans, sentence, heads + head, size)
        s, w = _table(scores, spans, sentence, head, len(keys)), _table(weights, spans, sentence, head, len(keys))
        _dots(_head(queries, spans, sentence, head, size), keys, ONE / math.sqrt(np.float32(size)), s)
        _softmax(s, w)
        _mix(w, values, _head(out, spans, sentence, head, size))


@inlined
def align(weights: Array, spans: Array, memory_spans: Array, alignment: Array) -> None:
    """The mean of the heads' weights."""
    for sentence in by_block(len(spans)):
        for token in range(spans[sentence, 0], spans[sentence, 1]):
            for source in by_thread(memory_spans[sentence, 1] - memory_spans[sentence, 0]):
                summed = ZERO
                for head in every(0, weights.shape[1], 1):
                    summed += weights[token, head, source]
                alignment[token, source] = summed / np.float32(weights.shape[1])


@inlined
def backward(
    d_out: Array,
    queries: Array,
    spans: Array,
    memory: Array,
    memory_spans: Array,
    d_queries: Array,
    d_memory: Array,
    scores: Array,  # scratch; later it holds their gradient
    weights: Array,
    d_weights: Array,
) -> None:
    heads = weights.shape[1]
    size = queries.shape[1] // heads
    scale = ONE / math.sqrt(np.float32(size))
    for task in by_block(len(spans) * heads):
        sentence, head = task // heads, task % heads
        q, dy = _head(queries, spans, sentence, head, size), _head(d_out, spans, sentence, head, size)
        keys = _head(memory, memory_spans, sentence, head, size)
        values = _head(memory, memory_spans, sentence, heads + head, size)
        s, w = _table(scores, spans, sentence, head, len(keys)), _table(weights, spans, sentence, head, len(keys))
        dw = _table(d_weights, spans, sentence, head, len(keys))
        _dots(q, keys, scale, s)
        _softmax(s, w)
        _dots(dy, values, scale, dw)  # with the scores' scale, which the next two products both need
        _softmax_backward(w, dw, s)
        _mix(s, keys, _head(d_queries, spans, sentence, head, size))
        _mix(s.T, q, _head(d_memory, memory_spans, sentence, head, size))
        _mix(w.T, dy, _head(d_memory, memory_spans, sentence, heads + head, size))
