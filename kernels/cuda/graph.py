"""Recording launches once, and replaying them as a CUDA graph."""

import ctypes
import math
import weakref
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from ctypes import byref, c_float, c_int, c_size_t, c_void_p
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from seq2seq.errors import Seq2SeqError
from seq2seq.kernels.arguments import Kernel, address, flatten
from seq2seq.kernels.cuda import driver
from seq2seq.kernels.cuda.context import Context
from seq2seq.kernels.cuda.driver import answer
from seq2seq.kernels.cuda.layout import ALIGNED, GRID, THREADS, ceil_div, padded
from seq2seq.kernels.cuda.memory import Claim, GpuArray
from seq2seq.kernels.cuda.ordering import Access, access_of, waits_of
from seq2seq.kernels.tensors import Array, Tensor

BUCKETS = 8  # cuBLAS needs its sizes on the host, so row counts are rounded up to eighths of their capacity
# Reusing memory makes one launch wait for another. So small arrays are never reused, and others first rest a while.
SMALL, RESTING = 1 << 18, 8  # bytes, and launches
BURST = 4  # runs between looks at `repeat_while`
_TYPES = {2: driver.CUDA_R_16BF, 4: driver.CUDA_R_32F}  # by their size
_METHOD = driver.CUBLAS_COMPUTE_32F, driver.CUBLAS_GEMM_DEFAULT


class Launch(NamedTuple):
    issue: Callable[[], None]
    access: Access


def _bucket(count: Array, capacity: int) -> int:
    """The rows that cuBLAS takes: all, unless the host knows how many are in use."""
    rows, size = getattr(count, "written", None), padded(ceil_div(capacity, BUCKETS), ALIGNED)
    return capacity if rows is None else min(capacity, padded(max(1, rows), size))


class Graph:
    """Whoever records one keeps its inputs and outputs alive; temporaries are its own."""

    def __init__(self, context: Context) -> None:
        self.context = context
        self.launches: list[Launch] = []
        self._memory: list[Array] = []
        self._spare: dict[int, deque[tuple[int, Array]]] = defaultdict(deque)  # by size, each with when it was dropped
        self._bucketed: dict[tuple[int, int], Array] = {}  # the counts that cuBLAS follows, by address and capacity
        self._captured: dict[tuple[int, ...], int] = {}

    def zeros(self, *shape: int, dtype: DTypeLike = np.float32) -> Array:
        """Memory for this graph that is never reused."""
        self._memory.append(self.context.zeros(*shape, dtype=dtype))
        return self._memory[-1]

    def empty(self, *shape: int, dtype: DTypeLike = np.float32) -> Array:
        """Memory for this graph. Once Python drops the array, later launches may reuse it."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        spare, launches, claim = self._spare[size], self.launches, Claim()
        rested = size > SMALL and spare and spare[0][0] + RESTING <= len(launches)
        block = spare.popleft()[1] if rested else self.zeros(size, dtype=np.uint8)
        weakref.finalize(claim, lambda: spare.append((len(launches), block)))
        return GpuArray.at(address(block), shape, dtype, claim)

    def like(self, rows: Tensor, width: int | None = None) -> Tensor:
        """A tensor with a row, or without a width a single value, for each row of another. Rows are aligned."""
        if width is None:
            return Tensor(self.empty(len(rows.data)), rows.count)
        return Tensor(self.empty(len(rows.data), padded(width, ALIGNED))[:, :width], rows.count)

    def _record(self, issue: Callable[[], None], inputs: tuple, outputs: tuple) -> None:
        self.launches.append(Launch(issue, access_of(inputs, outputs)))

    def launch(
        self,
        name: str,
        inputs: tuple,
        outputs: tuple,
        blocks: int,
        threads: int = THREADS,
        team: int = 0,
        shared: int = 0,
    ) -> None:
        """The kernel takes the inputs and then the outputs, which it may also read.

        `shared` is in bytes a block. With a `team`, that many blocks wait for each other, so only as
        many teams are launched as can run at once.
        """
        context, words = self.context, list[int]()
        kernel = Kernel(name, flatten((*inputs, *outputs), words, "f"))
        context.request(kernel)
        values = np.array(words, np.int64)

        def issue() -> None:
            cuda, function = context.cuda, context.functions[kernel]
            places = address(values) + 8 * np.arange(len(values))
            rest = 1, 1, threads, 1, 1, shared, context.capturing, address(places)
            if not team:
                return cuda.cuLaunchKernel(function, max(1, min(blocks, GRID)), *rest, None)
            each = answer(cuda.cuOccupancyMaxActiveBlocksPerMultiprocessor, function, threads, shared, kind=c_int)
            if not (teams := min(blocks, each * context.multiprocessors) // team):
                raise Seq2SeqError(f"this model's layers are too wide for the {context.name}. Use --device cpu")
            cuda.cuLaunchCooperativeKernel(function, teams * team, *rest)

        self._record(issue, inputs, outputs)

    def multiply(self, a: Array, b: Array, out: Array, rows: Tensor, form: str, adds: bool) -> None:
        """With cuBLAS, out = `a @ b`, `a @ b.T` or `a.T @ b`, perhaps added to what out holds.

        a has the rows of `rows`, and somewhat more than those in use take part. In the first two forms that
        overwrites rows of out that are not in use. In the last, a and b must hold zeros there.
        """
        (library, handle), count, capacity = self.context.blas, rows.count, len(rows.data)
        turn_a, turn_b = form == "a.T @ b", form == "a @ b.T"
        (height, width), inner, workspace = out.shape, a.shape[1], self.context.workspaces[turn_a]
        left, right, result = (
            (address(each), _TYPES[each.dtype.itemsize], max(each.shape[1], each.strides[0] // each.dtype.itemsize))
            for each in (a, b, out)
        )
        turns = [driver.CUBLAS_OP_T if each else driver.CUBLAS_OP_N for each in (turn_b, turn_a)]

        def issue() -> None:
            # cuBLAS reads by columns, so it sees each array transposed, and is asked for out.T = b.T @ a.T.
            sizes = (width, height, _bucket(count, capacity)) if turn_a else (width, _bucket(count, capacity), inner)
            operands = byref(c_float(1)), *right, *left, byref(c_float(adds)), *result
            library.cublasSetWorkspace_v2(handle, address(workspace), len(workspace))
            library.cublasGemmEx(handle, *turns, *sizes, *operands, *_METHOD)

        self._bucketed[address(count), capacity] = count
        self._record(issue, (a, b), (out, workspace))

    @cached_property
    def _waits(self) -> list[list[int]]:
        return waits_of([each.access for each in self.launches])

    def _capture(self) -> int:
        cuda, stream, graph = self.context.cuda, self.context.capturing, c_void_p()
        ends: list[list[int]] = []  # each launch's last nodes: cuBLAS may make several
        cuda.cuStreamBeginCapture_v2(stream, driver.CU_STREAM_CAPTURE_MODE_RELAXED)
        try:
            for launch, waits in zip(self.launches, self._waits, strict=True):
                after = np.array([node for each in waits for node in ends[each]], np.uint64)
                flags = driver.CU_STREAM_SET_CAPTURE_DEPENDENCIES
                cuda.cuStreamUpdateCaptureDependencies_v2(
                    stream, address(after) if waits else None, None, len(after), flags
                )
                launch.issue()
                # We need only plain edges. But unless their kinds are asked for, any other kind fails the call.
                nodes, kinds, count = ctypes.POINTER(c_void_p)(), c_void_p(), c_size_t()
                cuda.cuStreamGetCaptureInfo_v3(stream, byref(c_int()), None, None, *map(byref, (nodes, kinds, count)))
                ends.append(nodes[: count.value])
        except BaseException:
            with suppress(Seq2SeqError):  # a spoilt capture fails again as it ends, which would hide the cause
                cuda.cuStreamEndCapture(stream, byref(graph))
            raise
        cuda.cuStreamEndCapture(stream, byref(graph))
        runnable = answer(cuda.cuGraphInstantiateWithFlags, graph, 0)
        cuda.cuGraphDestroy(graph)
        self.context.release_with(self, cuda.cuGraphExecDestroy, runnable)
        return runnable

    def run(self, repeat_while: Array = None) -> None:
        """Start the launches, and with `repeat_while`, repeat them until it holds zero and perhaps a little longer."""
        if not self.launches:
            return
        context = self.context
        buckets = tuple(_bucket(count, capacity) for (_, capacity), count in self._bucketed.items())
        if buckets not in self._captured:
            with context.lock:
                context.load_requested()
                self._captured[buckets] = self._capture()
        while True:
            for _ in range(1 if repeat_while is None else BURST):
                context.cuda.cuGraphLaunch(self._captured[buckets], context.stream)
            if repeat_while is None or not context.download(repeat_while)[0]:
                return
