"""Several models of one shape, trained side by side and stored as one. Most models are an ensemble of one."""

from collections.abc import Mapping

import numpy as np

from seq2seq.architecture import Architecture
from seq2seq.model.network import Model
from seq2seq.model.parameters import Parameters


class Ensemble:
    """Its parameters are all its members', so that one optimiser and one file serve them."""

    def __init__(self, architecture: Architecture) -> None:
        self.members = [Model(architecture) for _ in range(architecture.ensemble)]
        self.parameters = Parameters()
        for number, member in enumerate(self.members):
            self.parameters.include(member.parameters, _prefix(number))


def by_member(architecture: Architecture, weights: Mapping[str, np.ndarray]) -> list[dict[str, np.ndarray]]:
    """Each member's own arrays, under the names that a lone model has."""
    names = Model(architecture).parameters.named
    return [{name: weights[_prefix(number) + name] for name in names} for number in range(architecture.ensemble)]


def _prefix(number: int) -> str:
    return f"member.{number}." if number else ""
