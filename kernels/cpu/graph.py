"""Recording kernel launches once, and replaying them without Python."""

import ctypes
import math
import mmap
import sys
import weakref
from collections import defaultdict
from concurrent.futures import Executor
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from seq2seq.kernels.arguments import Kernel, flatten
from seq2seq.kernels.cpu import cache
from seq2seq.kernels.tensors import Array, Tensor

_Entry = ctypes.CFUNCTYPE(ctypes.c_int32, *[ctypes.c_int64] * 4)  # a call releases the GIL
_ONCE = np.zeros(1, np.int32)
_REPLAY = Kernel("tasks.replay", flatten((*[np.zeros((0, 0), np.int64)] * 2, _ONCE, 0), []))
if sys.platform == "win32":
    _GIVE_WAY = ctypes.cast(ctypes.windll.kernel32.SwitchToThread, ctypes.c_void_p).value
else:
    _GIVE_WAY = ctypes.cast(ctypes.CDLL(None).sched_yield, ctypes.c_void_p).value


def pages(size: int) -> mmap.mmap:
    """Zeroed, aligned memory that costs nothing until it is touched."""
    return mmap.mmap(-1, max(size, 1), access=mmap.ACCESS_COPY)


def view(memory: mmap.mmap, shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    return np.frombuffer(memory, dtype, math.prod(shape)).reshape(shape)


class Launch(NamedTuple):
    kernel: Kernel
    words: Array  # its arguments
    tasks: int


class Graph:
    """A list of launches. Whoever records one keeps its inputs and outputs alive; temporaries are its own."""

    def __init__(self, pool: Executor, threads: int) -> None:
        self.pool, self.threads = pool, threads
        self.launches: list[Launch] = []
        self._blocks: list[mmap.mmap] = []
        self._spare: dict[int, list[mmap.mmap]] = defaultdict(list)

    def empty(self, *shape: int, dtype: DTypeLike = np.float32) -> Array:
        """Memory for this graph. Once Python drops the array, later launches reuse it while it is still in cache."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        if not self._spare[size]:
            self._blocks.append(pages(size))
            self._spare[size].append(self._blocks[-1])
        block = self._spare[size].pop()
        array = view(block, shape, dtype)
        weakref.finalize(array.base, self._spare[size].append, block)
        return array

    def padded(self, *shape: int) -> Array:
        """Rows an odd number of cache lines apart, so that a column of them spreads over the cache's sets."""
        return self.empty(*shape[:-1], 16 * (math.ceil(shape[-1] / 16) | 1))[..., : shape[-1]]

    def like(self, rows: Tensor, width: int | None = None) -> Tensor:
        """A tensor with a row, or without a width a single value, for each row of another."""
        return Tensor(self.empty(len(rows.data)) if width is None else self.padded(len(rows.data), width), rows.count)

    def launch(self, name: str, *arguments: Any, tasks: int | None = None) -> None:
        words: list[int] = []
        kernel = Kernel(name, flatten(arguments, words))
        cache.request(kernel)
        # A few tasks a thread even out uneven work, and uneven cores.
        tasks = tasks or (1 if self.threads == 1 else 4 * self.threads)
        self.launches.append(Launch(kernel, np.array(words, np.int64), tasks))

    @cached_property
    def _schedule(self) -> Array:
        cache.request(_REPLAY)
        entries = [(cache.address(kernel), words.ctypes.data, tasks) for kernel, words, tasks in self.launches]
        return np.array([(at, words, n, tasks) for at, words, tasks in entries for n in range(tasks)], np.int64)

    def run(self, repeat_while: Array = _ONCE) -> None:
        """Run the launches in order, and again for as long as repeat_while[0] is not zero."""
        if not self.launches:
            return
        # Each run has its own counters, a cache line apart: a helper that wakes too late finds them finished.
        counters, words = np.zeros((2, 16), np.int64), list[int]()
        flatten((self._schedule, counters, repeat_while, _GIVE_WAY), words)
        replay, arguments = _Entry(cache.address(_REPLAY)), np.array(words, np.int64)

        def work(worker: int, keep_alive: Any = (self, counters, repeat_while)) -> None:
            replay(arguments.ctypes.data, 0, 1, worker)

        for helper in range(1, self.threads):
            self.pool.submit(work, helper)
        work(0)
