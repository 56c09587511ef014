"""Opening a back end. `operations.py` declares what they offer."""

from seq2seq.errors import Seq2SeqError
from seq2seq.kernels.cpu.device import Cpu
from seq2seq.kernels.cuda.driver import GpuFull, NoGpu
from seq2seq.kernels.operations import Device, Packed, Program

__all__ = ["Device", "GpuFull", "NoGpu", "Packed", "Program", "open_device"]


def open_device(name: str, threads: int | None = None, number: int = 0) -> Device:
    """`cpu` or `cuda`, unchecked: see `hardware.choose_device`. GPUs take turns at being the `number`th."""
    if name not in ("cpu", "cuda"):
        raise Seq2SeqError(f"the device must be auto, cpu or cuda, not {name!r}")
    if threads is not None and threads < 1:
        raise Seq2SeqError(f"threads must be at least 1, not {threads}")
    host = Cpu(threads)
    if name == "cpu":
        return host
    from seq2seq.kernels.cuda.context import open_context
    from seq2seq.kernels.cuda.device import Gpu

    return Gpu(open_context(number), host.threads)
