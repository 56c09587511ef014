"""The processes that train one model: usually only this one, or the ranks that an MPI launcher started."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Protocol

from seq2seq.corpora.ragged import Ragged
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Options
from seq2seq.training.signals import Signals


class Replicas(Protocol):
    """Every rank's copy of a learner, taking each step together. A `Learner` alone is one."""

    def accumulate(self, sources: Ragged, targets: Ragged, step: int) -> float: ...

    def update(self, rate: float, number: int) -> bool: ...


class Ranks:
    """One process, which takes each batch whole. `MpiRanks` is several."""

    count = 1
    number = 0  # rank 0 leads: it alone reads the data, watches the clock and writes files
    cores: int | None = None  # this rank's share of its machine; None is all of it

    def agree(self, choose: Callable[[], Options]) -> Options:
        """What the leader chooses: only its machine need have the settings file."""
        return choose()

    def replicate(self, learner: Learner, longest: int, signals: Signals) -> Replicas:
        """Give every rank a copy of the learner. `signals` will get those that the other ranks receive."""
        return learner

    def follow(self, threads: int | None) -> None:
        """On every rank but the leader: work as it asks, until the run ends."""

    @contextmanager
    def leading(self) -> Iterator[None]:
        """However the leader leaves this, the other ranks end too."""
        yield
