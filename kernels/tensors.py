"""The arguments that operations take, on any device."""

from dataclasses import dataclass
from typing import Any, NamedTuple, TypeAlias

import numpy as np

Array: TypeAlias = Any  # memory on a device, with NumPy's shape and slicing
Rows: TypeAlias = Any  # a Tensor, which a kernel sees as an Array of the rows in use


@dataclass(eq=False)
class Tensor:
    """Rows of which only the first `count[0]` are in use.

    The count lives on the device and is read when a kernel runs, so one recorded program
    serves batches of every size, and no arithmetic is spent on padding.
    """

    data: Array  # [capacity, ...]
    count: Array  # int32 [1]
    gradient: "Tensor | None" = None

    @property
    def width(self) -> int:
        return self.data.shape[1]

    @property
    def needed_gradient(self) -> "Tensor":
        assert self.gradient is not None, "the loss does not depend on this tensor"
        return self.gradient

    def release(self) -> None:
        """Keep only the shape, once no later operation reads the values, so that their memory can be reused."""
        self.data = np.broadcast_to(np.float32("nan"), self.data.shape)

    def columns(self, index: int, groups: int) -> "Tensor":
        """A view of one of several equal groups of columns."""
        width = self.width // groups
        return Tensor(self.data[:, index * width : (index + 1) * width], self.count)


class Sequences(NamedTuple):
    """Sequences of tokens, laid end to end."""

    ids: Tensor  # int32 [tokens]
    spans: Tensor  # int32 [sequences, 2]: each one's first row, and the row after its last
    longest: int  # no sequence is longer than this
    key: Array = None  # int32 [1], in training: with a token's row, it decides the token's random numbers


class Trace(NamedTuple):
    """What a recurrence keeps for its backward pass."""

    before: Rows  # [tokens, 2 * hidden]: h and c on entering the step
    kept: Rows  # [tokens, cell.kept * hidden]


class Previewed(NamedTuple):
    """Rough logits, as the product codes @ packed, and what it takes to make any of them exact."""

    codes: Rows  # [rows, rank]
    packed: Any
    x: Rows  # [rows, width]: what the output layer reads
    weight: Array  # [vocabulary, width]
    bias: Array


class Rules(NamedTuple):
    """The settings of a beam search."""

    end: int  # the token that ends a sentence
    first_stand_in: int
    stand_ins: int
    scale: float  # of the logits: an ensemble adds up its members'
    length_penalty: float  # hypotheses are ranked by log-probability / length ** length_penalty
    margin: float  # a hypothesis this far behind the best, in log-probability, is dropped
    normalise: int  # 0 skips the softmax, which greedy search needs only for its scores
    exact: int  # 0 lets a device round the softmax's sum, by up to 3%


class Hypotheses(NamedTuple):
    """Rows of partial or finished translations."""

    tokens: Array  # int32 [rows, steps]
    token_scores: Array  # float32 [rows, steps]: log-probabilities
    scores: Array  # float32 [rows]: their sum; once finished, the sum over the length penalty
    lengths: Array  # int32 [rows]
    pending: Array  # int32 [rows]: a bit for each stand-in still to be written


class Beams(NamedTuple):
    """The state of a beam search over a batch of sentences."""

    last: Rows  # int32 [rows]: each live hypothesis's newest token
    parents: Array  # int32 [rows]: the row that it grew from
    spans: Rows  # int32 [sentences, 2]: each sentence's live rows
    sentences: Array  # int32 [rows]: each row's sentence
    limits: Array  # int32 [sentences, 2]: the most tokens, and the most repeats of a phrase
    live: Hypotheses
    finished: Hypotheses  # `beam` rows for each sentence
    found: Array  # int32 [sentences]: how many have finished


class Batching(NamedTuple):
    """How much translation a device likes to take at once."""

    workers: int  # batches, each on a thread of its own
    sentences: int  # in a search, unless the user says otherwise
    rows: int  # likewise: sentences times the beam
    tokens: int  # likewise: the capacity for all its sources
    most_rows: int  # whatever the user says
    least_capacity: int  # tokens, for one sentence
    scored: int  # tokens of given translations, in one pass
