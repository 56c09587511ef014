"""The GPU's launches for each operation. `kernels/operations.py` says what the operations mean."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from seq2seq.kernels.arguments import address
from seq2seq.kernels.beams import step_for
from seq2seq.kernels.cells import CELLS
from seq2seq.kernels.cuda.context import Context
from seq2seq.kernels.cuda.graph import Graph
from seq2seq.kernels.cuda.layout import (
    AHEAD,
    ALIGNED,
    DTYPES,
    GRID,
    PRODUCTS,
    SQUARE,
    STEPS,
    STRIP,
    THREADS,
    TILE,
    TILE_THREADS,
    UNITS,
    Packed,
    Teams,
    ceil_div,
    padded,
)
from seq2seq.kernels.tensors import Array, Beams, Previewed, Rules, Sequences, Tensor, Trace

# Kernels take an array without rows for one that is absent, and so are compiled once for both cases.
NO_ROWS, NO_VALUES = np.empty((0, 0), np.float32), np.empty(0, np.float32)
# Weights from which a product in training goes to cuBLAS. Its sums depend on the batch, so translation never uses it.
LARGE = 1 << 18
MOST_TEAMS = 16  # in a recurrence: enough for a batch, and few enough to leave room for the other direction


@dataclass
class _Rowwise:
    """A launch of dropout or a norm, as it was recorded."""

    name: str
    inputs: tuple
    outputs: tuple
    at: int  # its place among the launches
    until: int  # another may join it while there are this many


class Program(Graph):
    def __init__(self, context: Context, training: bool) -> None:
        super().__init__(context)
        self.training = training
        self._fusable: _Rowwise | None = None

    def _rowwise(self, name: str, inputs: tuple, outputs: tuple) -> None:
        """Dropout or a norm. One that reads what the last of them wrote joins that launch."""
        last, rows, self._fusable = self._fusable, len(outputs[0].data), None
        if last and last.until == len(self.launches) and last.outputs[0] is inputs[0]:
            self.launch(f"rows.fused:{last.name}:{name}", (last.inputs, inputs), (last.outputs, outputs), rows)
            self.launches[last.at] = self.launches.pop()
            return
        # Copies, since a layer may release a tensor once it has been read.
        at, kept = len(self.launches), tuple(replace(each) if isinstance(each, Tensor) else each for each in inputs)
        self.launch(f"rows.{name}", inputs, outputs, rows)
        self._fusable = _Rowwise(name, kept, outputs, at, until=at + 1)

    def _cast(self, x: Tensor, weight_format: str) -> Array:
        """A copy in the format of a product, with zeros in the rows that are not in use and in the padding."""
        out = self.empty(len(x.data), padded(x.width, ALIGNED), dtype=DTYPES[weight_format])
        self.launch("products.cast", (x,), (out,), len(out))
        return out[:, : x.width]

    def pack(self, weight: Array, bias: Array | None, out: Packed) -> None:
        out.bias = bias
        self.launch("products.cast", (weight,), (out.values,), len(out.values))

    def pack_transposed(self, weight: Array | Tensor, out: Packed) -> None:
        squares = ceil_div(out.values.shape[0], SQUARE) * ceil_div(out.values.shape[1], SQUARE)
        self.launch("products.cast_transposed", (weight,), (out.values,), squares)

    def product(self, x: Tensor, weight: Packed, addend: Tensor | None, out: Tensor) -> None:
        values, added = weight.values, (NO_VALUES if weight.bias is None else weight.bias, addend or NO_ROWS)
        if self.training and x.width * out.width >= LARGE:
            if weight.bias is not None or addend not in (None, out):
                self.launch("products.start_sums", added, (out,), len(out.data))
            adds = weight.bias is not None or addend is not None
            return self.multiply(self._cast(x, weight.format), values[:, : x.width], out.data, x, "a @ b.T", adds)
        if x.width != values.shape[1] or (address(x.data) | x.data.strides[0]) % 16:  # it reads whole, aligned vectors
            given, x = x, Tensor(self.empty(len(x.data), values.shape[1]), x.count)
            self.launch("products.cast", (given,), (x,), len(x.data))
        tiles = ceil_div(len(x.data), TILE) * ceil_div(out.width, TILE)
        self.launch(f"products.product:{weight.format}", (x, values, *added), (out,), tiles, TILE_THREADS)

    def weight_gradient(self, dy: Tensor, x: Tensor, like: Packed, d_weight: Array, d_bias: Array | None) -> None:
        self.multiply(self._cast(dy, like.format), self._cast(x, like.format), d_weight, x, "a.T @ b", True)
        if d_bias is not None:
            self.sum_rows(dy, d_bias)

    def sum_rows(self, x: Tensor | Array, out: Array) -> None:
        self.launch("rows.sum_rows", (x,), (out,), ceil_div(len(out), STRIP))

    def gather(self, table: Array | None, ids: Array, scale: float, out: Tensor) -> None:
        self.launch("rows.gather", (NO_ROWS if table is None else table, ids, float(scale)), (out,), len(out.data))

    def scatter(self, dy: Tensor, ids: Array, scale: float, d_table: Array) -> None:
        self.launch("rows.scatter", (dy, ids, float(scale)), (d_table,), len(dy.data))

    def norm_forward(self, x: Tensor, gain: Array, bias: Array, out: Tensor) -> None:
        self._rowwise("norm_forward", (x, gain, bias), (out,))

    def norm_backward(
        self, dy: Tensor, x: Tensor, gain: Array, addend: Tensor | None, dx: Tensor, d_gain: Array, d_bias: Array
    ) -> None:
        d_gains = self.like(x, x.width)
        self._rowwise("norm_backward", (dy, x, gain, addend or NO_ROWS), (dx, d_gains))
        self.sum_rows(d_gains, d_gain)
        self.sum_rows(dy, d_bias)
        if self._fusable:
            self._fusable.until = len(self.launches)  # the two sums need nothing from what follows

    def dropout(
        self, x: Tensor, key: Array, site: int, rates: tuple[float, float], addend: Tensor | None, out: Tensor
    ) -> None:
        self._rowwise("dropout", (x, key, site, *map(float, rates), addend or NO_ROWS), (out,))

    def _recur(
        self, way: str, cell: str, hidden: int, weight: Packed, spans: Tensor, inputs: tuple, outputs: tuple
    ) -> None:
        gates, members, processors = CELLS[cell].gates, ceil_div(hidden, UNITS), self.context.multiprocessors
        inner, dtype = padded(hidden, AHEAD * STEPS[weight.format]), np.dtype(DTYPES[weight.format])
        # A wide layer leaves room for few teams, so each takes more sequences; or fewer, if one team would not fit.
        group = 8 if members > processors else 16 if members <= 16 else 32
        count = min(ceil_div(len(spans.data), group), MOST_TEAMS)
        # The margin puts neighbouring rows in different banks of shared memory.
        shares = self.empty(members * gates * UNITS, inner + 64 // dtype.itemsize, dtype=dtype)
        board = self.zeros(count * 2 * group, inner * (gates if way == "backward" else 1), dtype=dtype)
        teams = Teams(members, shares, board, self.empty(count, 32, dtype=np.int32))
        dealt = weight.values, hidden, gates, way == "backward"
        self.launch("recurrence.deal", dealt, (shares, teams.counters), len(shares))

        share, products = gates * UNITS * shares.strides[0], 4 * group * PRODUCTS  # bytes
        on_chip = members <= processors and share + products < self.context.shared_memory
        inputs, outputs = (tuple(NO_ROWS if each is None else each for each in some) for some in (inputs, outputs))
        name = f"recurrence.{way}:{cell}:{weight.format}:{group}"
        self.launch(name, inputs, (teams, *outputs), count * members, group * UNITS, members, share * on_chip)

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
        if ids:
            self.gather(x.data, ids.data, 1, x := self.like(ids, x.width))
        outputs = out, final, trace or Trace(NO_ROWS, NO_ROWS)
        self._recur("forward", cell, out.width, weight, spans, (x, own, spans, reverse, initial), outputs)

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
        du, by_token = None if CELLS[cell].adds_products else self.like(dx, dx.width), self.like(dx, len(own))
        inputs, outputs = (d_out, d_final, trace, own, spans, reverse), (dx, du, by_token, d_initial)
        self._recur("backward", cell, trace.before.width // 2, transposed, spans, inputs, outputs)
        self.weight_gradient(du or dx, trace.before.columns(0, 2), transposed, d_weight, None)
        if len(own):
            self.sum_rows(by_token, d_own)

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
        scores, weights = (self.empty(len(queries.data), heads, source.longest) for _ in range(2))
        inputs, sentences = (queries, spans, memory, source.spans), len(spans.data)
        self.launch("attention.forward", inputs, (out, scores, weights), sentences * heads)
        if alignment:
            self.launch("attention.align", (weights, spans, source.spans), (alignment,), sentences)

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
        scratch = [self.empty(len(queries.data), heads, source.longest) for _ in range(3)]
        inputs = d_out, queries, target.spans, memory, source.spans
        self.launch("attention.backward", inputs, (d_queries, d_memory, *scratch), len(target.spans.data) * heads)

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
        """The gradient is exact, so `grain` and `key` go unused.

        cuBLAS is at its best only on aligned sizes, so the table and d_logits are multiplied with their padding.
        """
        (vocabulary, width), x_cast = weight.shape, self._cast(x, packed.format)
        table, padded_logits = packed.values[:, :width], self.empty(len(x.data), len(packed.values))
        logits = Tensor(padded_logits[:, :vocabulary], x.count)
        d_logits = self.zeros(len(x.data), len(table), dtype=table.dtype)  # nothing writes its padding
        self.multiply(x_cast, table, padded_logits, x, "a @ b.T", False)
        inputs = logits, packed.bias, labels, float(smoothing), float(kl_weight), scale
        self.launch("loss.cross_entropy", inputs, (losses, d_logits), len(d_logits))
        self.multiply(d_logits, table, dx.data, x, "a @ b", False)
        # d_weight has no padding, and the embeddings' other rows may follow it. So its last few rows go separately.
        for first, last in pairwise(sorted({0, vocabulary - vocabulary % ALIGNED, vocabulary})):
            self.multiply(d_logits[:, first:last], x_cast, d_weight[first:last], x, "a.T @ b", True)
        self.sum_rows(Tensor(d_logits, x.count), d_bias)

    def log_probabilities(self, logits: Tensor, scale: float, labels: Tensor, out: Tensor) -> None:
        self.launch("loss.log_probabilities", (logits, float(scale), labels), (out,), len(logits.data))

    def sum_squares(self, gradient: Array) -> Array:
        partial = self.empty(min(GRID, ceil_div(len(gradient), THREADS)))
        self.launch("optimisers.sum_squares", (gradient,), (partial,), len(partial))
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
        inputs = squares, float(limit), schedule, *betas, float(decay)
        self.launch("optimisers.adamw", inputs, (weights, gradient, moments), ceil_div(len(weights), THREADS))

    def sgd(self, weights: Array, gradient: Array, squares: Array, limit: float, schedule: Array) -> None:
        inputs = squares, float(limit), schedule
        self.launch("optimisers.sgd", inputs, (weights, gradient), ceil_div(len(weights), THREADS))

    def momentum(self, gradient: Array, mean: Array, squares: Array, limit: float, beta: float) -> None:
        inputs = squares, float(limit), float(beta)
        self.launch("optimisers.momentum", inputs, (gradient, mean), ceil_div(len(gradient), THREADS))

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
        inputs = update, schedule, *map(float, (beta, size, decay))
        self.launch("optimisers.row_step", inputs, (weights, gradient, row_squares), len(weights))

    def blend(self, x: Array, a: float, y: Array, b: float, out: Array, squares: Array | None = None) -> None:
        inputs = x, float(a), y, float(b), NO_VALUES if squares is None else squares
        self.launch("optimisers.blend", inputs, (out,), len(x))

    def advance_beams(self, logits: Tensor | Previewed, beams: Beams, rules: Rules, unwritable: Array) -> None:
        assert isinstance(logits, Tensor)
        step, sentences = step_for(beams, self.empty), len(beams.found)
        self.launch("beams.propose", (beams, rules, unwritable), (logits, step), len(logits.data))
        self.launch("beams.grow", (rules,), (beams, step), sentences)
        self.launch("beams.compact", (rules, step), (beams, beams.last.count), sentences)
