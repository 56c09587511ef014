"""Running single operations on arrays that are surrounded by NaNs, so that a stray read or write shows."""

import math
import os

import numpy as np

from seq2seq.architecture import Architecture
from seq2seq.kernels.cells import CELLS
from seq2seq.kernels.devices import open_device
from seq2seq.kernels.tensors import Sequences, Tensor
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Recipe
from tests.cuda.devices import open_gpu

ON_GPU = os.environ.get("SEQ2SEQ_TEST_DEVICE", "cpu") != "cpu"
DEVICE = open_gpu(os.environ["SEQ2SEQ_TEST_DEVICE"]) if ON_GPU else open_device("cpu")
FORMATS = sorted({"float32", DEVICE.formats["16-bit"]}) if ON_GPU else ["float32", "bf16", "int16", "int8"]
CELL_NAMES = list(CELLS)
if "SEQ2SEQ_ISA" in os.environ:  # compiling is slow, so a forced instruction set tries its own formats and one cell
    FORMATS, CELL_NAMES = [DEVICE.formats["16-bit"], "int8"], ["lstm"]
TRAINING_PRECISIONS = ["auto", "16-bit"]  # with dropout, the default, and without
TOLERANCES = {"float32": 2e-5, "int16": 2e-3, "bf16": 3e-2, "int8": 5e-2}
WIDTHS = [1, 7, 37, 244]

POISON = 0xFF  # in every byte: a NaN, or the integer -1
MARGIN = 256  # bytes on either side of an array
SPARE_ROWS, SPARE_COLUMNS = 7, 19


def request_model_kernels():
    """Record, without running, so that one start of the compiler builds what would otherwise take dozens."""
    for cell, precision in [("lstm", "16-bit"), ("lstm", "auto"), *((cell, "float32") for cell in CELL_NAMES)]:
        for optimiser in "shampoo", "sgd":
            recipe = Recipe(dropout=0.1, optimiser=optimiser, batch_tokens=8, precision=precision)
            Learner(Architecture(8, 8, cell=cell, width=8, encoder=(8,), decoder=(8,)), recipe, DEVICE, 8)


def normal(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape, np.float32)


def on_device(values, dtype=np.float32):
    DEVICE.write(array := DEVICE.zeros(*np.shape(values), dtype=dtype), values)
    return array


def spans_of(lengths):
    return np.stack([np.cumsum(lengths) - lengths, np.cumsum(lengths)], 1).astype(np.int32)


def split(rows, lengths):
    return np.split(rows, np.cumsum(lengths)[:-1])


def live(tensor):
    return DEVICE.read(tensor).copy()


def assert_close(found, wanted, tolerance=1e-5):
    """Relative to the largest value."""
    np.testing.assert_allclose(found, wanted, 0, tolerance * np.abs(wanted).max(initial=0.1), equal_nan=False)


def on_one_thread_and_two(compute, *arguments, **more):
    """The results of compute(rig, ...), which must not differ in a single bit."""
    one, two = (compute(Rig(threads), *arguments, **more) for threads in (1, 2))
    np.testing.assert_equal(two, one)
    return one


class Rig:
    """A program and its arguments. Its own scratch memory starts poisoned, and is guarded too."""

    def __init__(self, threads=1):
        self.program = DEVICE.program(threads)
        self.program.empty = self._scratch
        self._guarded = []  # each buffer of bytes, and a mask of those that may change
        self._alive = []  # a program holds only addresses

    def _allocate(self, shape, dtype):
        """An array, and a mask of the same shape that says which of its values may change."""
        size = math.prod(shape) * np.dtype(dtype).itemsize
        memory, mask = DEVICE.zeros(size + 2 * MARGIN, dtype=np.uint8), np.zeros(size + 2 * MARGIN, np.uint8)
        memory[:] = POISON
        self._guarded.append((memory, mask))
        unsigned = f"u{np.dtype(dtype).itemsize}"
        return memory[MARGIN:-MARGIN].view(dtype).reshape(shape), mask[MARGIN:-MARGIN].view(unsigned).reshape(shape)

    def _scratch(self, *shape, dtype=np.float32):
        array, mask = self._allocate(shape, dtype)
        mask[...] = np.iinfo(mask.dtype).max
        return array

    def tensor(self, values, written=False, spare_rows=True):
        """The values, as the rows in use of a taller and wider array. A GPU may overwrite the spare rows."""
        values = np.asarray(values)
        shape = np.add(values.shape, (SPARE_ROWS, SPARE_COLUMNS)[: values.ndim])
        array, mask = self._allocate(shape, np.int32 if values.dtype.kind == "i" else np.float32)
        used = tuple(map(slice, values.shape))
        array[used], mask[used] = values, written * np.iinfo(mask.dtype).max
        if ON_GPU and spare_rows:
            mask[:, *used[1:]] = written * np.iinfo(mask.dtype).max
        self._alive.append(Tensor(array[:, *used[1:]], on_device([len(values)], np.int32)))
        return self._alive[-1]

    def array(self, values, written=False):
        return DEVICE.read(self.tensor(values, written, spare_rows=False))

    def out(self, *shape):
        return self.tensor(np.full(shape, np.nan), written=True)

    def text(self, lengths):
        return Sequences(None, self.tensor(spans_of(lengths)), max(lengths))

    def packed(self, weight, weight_format, bias=None, transposed=False):
        """Record the packing of weight [outputs, inputs]."""
        packed = DEVICE.packed(*weight.shape[:: 1 if transposed else -1], weight_format)
        if transposed:
            self.program.pack_transposed(self.array(weight), packed)
        else:
            self.program.pack(self.array(weight), None if bias is None else self.array(bias), packed)
        self._alive.append(packed)
        return packed

    def run(self):
        before = [memory.copy() for memory, _ in self._guarded]
        self.program.run()
        for at, ((memory, mask), old) in enumerate(zip(self._guarded, before, strict=True)):
            assert not ((memory ^ old) & ~mask).any(), f"a stray write in or beside array {at}"


def dropped(rig, x, rates, key=5, site=1, addend=None):
    out, addend = rig.out(*x.shape), None if addend is None else rig.tensor(addend)
    rig.program.dropout(rig.tensor(x), rig.array([key]), site, rates, addend, out)
    rig.run()
    return live(out)
