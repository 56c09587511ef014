"""Choosing where to compute. A GPU is used only once it has agreed with the CPU.

That self-check runs in a process of its own, so a driver that aborts or hangs cannot take the command with it.
"""

import logging
import os
import sys
import threading
import time
from concurrent.futures import Future
from pathlib import Path
from typing import NamedTuple

from seq2seq.errors import Seq2SeqError
from seq2seq.kernels import store
from seq2seq.kernels.cuda.requirements import verdict_file
from seq2seq.kernels.devices import Device, NoGpu, open_device

log = logging.getLogger(__name__)

CHECKER = [sys.executable, "-P", "-m", "seq2seq.training.self_check"]
PASSED, NO_GPU = "passed", "no NVIDIA GPU"
CHECK_SECONDS = 300  # it compiles the kernels of both devices
OPEN_SECONDS = 30
FAILURE_SECONDS = 24 * 3600  # how long `auto` remembers one

_passed: set[Path] = set()  # in this process, which may have no cache to write to


class Choice(NamedTuple):
    device: Device
    reason: str


def choose_device(name: str = "auto", threads: int | None = None, number: int = 0) -> Choice:
    """`auto` says what it chose and why, unless the machine has no GPU to choose."""
    cpu = open_device("cpu" if name in ("auto", "cuda") else name, threads)
    if name == "cpu":
        return Choice(cpu, "you asked for it")
    try:
        verdict = _verdict(number, retry=name == "cuda")
        if verdict != PASSED:
            raise (NoGpu if verdict.startswith(NO_GPU) else Seq2SeqError)(verdict)
        gpu = _open_gpu(threads, number)
    except Exception as error:  # whatever goes wrong there, the CPU still works
        reason = str(error) if isinstance(error, Seq2SeqError) else f"the GPU failed with {error!r}"
        if name == "cuda":
            raise Seq2SeqError(f"cannot use --device cuda: {reason}. To go without, use --device cpu") from error
        if not isinstance(error, NoGpu):
            log.warning("using the CPU, because %s. To try the GPU again, use --device cuda", reason)
        return Choice(cpu, reason)
    if name == "auto":
        log.info("Using %s, which passed its self-check. To go without, use --device cpu.", gpu)
    return Choice(gpu, "it passed its self-check")


def _verdict(number: int, retry: bool) -> str:
    """PASSED or the reason for failing: as remembered, or else from a new check."""
    file = verdict_file(number)
    if file in _passed:
        return PASSED
    verdict = (store.fetch(file) or b"").decode()
    if not verdict or (verdict != PASSED and (retry or time.time() - file.stat().st_mtime > FAILURE_SECONDS)):
        verdict = _check(number)
        store.keep(file, verdict.encode())
    if verdict == PASSED:
        _passed.add(file)
    return verdict


def _check(number: int) -> str:
    import subprocess

    log.info("Checking for a GPU that agrees with the CPU. Later runs remember the outcome.")
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), "PYTHONUTF8": "1"}
    quiet = subprocess.DEVNULL
    child = subprocess.Popen(
        [*CHECKER, str(number)], stdin=quiet, stdout=subprocess.PIPE, stderr=quiet, env=environment
    )
    try:
        said = child.communicate(timeout=CHECK_SECONDS)[0].decode(errors="replace").strip()
    except subprocess.TimeoutExpired:
        return f"the GPU's self-check did not end within {CHECK_SECONDS} seconds"
    finally:
        child.kill()  # without waiting: a process that is stuck in the driver may never go
    if child.returncode or not said:
        return f"the GPU's self-check crashed, with status {child.returncode}"
    return said.splitlines()[-1]


def _open_gpu(threads: int | None, number: int) -> Device:
    """On a thread that can be left behind, since a driver that once passed may hang later."""
    opened: Future[Device] = Future()

    def attempt() -> None:
        try:
            opened.set_result(open_device("cuda", threads, number))
        except Exception as error:
            opened.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    try:
        return opened.result(OPEN_SECONDS)
    except TimeoutError:
        raise Seq2SeqError(f"NVIDIA's driver did not answer within {OPEN_SECONDS} seconds") from None
