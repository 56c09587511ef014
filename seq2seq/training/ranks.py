"""The processes that train one model: usually only this one, or the ranks that an MPI launcher started."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from seq2seq.corpora.ragged import Ragged
from seq2seq.errors import Seq2SeqError
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Options


class Ranks:
    """One process, which takes each batch whole. `MpiRanks` divides the same steps among several."""

    count = 1
    number = 0  # rank 0 leads: it alone reads the data, watches the clock and writes files
    cores: int | None = None  # this rank's share of its machine; None is all of it

    def __init__(self) -> None:
        self.signals: list[int] = []  # the requests to stop that any rank has received

    def agree(self, choose: Callable[[], Options]) -> Options:
        """What the leader chooses: only its machine need have the settings file."""
        return choose()

    def start(self, learner: Learner, longest: int) -> None:
        """Give every rank a copy of the learner."""
        self.learner = learner

    def accumulate(self, sources: Ragged, targets: Ragged, step: int) -> float:
        return self.learner.accumulate(sources, targets, step)

    def update(self, rate: float, number: int) -> bool:
        return self.learner.update(rate, number)

    def follow(self, threads: int | None) -> None:
        """On every rank but the leader: work as it asks, until the run ends."""

    @contextmanager
    def leading(self) -> Iterator[None]:
        """However the leader leaves this, the other ranks end too."""
        yield

    @contextmanager
    def deferring_signals(self) -> Iterator[None]:
        """Collect Ctrl-C and SIGTERM, so that the step in hand can finish and be saved."""
        numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
        before = [signal.signal(number, lambda number, _: self.signals.append(number)) for number in numbers]
        try:
            yield
        finally:
            for number, handler in zip(numbers, before, strict=True):
                signal.signal(number, handler)


def _launched() -> int:
    """How many ranks there are, by the variables of MPICH and Intel MPI, of Open MPI, and of Slurm with PMIx."""
    names = ["PMI_SIZE", "OMPI_COMM_WORLD_SIZE", *["SLURM_STEP_NUM_TASKS"] * ("PMIX_RANK" in os.environ)]
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdecimal()), 1)


def join_ranks() -> Ranks:
    if (count := _launched()) < 2:
        return Ranks()
    try:
        from seq2seq.training.mpi import MpiRanks
    except (ImportError, RuntimeError) as error:  # the second is mpi4py finding no MPI library
        raise Seq2SeqError(
            f"started as one of {count} MPI ranks, but MPI cannot be loaded ({str(error).splitlines()[0]}). "
            'In your clone of seq2seq, run: pip install ".[mpi]"'
        ) from error
    return MpiRanks(count)
