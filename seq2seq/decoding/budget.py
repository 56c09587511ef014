"""A bound on the engine's work for one caller, whatever the steps above the engine make of the caller's text."""

import math
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

from seq2seq.errors import TooLarge

Batch = TypeVar("Batch")
Result = TypeVar("Result")

HEADROOM = 1.5  # for translations that are longer than their sources, and for those that are tried again


class Cancelled(Exception):
    pass


class Budget:
    """`steps` counts tokens decoded, once for each place in the beam. `weights` counts attention weights returned.

    Batches run in `pool`, which has `workers` threads, or else one after another on the caller's thread.
    """

    def __init__(
        self, steps: float = math.inf, weights: float = math.inf, pool: Executor | None = None, workers: int = 1
    ) -> None:
        self._steps, self._weights, self._pool, self.workers = steps, weights, pool, workers
        self.alignments = 0  # for each sentence, if the caller knows that it will ask for them
        self._cancelled = self._started = False
        self._lock = threading.Lock()

    @contextmanager
    def applied(self) -> Iterator[None]:
        """To all that this thread asks of any engine."""
        before = current_budget.set(self)
        try:
            yield
        finally:
            current_budget.reset(before)

    def start_search(self, lengths: Sequence[int], beam: int) -> None:
        """Pay in advance, as if each translation were as long as its source.

        The first search must leave headroom, so that a text is refused before the work rather than at its end.
        """
        steps = beam * sum(length + 1 for length in lengths)
        if not self._started:
            self._started = True
            self._check(HEADROOM * steps, HEADROOM * self.alignments * sum((length + 1) ** 2 for length in lengths))
        self.spend(steps)

    def spend(self, steps: int, weights: int = 0) -> None:
        with self._lock:
            self._steps -= steps
            self._weights -= weights
        self._check()

    def cancel(self) -> None:
        """From any thread. The batches under way finish, and no others start."""
        self._cancelled = True

    def map(self, work: Callable[[Batch], Result], batches: Sequence[Batch]) -> Iterator[Result]:
        def checked(batch: Batch) -> Result:
            self._check()
            return work(batch)

        return self._pool.map(checked, batches) if self._pool and len(batches) > 1 else map(checked, batches)

    def _check(self, steps: float = 0, weights: float = 0) -> None:
        if self._cancelled:
            raise Cancelled
        if self._steps < steps:
            raise TooLarge("the text takes too much work to translate")
        if self._weights < weights:
            raise TooLarge("the text's attention maps are too large")


current_budget: ContextVar[Budget | None] = ContextVar("budget", default=None)
