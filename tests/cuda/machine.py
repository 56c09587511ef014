"""A stand-in for NVIDIA's driver and cuBLAS. The back end calls it as it calls them: through C, with addresses.

Like them, it runs nothing until somebody waits. It takes a graph's nodes in the least helpful order that their edges
allow, and fills new memory with NaNs.
"""

import ctypes
import functools
import itertools
import threading
import traceback
from ctypes import c_float, c_int, c_size_t, c_void_p

import numpy as np

from seq2seq.kernels import store
from seq2seq.kernels.cuda import context, driver
from tests.cuda import simulator
from tests.cuda.instructions import from_bf16

parsed = functools.cache(simulator.Kernel)


def put(address, value, kind=c_void_p):
    kind.from_address(address).value = value


def words_at(address, count):
    return list((ctypes.c_uint64 * count).from_address(address)) if count else []


class Machine:
    def __init__(self, capability=(9, 0), multiprocessors=4, shared_memory=227 << 10, size=1 << 33, gpus=1):
        self.attributes = {75: capability[0], 76: capability[1], 16: multiprocessors, 97: shared_memory}
        self.size, self.gpus, self.memory = size, gpus, simulator.Memory()
        self.objects, self.handles = {}, itertools.count(1 << 40)  # too large to survive as a C int
        self.queue, self.captures, self.lock, self.thread = [], {}, threading.RLock(), threading.local()
        self.pinned = []
        self.error = ctypes.create_string_buffer(4000)
        self.entries = {
            name: ctypes.CFUNCTYPE(c_int, *kinds)(functools.partial(self._call, name))
            for name, kinds in (driver.DRIVER | driver.BLAS).items()
        }

    def load(self, name):
        """In place of `driver.load`."""
        return type(name, (), self.entries)

    def _call(self, name, *arguments):
        try:
            with self.lock:
                early = name.startswith(("cuInit", "cuGetError", "cuDriver", "cuDevice", "cuCtx"))
                assert early or hasattr(self.thread, "context"), "this thread has no context"
                return getattr(self, name.split("_v")[0])(*arguments) or 0
        except Exception:
            self.error.value = traceback.format_exc().encode()[-3000:]
            return 999

    def _new(self, address, thing):
        self.objects[handle := next(self.handles)] = thing
        put(address, handle)

    def cuGetErrorName(self, status, text):
        put(text, ctypes.addressof(self.error))

    def cuInit(self, flags):
        self.error.value = b"CUDA_ERROR_NO_DEVICE"
        return 0 if self.gpus else 100

    def cuDriverGetVersion(self, version):
        put(version, 13000, c_int)

    def cuDeviceGetCount(self, count):
        put(count, self.gpus, c_int)

    def cuDeviceGet(self, device, number):
        put(device, range(self.gpus)[number], c_int)

    def cuDeviceGetName(self, name, size, device):
        put(name, b"simulated GPU", ctypes.c_char * size)

    def cuDeviceGetAttribute(self, value, attribute, device):
        put(value, self.attributes[attribute], c_int)

    def cuDevicePrimaryCtxRetain(self, handle, device):
        self._new(handle, "context")

    def cuCtxSetCurrent(self, handle):
        self.thread.context = self.objects[handle]

    # Memory.

    def cuMemGetInfo(self, free, total):
        put(free, self.size - sum(self.memory.sizes.values()), c_size_t)
        put(total, self.size, c_size_t)

    def cuMemAlloc(self, address, size):
        assert size and not self.captures
        if sum(self.memory.sizes.values()) + size > self.size:
            return driver.CUDA_ERROR_OUT_OF_MEMORY
        put(address, start := self.memory.allocate(size))
        self.memory.view(start, size)[:4096] = 0xFF

    def cuMemAllocHost(self, address, size):
        self.pinned.append(np.zeros(size, np.uint8))
        put(address, self.pinned[-1].ctypes.data)

    def cuMemFree(self, address):
        self.memory.free(address)

    def cuMemsetD8Async(self, address, value, size, stream):
        assert value == 0  # the rest is untouched, and so still zero
        self._enqueue(stream, lambda: self.memory.view(address, size)[:4096].fill(0))

    def cuMemcpyHtoDAsync(self, target, source, size, stream):
        assert any(0 <= source - each.ctypes.data <= len(each) - size for each in self.pinned), "pageable memory"
        self._enqueue(stream, lambda: ctypes.memmove(self.memory.view(target, size).ctypes.data, source, size))

    def cuMemcpyDtoHAsync(self, target, source, size, stream):
        self._enqueue(stream, lambda: ctypes.memmove(target, self.memory.view(source, size).ctypes.data, size))

    # Kernels.

    def cuModuleLoadData(self, module, image):
        assert ctypes.string_at(image, 4) == b"\x7fELF" and not self.captures
        self._new(module, "module")

    def cuModuleGetFunction(self, function, module, name):
        ptx = store.fetch(context.folder((self.attributes[75], self.attributes[76])) / name.decode()).partition(b"\0")[
            0
        ]
        self._new(function, {"kernel": (kernel := parsed(ptx.decode())), "dynamic": (48 << 10) - kernel.shared})
        assert kernel.name == name.decode()

    def cuFuncGetAttribute(self, value, attribute, function):
        put(value, {1: self.objects[function]["kernel"].shared}[attribute], c_int)

    def cuFuncSetAttribute(self, function, attribute, value):
        assert attribute == 8 and value + self.objects[function]["kernel"].shared <= self.attributes[97]
        self.objects[function]["dynamic"] = value

    def _resident(self, function, threads, dynamic):
        return min(512 // threads, self.attributes[97] // (self.objects[function]["kernel"].shared + dynamic))

    def cuOccupancyMaxActiveBlocksPerMultiprocessor(self, blocks, *launch):
        put(blocks, self._resident(*launch), c_int)

    def cuLaunchKernel(
        self, function, grid, gy, gz, threads, ty, tz, dynamic, stream, arguments, extra, together=False
    ):
        kernel = self.objects[function]["kernel"]
        assert grid > 0 and (gy, gz, ty, tz, extra) == (1, 1, 1, 1, None)
        assert threads <= kernel.most_threads and dynamic <= self.objects[function]["dynamic"]
        assert not together or grid <= self._resident(function, threads, dynamic) * self.attributes[16]
        words = np.array([words_at(each, 1) for each in words_at(arguments, len(kernel.parameters))], np.uint64)

        def run():
            try:
                simulator.launch(kernel, self.memory, words, grid, threads, dynamic, together)
            except Exception as error:
                raise AssertionError(f"in {kernel.name}: {error!r}") from error

        self._enqueue(stream, run)

    def cuLaunchCooperativeKernel(self, *arguments):
        self.cuLaunchKernel(*arguments, None, together=True)

    # Streams and graphs.

    def cuStreamCreate(self, stream, flags):
        self._new(stream, "stream")

    def _enqueue(self, stream, work):
        assert self.objects[stream] == "stream"
        if stream not in self.captures:
            return self.queue.append(work)
        nodes, ends = self.captures[stream]
        nodes[node := next(self.handles)] = work, set(ends)
        ends[:] = [node]

    def cuStreamSynchronize(self, stream):
        assert stream not in self.captures
        queued, self.queue = self.queue, []
        for work in queued:
            work()

    def cuStreamBeginCapture(self, stream, mode):
        assert stream not in self.captures
        self.captures[stream] = {}, []

    def cuStreamUpdateCaptureDependencies(self, stream, after, edges, count, flags):
        assert count or not after
        nodes, ends = self.captures[stream]
        ends[:] = words_at(after, count)
        assert flags == 1 and len(nodes.keys() & ends) == count

    def cuStreamGetCaptureInfo(self, stream, status, id, graph, ends, edges, count):
        assert edges, "a lossy query"  # the real one fails only if an edge is not plain
        self.ends = np.array(self.captures[stream][1], np.uint64)
        put(status, 1, c_int)
        put(ends, self.ends.ctypes.data)
        put(count, len(self.ends), c_size_t)

    def cuStreamEndCapture(self, stream, graph):
        self._new(graph, self.captures.pop(stream)[0])

    def cuGraphInstantiateWithFlags(self, runnable, graph, flags):
        nodes, order = self.objects[graph], {}
        while len(order) < len(nodes):
            latest = max(node for node, (_, after) in nodes.items() if node not in order and after <= order.keys())
            order[latest] = nodes[latest][0]
        self._new(runnable, list(order.values()))

    def cuGraphLaunch(self, runnable, stream):
        for work in self.objects[runnable]:
            self._enqueue(stream, work)

    def cuGraphDestroy(self, graph):
        del self.objects[graph]

    cuGraphExecDestroy = cuGraphDestroy

    # cuBLAS.

    def cublasCreate(self, handle):
        self._new(handle, {})

    def cublasSetStream(self, handle, stream):
        self.objects[handle] = {"stream": stream}

    def cublasSetWorkspace(self, handle, address, size):
        assert address % 256 == 0
        self.memory.view(address, size)

    def _by_columns(self, address, kind, leading, rows, columns):
        dtype = np.dtype({0: np.float32, 14: np.uint16}[kind])
        assert leading >= rows > 0 and columns > 0 and address % dtype.itemsize == 0
        memory = self.memory.view(address, dtype.itemsize * (leading * (columns - 1) + rows))
        return np.ndarray((rows, columns), dtype, memory, strides=(dtype.itemsize, leading * dtype.itemsize))

    def cublasGemmEx(self, handle, turn_a, turn_b, m, n, k, alpha, *rest):
        """C [m, n] = alpha * op(A) [m, k] @ op(B) [k, n] + beta * C, all stored by columns."""
        a, b, beta, c, (compute, algorithm) = rest[:3], rest[3:6], rest[6], rest[7:10], rest[10:]
        assert a[1] == b[1] and (c[1], compute, algorithm) == (0, 68, -1)
        alpha, beta = c_float.from_address(alpha).value, c_float.from_address(beta).value

        def run():
            left = self._by_columns(*a, k, m).T if turn_a else self._by_columns(*a, m, k)
            right = self._by_columns(*b, n, k).T if turn_b else self._by_columns(*b, k, n)
            out, (left, right) = self._by_columns(*c, m, n), map(from_bf16, (left, right)) if a[1] else (left, right)
            with np.errstate(all="ignore"):
                out[...] = alpha * (left @ right) + (beta * out if beta else 0)

        self._enqueue(self.objects[handle]["stream"], run)
