"""A model's weights. Values and gradients are each one flat buffer, with a named view for every parameter."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from seq2seq.kernels.devices import Device, Packed, Program
from seq2seq.kernels.tensors import Array

ALIGNMENT = 16  # values: every parameter starts on a cache line


@dataclass(eq=False)
class Parameter:
    shape: tuple[int, ...]
    spread: float = 0.0  # it starts uniform within centre ± spread
    centre: tuple[float, ...] = (0.0,)  # a value for each equal share of it
    ones: np.ndarray | None = None  # or it starts as zeros, with a one in this column of each row
    value: Array = None
    gradient: Array = None

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(eq=False)
class Matrix:
    """A weight [outputs, inputs] and its bias, with the copies that the device multiplies by."""

    weight: Parameter
    bias: Parameter | None
    packed: Packed = None
    transposed: Packed = None


class Parameters:
    """Layers declare their parameters here. Nothing takes memory until `allocate`."""

    def __init__(self) -> None:
        self.named: dict[str, Parameter] = {}
        self._matrices: list[tuple[Matrix, bool]] = []
        self._views: list[tuple[Parameter, Parameter]] = []  # each with its whole
        self.values: Array = None
        self.gradients: Array = None
        self.decayed = 0  # the buffers hold the matrices first, since only they take weight decay

    def add(self, name: str, *shape: int, spread: float = 0.0, centre: tuple[float, ...] = (0.0,)) -> Parameter:
        self.named[name] = Parameter(shape, spread, centre)
        return self.named[name]

    def first_rows(self, whole: Parameter, rows: int) -> Parameter:
        """A view, which shares the whole's values and gradient."""
        self._views.append((view := Parameter((rows, *whole.shape[1:])), whole))
        return view

    def matrix(self, weight: Parameter, bias: Parameter | None, transposed: bool = True) -> Matrix:
        self._matrices.append((Matrix(weight, bias), transposed))
        return self._matrices[-1][0]

    def include(self, other: "Parameters", prefix: str) -> None:
        """Hold another's parameters too, with a prefix to their names."""
        self.named |= {prefix + name: each for name, each in other.named.items()}
        self._matrices += other._matrices
        self._views += other._views

    @property
    def count(self) -> int:
        return sum(each.size for each in self.named.values())

    def allocate(self, device: Device, training: bool) -> None:
        ordered = sorted(self.named.values(), key=lambda each: -len(each.shape))
        starts = np.cumsum([0, *(math.ceil(each.size / ALIGNMENT) * ALIGNMENT for each in ordered)])
        self.decayed = int(starts[sum(len(each.shape) > 1 for each in ordered)])
        self.values = device.zeros(starts[-1])
        self.gradients = device.zeros(starts[-1]) if training else None
        for each, start in zip(ordered, starts, strict=False):
            each.value = self.values[start : start + each.size].reshape(each.shape)
            each.gradient = self.gradients[start : start + each.size].reshape(each.shape) if training else None
        for view, whole in self._views:
            view.value = whole.value[: view.shape[0]]
            view.gradient = whole.gradient[: view.shape[0]] if training else None

    def initialise(self, device: Device, seed: int, spread: float | None = None) -> None:
        self.load(device, self.starting_values(seed, spread))

    def starting_values(self, seed: int, spread: float | None = None) -> dict[str, np.ndarray]:
        """Each parameter's, as its layer prefers, or with `spread`, all of them in the same range."""
        random, weights = np.random.Generator(np.random.PCG64(seed)), {}
        for name, each in self.named.items():
            uniform = spread is not None and not name.endswith(".gain")
            values = random.random(each.shape, np.float32)
            values -= 0.5
            values *= 2 * (spread if uniform and spread else each.spread)
            if not uniform and any(each.centre):
                values += np.repeat(np.array(each.centre, np.float32), each.size // len(each.centre))
            if not uniform and each.ones is not None:
                values = np.eye(each.shape[1], dtype=np.float32)[each.ones]
            weights[name] = values
        return weights

    def load(self, device: Device, weights: Mapping[str, np.ndarray]) -> None:
        for name, each in self.named.items():
            device.write(each.value, weights[name])

    def read(self, device: Device) -> dict[str, np.ndarray]:
        return {name: device.read(each.value) for name, each in self.named.items()}

    def packing(self, device: Device, weight_format: str) -> Program:
        """A program that brings the packed copies up to date. Make it before recording any pass."""
        program = device.program()
        for matrix, transposed in self._matrices:
            outputs, inputs = matrix.weight.shape
            matrix.packed = device.packed(inputs, outputs, weight_format)
            program.pack(matrix.weight.value, matrix.bias and matrix.bias.value, matrix.packed)
            if transposed and self.gradients is not None:
                matrix.transposed = device.packed(outputs, inputs, weight_format)
                program.pack_transposed(matrix.weight.value, matrix.transposed)
        return program
