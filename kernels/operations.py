"""What each back end offers: a `Device` that owns memory, and a `Program` that records operations on it.

Calling an operation computes nothing. It runs, in order, each time the program does.

Unless a contract below says otherwise:
- arrays are float32, and their rows may be any distance apart;
- an output is overwritten, and shares no memory with an input;
- a `Tensor` is read and written in its rows in use, and an output's other rows may be spoilt;
- an `addend` may be the output itself, and None stands for zeros;
- the caller keeps the inputs and outputs alive, since a program holds only their addresses.

Sequences lie end to end. `spans` is int32 [sequences, 2]: each one's first row, and the row after its last.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from seq2seq.kernels.tensors import Array, Batching, Beams, Previewed, Rules, Sequences, Tensor, Trace

Packed: TypeAlias = Any  # a weight in its device's own layout, which only that device's programs read


class Program(Protocol):
    def run(self, repeat_while: Array = ...) -> None:
        """Run the operations, and repeat them until repeat_while[0] is zero. A device may add a few idle repeats."""

    # Temporary memory. It starts with any values. Once Python drops it, later operations may reuse it.

    def empty(self, *shape: int, dtype: DTypeLike = np.float32) -> Array: ...

    def like(self, rows: Tensor, width: int | None = None) -> Tensor:
        """[rows, width], or [rows] without a width. It shares the count of `rows`."""

    # Matrix products.

    def pack(self, weight: Array, bias: Array | None, out: Packed) -> None:
        """Prepare weight [outputs, inputs] and bias [outputs], so that `product` gives x @ weight.T + bias."""

    def pack_transposed(self, weight: Array | Tensor, out: Packed) -> None:
        """Prepare weight [outputs, inputs], so that `product` gives dy @ weight."""

    def product(self, x: Tensor, weight: Packed, addend: Tensor | None, out: Tensor) -> None:
        """out [rows, columns] = x [rows, inner] @ weight + addend."""

    def weight_gradient(self, dy: Tensor, x: Tensor, like: Packed, d_weight: Array, d_bias: Array | None) -> None:
        """d_weight [outputs, inputs] += dy.T @ x, in the format of `like`. d_bias [outputs] += the sum of dy's rows."""

    # Row by row.

    def gather(self, table: Array | None, ids: Array, scale: float, out: Tensor) -> None:
        """out [rows, width] = scale * table[ids], for int32 ids. Without a table, out is zeros."""

    def scatter(self, dy: Tensor, ids: Array, scale: float, d_table: Array) -> None:
        """d_table[ids] += scale * dy, where ids may repeat: the gradient of `gather`."""

    def norm_forward(self, x: Tensor, gain: Array, bias: Array, out: Tensor) -> None:
        """Layer normalisation of x [rows, width], with gain and bias [width]."""

    def norm_backward(
        self, dy: Tensor, x: Tensor, gain: Array, addend: Tensor | None, dx: Tensor, d_gain: Array, d_bias: Array
    ) -> None:
        """dx = x's gradient + addend. d_gain and d_bias are added to."""

    def dropout(
        self, x: Tensor, key: Array, site: int, rates: tuple[float, float], addend: Tensor | None, out: Tensor
    ) -> None:
        """out = dropout(x) + addend, at `rates` for single units and for whole rows.

        The mask follows from key[0] + the row, and the site. So the same call on a gradient is the backward pass.
        """

    # Along sequences. A state is [sequences, 2 * hidden]: h, and then c.

    def recur_forward(
        self,
        cell: str,
        x: Tensor,  # [tokens, gates * hidden]: the input's product, with the bias
        weight: Packed,  # from `pack`, of [gates * hidden, hidden]
        own: Array,  # [cell.own * hidden]: peepholes and the like
        spans: Tensor,
        reverse: bool,
        initial: Tensor | None,  # a state
        out: Tensor,  # [tokens, hidden]
        final: Tensor | None,  # a state
        trace: Trace | None,  # in training
        ids: Tensor | None = None,  # int32 [tokens]. With them, x is a table, and a token's row is x[id]
    ) -> None:
        """Run a cell along each sequence."""

    def recur_backward(
        self,
        cell: str,
        d_out: Tensor | None,
        d_final: Tensor | None,
        trace: Trace,
        transposed: Packed,  # the same weight, from `pack_transposed`
        own: Array,
        spans: Tensor,
        reverse: bool,
        dx: Tensor,
        d_initial: Tensor | None,
        d_weight: Array,
        d_own: Array,
    ) -> None:
        """dx and d_initial are overwritten. d_weight and d_own are added to."""

    def attend_forward(
        self,
        queries: Tensor,  # [target tokens, width]
        spans: Tensor,  # each sentence's rows of queries
        memory: Tensor,  # [source tokens, 2 * width]: a key, and then a value
        source: Sequences,
        heads: int,
        out: Tensor,  # like queries
        alignment: Tensor | None,  # [target tokens, source.longest]: the weights, averaged over the heads
    ) -> None:
        """Scaled dot-product attention of each sentence to its own source."""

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
        """d_queries and d_memory are overwritten."""

    # Over the vocabulary.

    def cross_entropy(
        self,
        x: Tensor,  # [tokens, width]
        packed: Packed,  # from `pack`, of the weight and its bias
        weight: Array,  # [vocabulary, width]
        labels: Tensor,  # int32 [tokens]
        smoothing: float,
        kl_weight: float,
        grain: float,  # a logit's gradient below this may be sampled, without bias
        key: Array,  # int32 [1]: seeds that sample
        scale: Array,  # [1]: each token's share of the batch's loss
        losses: Tensor,  # [tokens]: each label's negative log-probability, without smoothing
        dx: Tensor,
        d_weight: Array,
        d_bias: Array,
    ) -> None:
        """The output layer, its loss and all their gradients. dx is overwritten; d_weight and d_bias are added to.

        With a `kl_weight`, the rows are two copies of a batch, one after the other, and each token's loss gains
        that times the KL divergences between its two predictions (R-Drop).
        """

    def log_probabilities(self, logits: Tensor, scale: float, labels: Tensor, out: Tensor) -> None:
        """out [tokens] = log_softmax(scale * logits) at the labels. The logits may be overwritten."""

    def advance_beams(self, logits: Tensor | Previewed, beams: Beams, rules: Rules, unwritable: Array) -> None:
        """One step of beam search, from logits [live rows, vocabulary], which may be overwritten.

        It updates `beams`, and sets the count of `beams.last`, which reaches 0 when every sentence has ended.
        Of previewed logits, the likely ones, END and the stand-ins are first made exact.
        """

    # Optimisers. `schedule` is [the learning rate, the step's number]. `squares` comes from `sum_squares`: with it,
    # the gradient is clipped to a norm of `limit`, and one that is not finite changes nothing.

    def sum_squares(self, gradient: Array) -> Array:
        """Returns partial sums that add up to the squared norm."""

    def adamw(
        self,
        weights: Array,
        gradient: Array,
        moments: Array,  # [2, parameters]
        squares: Array,
        limit: float,
        schedule: Array,
        betas: tuple[float, float],
        decay: float,
    ) -> None:
        """Update the weights and moments in place, and clear the gradient."""

    def sgd(self, weights: Array, gradient: Array, squares: Array, limit: float, schedule: Array) -> None:
        """Update the weights in place, and clear the gradient."""

    def momentum(self, gradient: Array, mean: Array, squares: Array, limit: float, beta: float) -> None:
        """Update `mean`, and replace the gradient by Nesterov's look-ahead, or by zeros if it is not finite."""

    def row_step(
        self,
        weights: Array,  # [rows, columns]
        update: Array,
        gradient: Array,
        row_squares: Array,  # [rows]
        schedule: Array,
        beta: float,
        size: float,
        decay: float,
    ) -> None:
        """AdamW's step along `update`, times `size`, with one mean square for each row. Clears the gradient."""

    def blend(self, x: Array, a: float, y: Array, b: float, out: Array, squares: Array | None = None) -> None:
        """out = a * x + b * y, for matrices, and out may be either. With x's `squares`, x is divided by its norm."""


class Device(Protocol):
    name: str  # cpu or cuda
    threads: int  # of the CPU
    formats: dict[str, str]  # the format of products for each precision: auto, int8, 16-bit and float32
    batching: Batching
    previews: bool  # whether `advance_beams` takes previewed logits

    def facts(self) -> dict[str, object]:
        """For `seq2seq info`."""

    def map(self, work: Callable, batches: Sequence) -> Iterator:
        """Python's `map`, over as many threads as suit the device."""

    def program(self, threads: int | None = None, training: bool = False) -> Program:
        """Only in `training` may a row's result depend, by rounding, on the other rows."""

    def zeros(self, *shape: int, dtype: DTypeLike = np.float32) -> Array: ...

    def tensor(self, *shape: int, dtype: DTypeLike = np.float32) -> Tensor:
        """With a count of its own, and no rows in use."""

    def whole(self, array: Array) -> Tensor:
        """A tensor whose rows are always all in use."""

    def packed(self, inner: int, columns: int, weight_format: str) -> Packed:
        """Memory for `Program.pack` or `pack_transposed` to fill."""

    def write(self, target: Array | Tensor, values: ArrayLike) -> None:
        """Fill the first rows. A tensor's count becomes their number."""

    def read(self, source: Array | Tensor) -> np.ndarray:
        """The rows in use, once the work so far is done. They are valid until a program next runs."""
