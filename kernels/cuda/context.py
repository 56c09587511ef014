"""One GPU as the driver offers it: its memory, the stream in which all work runs, and its loaded kernels."""

import ctypes
import gc
import logging
import math
import threading
import weakref
from collections.abc import Callable
from ctypes import byref, c_int, c_size_t
from functools import cache, cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from seq2seq.kernels import store
from seq2seq.kernels.arguments import Kernel, address
from seq2seq.kernels.cuda import driver
from seq2seq.kernels.cuda.driver import Library, answer
from seq2seq.kernels.cuda.memory import Claim, GpuArray, extent
from seq2seq.kernels.cuda.requirements import require
from seq2seq.kernels.tensors import Array

log = logging.getLogger(__name__)

STAGING = 4 << 20  # bytes of pinned memory, which uploads fill in turn
WORKSPACE = 32 << 20  # bytes, as cuBLAS recommends for its latest GPUs


class Context:
    """Threads share it. Their work runs in the order in which they ask for it."""

    def __init__(self, number: int) -> None:
        self._cuda = cuda = driver.start()
        self.number = number % answer(cuda.cuDeviceGetCount, kind=c_int)
        device, name = answer(cuda.cuDeviceGet, self.number, kind=c_int), ctypes.create_string_buffer(256)
        cuda.cuDeviceGetName(name, len(name), device)
        self.name = name.value.decode()

        def attribute(which: int) -> int:
            return answer(cuda.cuDeviceGetAttribute, which, device, kind=c_int)

        major = attribute(driver.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
        self.capability = major, attribute(driver.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)
        require(self.name, self.capability, answer(cuda.cuDriverGetVersion, kind=c_int))
        self.multiprocessors = attribute(driver.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)
        self.shared_memory = attribute(driver.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)
        self._handle = answer(cuda.cuDevicePrimaryCtxRetain, device)
        # Launches are captured in a stream of their own, so that other threads can go on using the first.
        self.stream, self.capturing = (
            answer(self.cuda.cuStreamCreate, driver.CU_STREAM_NON_BLOCKING) for _ in range(2)
        )
        self.lock = threading.RLock()  # held while capturing, allocating or loading
        self.functions: dict[Kernel, int] = {}  # 0 until loaded
        self.constants: dict[int, Array] = {}  # row counts that never change
        self._staging, self._staged = answer(self.cuda.cuMemAllocHost_v2, STAGING), 0
        self._staging_lock = threading.Lock()
        self._dropped: list[Callable[[], None]] = []

    @property
    def cuda(self) -> Library:
        """The driver, with this GPU as the calling thread's."""
        self._cuda.cuCtxSetCurrent(self._handle)
        return self._cuda

    @cached_property
    def blas(self) -> tuple[Library, int]:
        """cuBLAS and a handle. Only training needs it, and it is slow to load."""
        self._cuda.cuCtxSetCurrent(self._handle)  # cuBLAS takes the calling thread's GPU
        library = Library("cublas")
        handle = answer(library.cublasCreate_v2)
        library.cublasSetStream_v2(handle, self.capturing)
        return library, handle

    @cached_property
    def workspaces(self) -> list[Array]:
        """For cuBLAS. Products that share one cannot overlap, so weights' gradients have the second."""
        return [self.zeros(WORKSPACE, dtype=np.uint8) for _ in range(2)]

    # Memory.

    def free_and_total_bytes(self) -> tuple[int, int]:
        free, total = c_size_t(), c_size_t()
        self.cuda.cuMemGetInfo_v2(byref(free), byref(total))
        return free.value, total.value

    def release_with(self, owner: object, release: Callable[[int], None], handle: int) -> None:
        """Once the owner has gone, and at the next allocation: Python may drop it while work still uses the handle."""
        weakref.finalize(owner, self._dropped.append, partial(release, handle))

    def _allocate(self, size: int) -> int:
        with self.lock:
            if dropped := len(self._dropped):
                self.wait()
                for _ in range(dropped):
                    self._dropped.pop(0)()
            return answer(self.cuda.cuMemAlloc_v2, size)

    def zeros(self, *shape: int, dtype: DTypeLike = np.float32) -> Array:
        size, claim, cuda = max(1, int(math.prod(shape)) * np.dtype(dtype).itemsize), Claim(), self.cuda
        try:
            start = self._allocate(size)
        except driver.GpuFull:
            gc.collect()  # Python does not know that its garbage is holding the GPU's memory
            start = self._allocate(size)
        self.release_with(claim, cuda.cuMemFree_v2, start)
        cuda.cuMemsetD8Async(start, 0, size, self.stream)
        return GpuArray.at(start, shape, dtype, claim)

    def wait(self) -> None:
        self.cuda.cuStreamSynchronize(self.stream)

    def upload(self, target: Array, values: np.ndarray) -> None:
        """Fill a contiguous array's first rows. From pinned memory, a copy never waits for the GPU's earlier work."""
        values = np.ascontiguousarray(values, target.dtype)
        assert values.shape[1:] == target.shape[1:] and len(values) <= len(target), "the values do not fit"
        with self._staging_lock:
            for start in range(0, values.nbytes, STAGING):
                size = min(STAGING, values.nbytes - start)
                if self._staged + size > STAGING:
                    self.wait()  # for the copies that still read the buffer
                    self._staged = 0
                place = self._staging + self._staged
                ctypes.memmove(place, address(values) + start, size)
                self.cuda.cuMemcpyHtoDAsync_v2(address(target) + start, place, size, self.stream)
                self._staged += size

    def download(self, source: Array) -> np.ndarray:
        memory = np.empty(extent(source), np.uint8)
        if not len(memory):
            return np.empty(source.shape, source.dtype)
        self.wait()  # here, where other threads may run, and not within the copy
        self._cuda.cuMemcpyDtoHAsync_v2(address(memory), address(source), len(memory), self.stream)
        self._cuda.cuStreamSynchronize(self.stream)
        return np.ndarray(source.shape, source.dtype, memory, strides=source.strides)

    # Kernels.

    def request(self, kernel: Kernel) -> None:
        """Say that a kernel will be needed, so that all that are missing can be compiled together."""
        with self.lock:
            self.functions.setdefault(kernel, 0)

    def load_requested(self) -> None:
        wanted = [each for each, function in self.functions.items() if not function]
        for each, code in store.object_code(wanted, folder(self.capability), self._compile).items():
            self.functions[each] = self._load(each, code.partition(b"\0")[2])

    def _compile(self, kernels: list[Kernel]) -> list[bytes]:
        _announce(self.name)
        return store.run_compiler(kernels, "seq2seq.kernels.cuda.compiler", *map(str, self.capability))

    def _load(self, kernel: Kernel, machine_code: bytes) -> int:
        cuda = self.cuda
        module = answer(cuda.cuModuleLoadData, machine_code)
        function = answer(cuda.cuModuleGetFunction, module, kernel.symbol.encode())
        if kernel.name.startswith("recurrence"):  # beyond 48 KB, a kernel must ask for shared memory
            fixed = answer(cuda.cuFuncGetAttribute, driver.CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function, kind=c_int)
            most = self.shared_memory - fixed
            cuda.cuFuncSetAttribute(function, driver.CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, most)
        return function


@cache
def folder(capability: tuple[int, int]) -> Path:
    return store.folder_for(Path(__file__).parent, capability)


@cache
def _announce(name: str) -> None:
    log.info("Compiling kernels for this GPU (%s). Later runs reuse them.", name)


@cache
def open_context(number: int) -> Context:
    return Context(number)
