"""The back ends, under names that the layers can use without knowing which one they have."""

from typing import TYPE_CHECKING, Any, TypeAlias

from seq2seq.errors import Seq2SeqError
from seq2seq.kernels.cpu import program as cpu
from seq2seq.kernels.cpu.device import Cpu
from seq2seq.kernels.cuda import driver
from seq2seq.kernels.cuda.driver import GpuFull, NoGpu

if TYPE_CHECKING:  # the rest of that back end is loaded only where there is a GPU
    from seq2seq.kernels.cuda import program as cuda
    from seq2seq.kernels.cuda.device import Gpu

__all__ = ["Cpu", "Device", "GpuFull", "NoGpu", "Packed", "Program", "open_device"]

Device: TypeAlias = "Cpu | Gpu"
Program: TypeAlias = "cpu.Program | cuda.Program"
Packed: TypeAlias = Any  # a weight in its device's own layout, which only that device's programs read


def open_device(name: str, threads: int | None = None, number: int = 0) -> Device:
    """`cpu` or `cuda`, unchecked: see `hardware.choose_device`. GPUs take turns at being the `number`th."""
    if name not in ("cpu", "cuda"):
        raise Seq2SeqError(f"the device must be auto, cpu or cuda, not {name!r}")
    if threads is not None and threads < 1:
        raise Seq2SeqError(f"threads must be at least 1, not {threads}")
    host = Cpu(threads)
    if name == "cpu":
        return host
    driver.start()
    from seq2seq.kernels.cuda.context import open_context
    from seq2seq.kernels.cuda.device import Gpu

    return Gpu(open_context(number), host.threads)
