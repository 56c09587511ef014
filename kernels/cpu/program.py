"""The CPU's launches for each operation. `kernels/operations.py` says what the operations mean."""

import math
from typing import Any

import numpy as np

from seq2seq.kernels.beams import step_for
from seq2seq.kernels.cells import CELLS
from seq2seq.kernels.cpu import machine
from seq2seq.kernels.cpu.formats import (
    CHUNK,
    LOGIT_ROWS,
    PREVIEW_ROWS,
    QUERIES,
    STRIP,
    Packed,
    Quantised,
    SparseRows,
    packed_like,
    scratch_words,
)
from seq2seq.kernels.cpu.graph import Graph
from seq2seq.kernels.cpu.machine import instruction_set
from seq2seq.kernels.tensors import Array, Beams, Previewed, Rules, Sequences, Tensor, Trace

# Kernels take an array without rows for one that is absent, and so are compiled once for both cases.
NO_ROWS, NO_VALUES = np.empty((0, 0), np.float32), np.empty(0, np.float32)
_NONE = np.zeros(1, np.int32)
# Sums over rows are made in this many parts, however many threads there are, so their order is fixed.
PARTIAL_SUMS = 32
CACHED_BYTES = 256 * 1024


class Program(Graph):
    def _quantised(self, packed: Packed) -> Quantised:
        dtype = packed.panels.dtype
        values = self.empty(self.threads, CHUNK, scratch_words(dtype.itemsize) * 4 // dtype.itemsize, dtype=dtype)
        return Quantised(values, self.empty(self.threads, CHUNK))

    def pack(self, weight: Array, bias: Array | None, out: Packed) -> None:
        self.launch("packing.pack_rows", weight, NO_VALUES if bias is None else bias, out, self._quantised(out))

    def pack_transposed(self, weight: Array | Tensor, out: Packed) -> None:
        self.launch("packing.pack_columns", weight, out)

    def product(self, x: Tensor, weight: Packed, addend: Tensor | None, out: Tensor) -> None:
        self.launch("products.product", x, weight, addend or NO_ROWS, out, self._quantised(weight))

    def weight_gradient(self, dy: Tensor, x: Tensor, like: Packed, d_weight: Array, d_bias: Array | None) -> None:
        dtype = like.panels.dtype
        columns = packed_like(self.empty, len(x.data), x.width, dtype)
        self.pack_transposed(x, columns)
        strips = packed_like(self.empty, len(x.data), STRIP, dtype, blocks=self.threads)
        self.launch("products.weight_gradient", dy, columns, d_weight, NO_VALUES if d_bias is None else d_bias, strips)

    def sum_rows(self, x: Tensor | Array, out: Array) -> None:
        self.launch("rows.sum_rows", x, out)

    def gather(self, table: Array | None, ids: Array, scale: float, out: Tensor) -> None:
        self.launch("rows.gather", NO_ROWS if table is None else table, ids, float(scale), out)

    def scatter(self, dy: Tensor, ids: Array, scale: float, d_table: Array) -> None:
        self.launch("rows.scatter", dy, ids, float(scale), d_table)

    def norm_forward(self, x: Tensor, gain: Array, bias: Array, out: Tensor) -> None:
        self.launch("rows.norm_forward", x, gain, bias, out)

    def norm_backward(
        self, dy: Tensor, x: Tensor, gain: Array, addend: Tensor | None, dx: Tensor, d_gain: Array, d_bias: Array
    ) -> None:
        partial = self.empty(PARTIAL_SUMS, 2 * x.width)
        self.launch("rows.norm_backward", dy, x, gain, addend or NO_ROWS, dx, partial, tasks=PARTIAL_SUMS)
        self.sum_rows(partial[:, : x.width], d_gain)
        self.sum_rows(partial[:, x.width :], d_bias)

    def dropout(
        self, x: Tensor, key: Array, site: int, rates: tuple[float, float], addend: Tensor | None, out: Tensor
    ) -> None:
        self.launch("rows.dropout", x, key, site, *map(float, rates), addend or NO_ROWS, out)

    def _recur(self, kernel: str, cell: str, hidden: int, weight: Packed, *arguments: Any) -> None:
        orders = self.empty(self.threads, CHUNK, dtype=np.int32)
        states, products = (self.padded(self.threads, CHUNK, parts * hidden) for parts in (2, CELLS[cell].gates))
        arguments = (*(NO_ROWS if each is None else each for each in arguments), orders, states, products)
        # A task reads all the weights at each step, so one a thread is best, unless a slow core would set the pace.
        tasks = 2 * self.threads if self.threads > 1 and machine.has_uneven_cores() else self.threads
        self.launch(f"recurrence.{kernel}:{cell}", *arguments, self._quantised(weight), tasks=tasks)

    def recur_forward(
        self,
        cell: str,
        x: Tensor,
        weight: Packed,
        own: Array,
        spans: Tensor,
        reverse: bool,
        initial: Tensor | None,
        out: Tensor,
        final: Tensor | None,
        trace: Trace | None,
        ids: Tensor | None = None,
    ) -> None:
        kept = trace or Trace(*[Tensor(NO_ROWS, _NONE)] * 2)
        arguments = x, ids or _NONE[:0], weight, own, spans, reverse, initial, out, final, kept
        scratch = self.padded(self.threads, CHUNK, out.width), self.empty(self.threads, CHUNK, dtype=np.int32)
        self._recur("forward", cell, out.width, weight, *arguments, *scratch)

    def recur_backward(
        self,
        cell: str,
        d_out: Tensor | None,
        d_final: Tensor | None,
        trace: Trace,
        transposed: Packed,
        own: Array,
        spans: Tensor,
        reverse: bool,
        dx: Tensor,
        d_initial: Tensor | None,
        d_weight: Array,
        d_own: Array,
    ) -> None:
        du = dx if CELLS[cell].adds_products else self.like(dx, dx.width)
        by_token = self.like(dx, len(own))
        arguments = d_out, d_final, trace, transposed, own, spans, reverse, dx, du, by_token, d_initial
        self._recur("backward", cell, trace.before.width // 2, transposed, *arguments)
        self.weight_gradient(du, trace.before.columns(0, 2), transposed, d_weight, None)
        if len(own):
            self.sum_rows(by_token, d_own)

    def _partial_dots(self, source: Sequences) -> Array:
        return self.empty(self.threads, 2, source.longest + 16, instruction_set().lanes)

    def attend_forward(
        self,
        queries: Tensor,
        spans: Tensor,
        memory: Tensor,
        source: Sequences,
        heads: int,
        out: Tensor,
        alignment: Tensor | None,
    ) -> None:
        scratch = self.padded(self.threads, QUERIES, source.longest + 16), self._partial_dots(source)
        arguments = queries, spans, memory, source.spans, heads, out, alignment or NO_ROWS
        self.launch("attention.forward", *arguments, *scratch)

    def attend_backward(
        self,
        d_out: Tensor,
        queries: Tensor,
        target: Sequences,
        memory: Tensor,
        source: Sequences,
        heads: int,
        d_queries: Tensor,
        d_memory: Tensor,
    ) -> None:
        scratch = self.padded(self.threads, 2, target.longest, source.longest + 16)
        arguments = d_out, queries, target.spans, memory, source.spans, heads, d_queries, d_memory, scratch
        self.launch("attention.backward", *arguments, self._partial_dots(source))

    def cross_entropy(
        self,
        x: Tensor,
        packed: Packed,
        weight: Array,
        labels: Tensor,
        smoothing: float,
        kl_weight: float,
        grain: float,
        key: Array,
        scale: Array,
        losses: Tensor,
        dx: Tensor,
        d_weight: Array,
        d_bias: Array,
    ) -> None:
        rows, vocabulary = len(x.data), len(weight)
        capacity = min(vocabulary, math.ceil(2 / grain)) + 3 * instruction_set().lanes
        d_logits = SparseRows(
            self.empty(rows, capacity, dtype=np.int32), self.empty(rows, capacity), self.empty(rows, dtype=np.int32)
        )
        scratch = self.padded(self.threads, 3, LOGIT_ROWS, vocabulary)
        arguments = (x, packed, weight, labels, *map(float, (smoothing, kl_weight, grain)), key, scale, losses)
        self.launch("loss.cross_entropy", *arguments, d_logits, dx, scratch, self._quantised(packed))
        tasks = max(2 * self.threads, min(64, weight.nbytes // CACHED_BYTES))
        self.launch("loss.output_gradient", d_logits, x, d_weight, d_bias, tasks=tasks)

    def log_probabilities(self, logits: Tensor, scale: float, labels: Tensor, out: Tensor) -> None:
        self.launch("loss.log_probabilities", logits, float(scale), labels, out)

    def sum_squares(self, gradient: Array) -> Array:
        partial = self.empty(PARTIAL_SUMS)
        self.launch("optimisers.sum_squares", gradient, partial, tasks=PARTIAL_SUMS)
        return partial

    def adamw(
        self,
        weights: Array,
        gradient: Array,
        moments: Array,
        squares: Array,
        limit: float,
        schedule: Array,
        betas: tuple[float, float],
        decay: float,
    ) -> None:
        self.launch(
            "optimisers.adamw", weights, gradient, moments, squares, float(limit), schedule, *betas, float(decay)
        )

    def sgd(self, weights: Array, gradient: Array, squares: Array, limit: float, schedule: Array) -> None:
        self.launch("optimisers.sgd", weights, gradient, squares, float(limit), schedule)

    def momentum(self, gradient: Array, mean: Array, squares: Array, limit: float, beta: float) -> None:
        self.launch("optimisers.momentum", gradient, mean, squares, float(limit), float(beta))

    def row_step(
        self,
        weights: Array,
        update: Array,
        gradient: Array,
        row_squares: Array,
        schedule: Array,
        beta: float,
        size: float,
        decay: float,
    ) -> None:
        arrays = weights, update, gradient, row_squares
        self.launch("optimisers.row_step", *arrays, schedule, *map(float, (beta, size, decay)))

    def blend(self, x: Array, a: float, y: Array, b: float, out: Array, squares: Array | None = None) -> None:
        self.launch("optimisers.blend", x, float(a), y, float(b), out, NO_VALUES if squares is None else squares)

    def advance_beams(self, logits: Tensor | Previewed, beams: Beams, rules: Rules, unwritable: Array) -> None:
        step = step_for(beams, self.empty)
        search = beams, rules, unwritable, step
        if isinstance(logits, Previewed):
            size = len(logits.weight)
            scratch = self.padded(self.threads, PREVIEW_ROWS, size), self.empty(self.threads, size, dtype=np.int32)
            self.launch("preview.propose", logits, *search, *scratch, self._quantised(logits.packed))
        else:
            leaders = (self.empty(self.threads, step.ids.shape[1], dtype=dtype) for dtype in (np.int32, np.float32))
            self.launch("beams.propose", logits, *search, self.empty(self.threads, logits.width), *leaders)
        self.launch("beams.advance", beams, rules, step, beams.last.count, tasks=1)
