"""One pass through a model, being recorded into a program."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from seq2seq.kernels.devices import Program
from seq2seq.kernels.tensors import Sequences, Tensor

Step = Callable[[], None]

SITES_A_MEMBER = 4096  # more than the steps of the deepest model


class Tape:
    """Keeps each layer's backward step, to record them in reverse. None of this runs again once recorded.

    A tensor may be used any number of times, and its gradient is the sum over its uses. So a layer never assigns a
    gradient: it goes through `gradient`, `fresh_gradient` or `add_gradient`, each of which adds.
    """

    def __init__(
        self, program: Program, training: bool = False, dropout: float = 0, word_dropout: float = 0, member: int = 0
    ) -> None:
        self.program, self.training = program, training
        self.dropout, self.word_dropout = dropout, word_dropout
        self._first_site = 1 + member * SITES_A_MEMBER  # so that an ensemble's members drop different units
        self._steps: list[Step] = []

    def on_backward(self, step: Step) -> None:
        if self.training:
            self._steps.append(step)

    def backward(self) -> None:
        while self._steps:
            self._steps.pop()()  # dropping a step frees its activations' memory for the next ones

    def gradient(self, x: Tensor) -> tuple[Tensor | None, Tensor]:
        """The (addend, out) for an operation that can add to x's gradient."""
        so_far = x.gradient
        x.gradient = so_far or self.program.like(x, x.width)
        return so_far, x.gradient

    @contextmanager
    def fresh_gradient(self, x: Tensor) -> Iterator[Tensor]:
        """A tensor for an operation that overwrites its result, which is then added to x's gradient."""
        dx = self.program.like(x, x.width)
        yield dx
        self.add_gradient(x, dx)

    def add_gradient(self, x: Tensor, dx: Tensor) -> None:
        """The first costs nothing, since x takes over dx's memory. So give each dx to one tensor only."""
        if x.gradient is None:
            x.gradient = dx
        else:  # at a rate of zero, dropout is a plain sum, and any key serves
            self.program.dropout(dx, dx.count, 0, (0, 0), x.gradient, x.gradient)

    def drop(self, x: Tensor, text: Sequences, addend: Tensor | None = None, words: bool = False) -> Tensor:
        """addend + dropout(x), all [tokens, width]. With `words`, whole rows are dropped too."""
        rates = self.dropout, self.word_dropout if words else 0
        if not any(rates) and not addend:
            return x
        site, y = self._first_site + len(self._steps), self.program.like(x, x.width)
        self.program.dropout(x, text.key, site, rates, addend, y)

        @self.on_backward
        def backward() -> None:
            self.program.dropout(y.needed_gradient, text.key, site, rates, *self.gradient(x))
            if addend:
                self.add_gradient(addend, y.needed_gradient)

        return y
