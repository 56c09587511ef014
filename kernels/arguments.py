"""A kernel's arguments as a flat list of 64-bit words. `unpacking` generates the code that reads them back."""

import struct
import zlib
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from seq2seq.kernels.tensors import Array, Tensor

# "int", "float", (dtype, dimensions), or (a named tuple's class, its fields' kinds)
Kind: TypeAlias = Any


class Kernel(NamedTuple):
    """A kernel, specialised for its arguments."""

    name: str  # module.function, or module.function:variant where the function builds the kernel
    kind: Kind

    @property
    def symbol(self) -> str:
        return f"{self.name.replace('.', '_').replace(':', '_')}_{zlib.crc32(repr(self.kind).encode()):08x}"


def address(array: Array) -> int:
    return array.ctypes.data if isinstance(array, np.ndarray) else array.address


def flatten(value: Any, words: list[int], real: str = "d") -> Kind:
    """Append a value's words and return its kind. `real` is the format of a float: `d` for 64 bits, or `f` for 32.

    An array is its address, the address of its row count (0 if all rows are in use), its shape and its strides.
    """
    if isinstance(value, tuple):
        return type(value), tuple(flatten(field, words, real) for field in value)
    if isinstance(value, float):
        words.append(int.from_bytes(struct.pack(f"<{real}", value), "little", signed=True))
        return "float"
    if isinstance(value, int | np.integer | np.bool_):
        words.append(int(value))
        return "int"
    array, count = (value.data, address(value.count)) if isinstance(value, Tensor) else (value, 0)
    words += address(array), count, *array.shape, *array.strides
    return array.dtype.str, len(array.shape)
