"""GPUs for tests: the real one, or a simulated one."""

import ctypes
import math
from unittest.mock import patch

import numpy as np

from seq2seq.kernels.cuda import driver
from seq2seq.kernels.cuda.context import Context
from seq2seq.kernels.cuda.device import Gpu
from seq2seq.kernels.cuda.program import Program

driver.DRIVER["cuMemAllocManaged"] = [driver.P, ctypes.c_size_t, ctypes.c_uint]
CU_MEM_ATTACH_GLOBAL = 1


def simulated(kind=Context, **facts):
    """A context on a machine of its own."""
    from tests.cuda.machine import Machine

    with patch.object(driver, "load", Machine(**facts).load):
        context = kind(0)
        assert context.blas
    return context


class _Array(np.ndarray):
    """Unlike NumPy's own, it takes attributes."""


class OpenContext(Context):
    """Its arrays are NumPy's, in memory that both sides can reach, so that tests can treat it as they do the CPU."""

    def zeros(self, *shape, dtype=np.float32):
        size = max(1, math.prod(shape) * np.dtype(dtype).itemsize)
        start = driver.answer(self.cuda.cuMemAllocManaged, size, CU_MEM_ATTACH_GLOBAL)
        self.cuda.cuMemsetD8Async(start, 0, size, self.stream)
        self.wait()
        return _Array(shape, dtype, (ctypes.c_char * size).from_address(start))

    def upload(self, target, values):
        target[: len(values)] = values

    def download(self, source):
        self.wait()
        return np.asarray(source) if isinstance(source, np.ndarray) else super().download(source)


class OpenProgram(Program):
    def run(self, repeat_while=None):
        super().run(repeat_while)
        self.context.wait()


class OpenGpu(Gpu):
    def program(self, threads=None, training=False):
        return OpenProgram(self.context, training)


def open_gpu(name):
    return OpenGpu(simulated(OpenContext) if name == "simulator" else OpenContext(0), 1)
