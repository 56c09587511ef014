"""A GPU as a device: its memory and its programs. Work is queued, and `read` waits for it."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from seq2seq.kernels.cuda.context import Context, folder
from seq2seq.kernels.cuda.layout import ALIGNED, DTYPES, STEPS, Packed, padded
from seq2seq.kernels.cuda.program import Program
from seq2seq.kernels.tensors import Array, Batching, Tensor


class Gpu:
    name = "cuda"
    previews = False
    batching = Batching(
        workers=1, sentences=1024, rows=5120, tokens=1 << 15, most_rows=8192, least_capacity=32, scored=2048
    )

    def __init__(self, context: Context, threads: int) -> None:
        """`threads` are the CPU's, for the work on text."""
        self.context, self.threads = context, threads
        half = "bf16" if context.capability >= (8, 0) else "float32"  # the only one, which also stands for int8
        self.formats = {"auto": half, "int8": half, "16-bit": half, "float32": "float32"}

    def __str__(self) -> str:
        return f"cuda ({self.context.name})"

    def facts(self) -> dict[str, object]:
        free, total = self.context.free_and_total_bytes()
        return {
            "device": self,
            "compute capability": "{}.{}".format(*self.context.capability),
            "memory": f"{free / 2**30:.1f} of {total / 2**30:.1f} GiB free",
            "threads": self.threads,
            "products": self.formats["auto"],
            "kernel cache": folder(self.context.capability),
        }

    def map(self, work: Callable, batches: Sequence) -> Iterator:
        return map(work, batches)

    def program(self, threads: int | None = None, training: bool = False) -> Program:
        return Program(self.context, training)

    def zeros(self, *shape: int, dtype: DTypeLike = np.float32) -> Array:
        return self.context.zeros(*shape, dtype=dtype)

    def tensor(self, *shape: int, dtype: DTypeLike = np.float32) -> Tensor:
        return Tensor(self.zeros(*shape, dtype=dtype), self.zeros(1, dtype=np.int32))

    def whole(self, array: Array) -> Tensor:
        counts = self.context.constants
        if len(array) not in counts:
            self.write(count := self.zeros(1, dtype=np.int32), [len(array)])
            counts.setdefault(len(array), count)
        return Tensor(array, counts[len(array)])

    def packed(self, inner: int, columns: int, weight_format: str) -> Packed:
        chosen = self.formats.get(weight_format, self.formats["auto"])
        return Packed(self.zeros(padded(columns, ALIGNED), padded(inner, STEPS[chosen]), dtype=DTYPES[chosen]), chosen)

    def write(self, target: Array | Tensor, values: ArrayLike) -> None:
        """Fill the first rows. A tensor's count becomes their number."""
        values = np.asarray(values)
        self.context.upload(target.data if isinstance(target, Tensor) else target, values)
        if isinstance(target, Tensor):
            self.context.upload(target.count, np.array([len(values)]))
            target.count.written = len(values)

    def read(self, source: Array | Tensor) -> np.ndarray:
        """A copy of the rows in use."""
        download = self.context.download
        return download(source.data[: download(source.count)[0]] if isinstance(source, Tensor) else source)
