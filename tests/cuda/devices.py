"""GPUs for tests: the real one, or a simulated one."""

import math
import weakref
from contextlib import contextmanager
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np

from seq2seq.kernels.cuda import driver
from seq2seq.kernels.cuda.context import WORKSPACE, Context
from seq2seq.kernels.cuda.device import Gpu
from seq2seq.kernels.cuda.program import Program


def simulated(kind=Context, **facts):
    """A context on a machine of its own."""
    from tests.cuda.machine import Machine

    with patch.object(driver, "load", Machine(**facts).load):
        context = kind(0)
        assert context.blas
    return context


class Mirror(np.ndarray):
    """A NumPy array that gives kernels the address of its twin on the GPU. So do its views."""

    def __array_finalize__(self, parent):
        self.offset = getattr(parent, "offset", 0)

    def __array_wrap__(self, result, context=None, return_scalar=False):
        return result[()] if return_scalar else np.asarray(result)

    @property
    def ctypes(self):
        return SimpleNamespace(data=np.asarray(self).ctypes.data + self.offset)


class OpenContext(Context):
    """Its arrays are NumPy's, copied to the GPU and back around each run, so that tests can treat it as the CPU."""

    def __init__(self, number):
        super().__init__(number)
        self.twins, self.running = {}, False

    def zeros(self, *shape, dtype=np.float32):
        if shape == (WORKSPACE,):  # only cuBLAS looks there
            return super().zeros(*shape, dtype=dtype)
        host = np.zeros(max(1, math.prod(shape) * np.dtype(dtype).itemsize), np.uint8)
        twin, key = super().zeros(len(host), dtype=np.uint8), id(host)
        self.twins[key] = weakref.ref(host, lambda _: self.twins.pop(key)), twin
        mirror = Mirror(shape, dtype, host)
        mirror.offset = twin.address - host.ctypes.data
        return mirror

    @contextmanager
    def mirrored(self):
        pairs = [(host(), twin) for host, twin in list(self.twins.values())]
        pairs = [(host, twin) for host, twin in pairs if host is not None]
        for host, twin in pairs:
            super().upload(twin, host)
        self.running = True
        try:
            yield
        finally:
            self.running = False
        for host, twin in pairs:
            host[:] = super().download(twin)

    def upload(self, target, values):
        target[: len(values)] = values

    def download(self, source):
        return source if isinstance(source, np.ndarray) and not self.running else super().download(source)


class OpenProgram(Program):
    def run(self, repeat_while=None):
        with self.context.mirrored():
            super().run(repeat_while)


class OpenGpu(Gpu):
    def program(self, threads=None, training=False):
        return OpenProgram(self.context, training)


def open_gpu(name):
    return OpenGpu(simulated(OpenContext) if name == "simulator" else OpenContext(0), 1)
