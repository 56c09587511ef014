"""One training step, divided among MPI ranks.

Each rank takes its share of the batch, the gradients are summed, and each applies the same update to its own copy of
the weights.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from mpi4py import MPI

from seq2seq.architecture import Architecture
from seq2seq.corpora.ragged import Ragged
from seq2seq.hardware import choose_device
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Recipe


def share(sources: Ragged, targets: Ragged, number: int, count: int) -> range:
    """One of `count` runs of a batch's pairs, which have about as many tokens each."""
    tokens = sources.starts + targets.starts + 2 * np.arange(len(targets.starts))
    middles = (tokens[:-1] + tokens[1:]) / 2
    return range(*middles.searchsorted(np.array([number, number + 1]) * int(tokens[-1]) / count))


class DataParallel:
    """The leader's side. `ask` has every rank run a method of its `Replica`, and returns their results."""

    def __init__(self, ask: Callable[..., list[Any]], learner: Learner, longest: int) -> None:
        self._ask = ask
        ask("build", learner.architecture, learner.recipe, longest, learner.device.name)
        ask("copy_state")

    def accumulate(self, sources: Ragged, targets: Ragged, step: int) -> float:
        return sum(self._ask("accumulate", sources, targets, step))

    def update(self, rate: float, number: int) -> bool:
        return self._ask("update", rate, number)[0]


class Replica:
    """One rank's copy of the learner. The leader's is given; the others build theirs."""

    learner: Learner

    def __init__(self, world: MPI.Comm, threads: int | None = None, gpu: int = 0) -> None:
        self._world, self._threads, self._gpu = world, threads, gpu

    def build(self, architecture: Architecture, recipe: Recipe, longest: int, kind: str) -> None:
        """On the leader's kind of device, since each rank's update must round as the others' do."""
        if self._world.rank:
            self.learner = Learner(architecture, recipe, choose_device(kind, self._threads, self._gpu).device, longest)

    def copy_state(self) -> None:
        device = self.learner.device
        for array in self.learner.parameters.values, self.learner.moments:
            self._world.Bcast(values := device.read(array))
            device.write(array, values)
        self.learner.pack()

    def accumulate(self, sources: Ragged, targets: Ragged, step: int) -> float:
        return self.learner.accumulate(
            sources, targets, step, share(sources, targets, self._world.rank, self._world.size)
        )

    def update(self, rate: float, number: int) -> bool:
        device, gradients = self.learner.device, self.learner.parameters.gradients
        self._world.Allreduce(MPI.IN_PLACE, summed := device.read(gradients))
        device.write(gradients, summed)
        return self.learner.update(rate, number)
