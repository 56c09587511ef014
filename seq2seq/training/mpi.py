"""The ranks of an MPI job, and the messages between them.

Rank 0 leads. It sends every rank each batch and each learning rate, so no two can disagree about the data, the
time or when to stop, and the others need no files.
"""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from mpi4py import MPI

from seq2seq.errors import Interrupted, Seq2SeqError
from seq2seq.kernels.cores import available_cores
from seq2seq.training.data_parallel import DataParallel, Replica
from seq2seq.training.learner import Learner
from seq2seq.training.ranks import Ranks, Replicas
from seq2seq.training.recipe import Options
from seq2seq.training.signals import Signals

EAGER_SECONDS = 0.05  # a rank that has waited this long sleeps between looks, and leaves its core to the others
NAP_SECONDS = 0.002


def _ranks_on_these_cores(machine: MPI.Comm) -> int:
    """This machine's ranks, but for any that the launcher has bound to other cores."""
    mine = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else {0}
    return sum(not mine.isdisjoint(theirs) for theirs in machine.allgather(mine))


class MpiRanks(Ranks):
    """An order names a method of `Replica` for every rank to run. A failure goes to the leader with the replies."""

    def __init__(self, launched: int) -> None:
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

    def replicate(self, learner: Learner, longest: int, signals: Signals) -> Replicas:
        replica = Replica(self._world)
        replica.learner = learner
        with signals.deferred():  # an order must never be left half done
            return DataParallel(partial(self._ask, replica, signals), learner, longest)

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

    def _ask(self, replica: Replica, signals: Signals, *order: Any) -> list[Any]:
        replies = self._obey(replica, signals, *self._order(order))
        signals.received += [each for _, _, received in replies[1:] for each in received]
        for number, (_, failure, _) in enumerate(replies):
            if failure is not None:
                raise Seq2SeqError(f"rank {number} failed: {failure}")
        return [result for result, _, _ in replies]

    # What every rank does.

    def follow(self, threads: int | None) -> None:
        replica, signals = Replica(self._world, threads, self._gpu), Signals()
        with signals.deferred():
            while (order := self._order())[0] != "stop":
                self._obey(replica, signals, *order)
        if status := order[1]:
            raise SystemExit(status)  # quietly: the leader says why

    def _order(self, order: Any = None) -> Any:
        self._meet()
        return self._world.bcast(order)

    def _obey(self, replica: Replica, signals: Signals, method: str, *arguments: Any) -> Any:
        result = failure = None
        try:
            result = getattr(replica, method)(*arguments)
        except Exception as error:
            failure = str(error) or type(error).__name__
        self._meet()
        return self._world.gather((result, failure, signals.received))

    def _meet(self) -> None:
        """A barrier. MPI's own would spin for as long as the leader reads, validates or saves."""
        arrived, began = self._world.Ibarrier(), time.monotonic()
        while not arrived.Test():
            time.sleep(NAP_SECONDS if time.monotonic() - began > EAGER_SECONDS else 0)
