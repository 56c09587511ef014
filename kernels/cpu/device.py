"""The CPU as a device: its memory, its one pool of threads, and its programs."""

import functools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from seq2seq.kernels.cores import available_cores
from seq2seq.kernels.cpu import cache
from seq2seq.kernels.cpu.formats import DTYPES, Packed, packed_like
from seq2seq.kernels.cpu.graph import pages, view
from seq2seq.kernels.cpu.machine import instruction_set, processor
from seq2seq.kernels.cpu.program import Program
from seq2seq.kernels.tensors import Array, Batching, Tensor


@functools.cache
def _constant(value: int) -> Array:
    """Kept for good, since a launch holds only its address."""
    return np.array([value], np.int32)


class Cpu:
    name = "cpu"
    previews = True

    def __init__(self, threads: int | None = None) -> None:
        cores, chosen = available_cores(), instruction_set()
        self.threads = min(threads or cores, cores)
        self._pools: dict[int, ThreadPoolExecutor] = {}
        fastest = "int8" if chosen.byte_product else "float32"
        self.formats = {"auto": fastest, "int8": "int8", "16-bit": chosen.sixteen_bit, "float32": "float32"}
        # Few enough rows of logits to stay in cache.
        self.batching = Batching(
            self.threads, sentences=24, rows=120, tokens=1 << 20, most_rows=1024, least_capacity=256, scored=192
        )

    @property
    def pool(self) -> ThreadPoolExecutor:
        """Threads do not survive a fork, so each process has its own."""
        process = os.getpid()
        return self._pools.get(process) or self._pools.setdefault(process, ThreadPoolExecutor(self.threads, "seq2seq"))

    def map(self, work: Callable, batches: Sequence) -> Iterator:
        """A thread for each batch, unless there is only one."""
        return (map if len(batches) == 1 else self.pool.map)(work, batches)

    def __str__(self) -> str:
        return f"cpu ({instruction_set().name}, {self.threads} thread{'s' * (self.threads > 1)})"

    def facts(self) -> dict[str, object]:
        return {
            "device": f"cpu ({processor()[0]})",
            "instruction set": instruction_set().name,
            "threads": self.threads,
            "products": "{auto}, or {16-bit} to train without dropout".format_map(self.formats),
            "kernel cache": cache.folder(),
        }

    def program(self, threads: int | None = None, training: bool = False) -> Program:
        return Program(self.pool, threads or self.threads)

    def zeros(self, *shape: int, dtype: DTypeLike = np.float32) -> Array:
        return view(pages(math.prod(shape) * np.dtype(dtype).itemsize), shape, dtype)

    def tensor(self, *shape: int, dtype: DTypeLike = np.float32) -> Tensor:
        return Tensor(self.zeros(*shape, dtype=dtype), np.zeros(1, np.int32))

    def whole(self, array: Array) -> Tensor:
        return Tensor(array, _constant(len(array)))

    def packed(self, inner: int, columns: int, weight_format: str) -> Packed:
        return packed_like(self.zeros, inner, columns, DTYPES[weight_format])

    def write(self, target: Array | Tensor, values: ArrayLike) -> None:
        values = np.asarray(values)
        (target.data if isinstance(target, Tensor) else target)[: len(values)] = values
        if isinstance(target, Tensor):
            target.count[0] = len(values)

    def read(self, source: Array | Tensor) -> np.ndarray:
        return source.data[: source.count[0]] if isinstance(source, Tensor) else source
