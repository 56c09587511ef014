"""Arrays in the GPU's memory."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from seq2seq.kernels.tensors import Array


class Claim:
    """Shared by an array and its views. Their memory is given back when the last of them is dropped."""


@dataclass(eq=False)
class GpuArray:
    """It has NumPy's shape and slicing, but its values are reached only through the device."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    dtype: np.dtype
    claim: Claim
    written: int | None = None  # of a tensor's count: the value that the host last gave it

    @classmethod
    def at(cls, address: int, shape: tuple[int, ...], dtype: DTypeLike, claim: Claim) -> "GpuArray":
        shape, dtype = tuple(map(int, shape)), np.dtype(dtype)
        strides = tuple(dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
        return cls(address, shape, strides, dtype, claim)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> "GpuArray":
        picks = index if isinstance(index, tuple) else (index,)
        start, shape, strides = self.address, [], []
        for axis, (size, stride) in enumerate(zip(self.shape, self.strides, strict=True)):
            picked = range(size)[picks[axis]] if axis < len(picks) else range(size)
            if isinstance(picked, range):
                shape.append(len(picked))
                strides.append(stride * picked.step)
            start += stride * (picked.start if isinstance(picked, range) else picked)
        return GpuArray(start, tuple(shape), tuple(strides), self.dtype, self.claim)

    def reshape(self, shape: tuple[int, ...] | int) -> "GpuArray":
        shape = np.broadcast_to(0, self.shape).reshape(shape).shape
        assert extent(self) == math.prod(shape) * self.dtype.itemsize, "only a contiguous array can be reshaped"
        return GpuArray.at(self.address, shape, self.dtype, self.claim)


def extent(array: Array) -> int:
    """The bytes from an array's first value to the end of its last."""
    if 0 in array.shape:
        return 0
    return array.dtype.itemsize + sum(
        (size - 1) * stride for size, stride in zip(array.shape, array.strides, strict=True)
    )
