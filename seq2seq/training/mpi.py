"""Data-parallel training over MPI.

Rank 0 leads. It sends every rank each batch and each learning rate, so no two can disagree about the data, the
time or when to stop, and the others need no files. Each rank takes its share of the batch, the gradients are
summed, and each applies the same update to its own copy of the weights.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from mpi4py import MPI

from seq2seq.architecture import Architecture
from seq2seq.corpora.ragged import Ragged
from seq2seq.errors import Interrupted, Seq2SeqError
from seq2seq.hardware import choose_device
from seq2seq.kernels.cores import available_cores
from seq2seq.training.learner import Learner
from seq2seq.training.ranks import Ranks
from seq2seq.training.recipe import Options, Recipe

EAGER_SECONDS = 0.05  # a rank that has waited this long sleeps between looks, and leaves its core to the others
NAP_SECONDS = 0.002


def share(sources: Ragged, targets: Ragged, number: int, count: int) -> range:
    """One of `count` runs of a batch's pairs, which have about as many tokens each."""
    tokens = sources.starts + targets.starts + 2 * np.arange(len(targets.starts))
    middles = (tokens[:-1] + tokens[1:]) / 2
    return range(*middles.searchsorted(np.array([number, number + 1]) * int(tokens[-1]) / count))


def _ranks_on_these_cores(machine: MPI.Comm) -> int:
    """This machine's ranks, but for any that the launcher has bound to other cores."""
    mine = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    return sum(not mine.isdisjoint(theirs) for theirs in machine.allgather(mine))


class MpiRanks(Ranks):
    """An order names a method that every rank runs. A failure in it goes to the leader with the replies."""

    def __init__(self, launched: int) -> None:
        super().__init__()
        self._world = MPI.COMM_WORLD
        self.count, self.number = self._world.size, self._world.rank
        if self.count != launched:
            raise Seq2SeqError(
                f"the launcher started {launched} ranks, but MPI sees {self.count}. "
                "Use the mpiexec of the MPI library that mpi4py loads"
            )
        machine = self._world.Split_type(MPI.COMM_TYPE_SHARED)
        self.cores = max(1, available_cores() // _ranks_on_these_cores(machine))
        self._gpu = machine.rank  # a machine's ranks take its GPUs in turn
        machine.Free()

    def agree(self, choose: Callable[[], Options]) -> Options:
        options = None
        try:
            options = None if self.number else choose()
        finally:
            options = self._order(options)
        if options is None:
            raise SystemExit(1)
        return options

    # What the leader asks for.

    def start(self, learner: Learner, longest: int) -> None:
        super().start(learner, longest)
        with self.deferring_signals():  # an order must never be left half done
            self._ask("_build", learner.model.architecture, learner.recipe, longest, learner.device.name)
            self._ask("_copy_state")

    def accumulate(self, sources: Ragged, targets: Ragged, step: int) -> float:
        return sum(self._ask("_accumulate", sources, targets, step))

    def update(self, rate: float, number: int) -> bool:
        return self._ask("_update", rate, number)[0]

    @contextmanager
    def leading(self) -> Iterator[None]:
        status = 1
        try:
            yield
            status = 0
        except (Interrupted, KeyboardInterrupt) as stop:
            status = 128 + getattr(stop, "signal", 2)
            raise
        finally:
            self._order(("stop", status))

    def _ask(self, *order: Any) -> list[Any]:
        replies = self._obey(*self._order(order))
        self.signals += [each for _, _, signals in replies[1:] for each in signals]
        for number, (_, failure, _) in enumerate(replies):
            if failure is not None:
                raise Seq2SeqError(f"rank {number} failed: {failure}")
        return [result for result, _, _ in replies]

    # What every rank does.

    def follow(self, threads: int | None) -> None:
        self._threads = threads
        with self.deferring_signals():
            while (order := self._order())[0] != "stop":
                self._obey(*order)
        if status := order[1]:
            raise SystemExit(status)  # quietly: the leader says why

    def _order(self, order: Any = None) -> Any:
        self._meet()
        return self._world.bcast(order)

    def _obey(self, method: str, *arguments: Any) -> Any:
        result = failure = None
        try:
            result = getattr(self, method)(*arguments)
        except Exception as error:
            failure = str(error) or type(error).__name__
        self._meet()
        return self._world.gather((result, failure, self.signals))

    def _meet(self) -> None:
        """A barrier. MPI's own would spin for as long as the leader reads, validates or saves."""
        arrived, began = self._world.Ibarrier(), time.monotonic()
        while not arrived.Test():
            time.sleep(NAP_SECONDS * (time.monotonic() - began > EAGER_SECONDS))

    def _build(self, architecture: Architecture, recipe: Recipe, longest: int, kind: str) -> None:
        """On the leader's kind of device, since each rank's update must round as the others' do."""
        if self.number:
            self.learner = Learner(architecture, recipe, choose_device(kind, self._threads, self._gpu).device, longest)

    def _copy_state(self) -> None:
        device = self.learner.device
        for array in self.learner.parameters.values, self.learner.moments:
            self._world.Bcast(values := device.read(array))
            device.write(array, values)
        self.learner.pack()

    def _accumulate(self, sources: Ragged, targets: Ragged, step: int) -> float:
        return self.learner.accumulate(sources, targets, step, share(sources, targets, self.number, self.count))

    def _update(self, rate: float, number: int) -> bool:
        device, gradients = self.learner.device, self.learner.parameters.gradients
        self._world.Allreduce(MPI.IN_PLACE, summed := device.read(gradients))
        device.write(gradients, summed)
        return self.learner.update(rate, number)
