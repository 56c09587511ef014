"""Choosing where to compute. A GPU is used only once it has agreed with the CPU on a small model."""

import logging
from typing import NamedTuple

from seq2seq.errors import Seq2SeqError
from seq2seq.kernels.devices import Cpu, Device, NoGpu, open_device

log = logging.getLogger(__name__)


class Choice(NamedTuple):
    device: Device
    reason: str


def choose_device(name: str = "auto", threads: int | None = None, number: int = 0) -> Choice:
    """`auto` says what it chose and why, unless the machine has no GPU to choose."""
    cpu = open_device("cpu" if name in ("auto", "cuda") else name, threads)
    if name == "cpu":
        return Choice(cpu, "you asked for it")
    try:
        gpu = open_device("cuda", threads, number)
        assert not isinstance(gpu, Cpu)
        if not gpu.trusted:
            from seq2seq.training.self_check import compare

            log.info("Checking %s against the CPU. Later runs remember that it passed.", gpu)
            compare(gpu, cpu)
            gpu.trust()
    except Exception as error:  # whatever goes wrong there, the CPU still works
        reason = str(error) if isinstance(error, Seq2SeqError) else f"the GPU failed with {error!r}"
        if name == "cuda":
            raise Seq2SeqError(f"cannot use --device cuda: {reason}. To go without, use --device cpu") from error
        if not isinstance(error, NoGpu):
            log.warning("using the CPU, because %s", reason)
        return Choice(cpu, reason)
    if name == "auto":
        log.info("Using %s, which passed its self-check. To go without, use --device cpu.", gpu)
    return Choice(gpu, "it passed its self-check")
