"""What the CUDA back end needs of a machine, and a name for the machine as it is now."""

import os
import platform
import re
import zlib
from ctypes import c_int
from pathlib import Path

from seq2seq.errors import Seq2SeqError
from seq2seq.kernels import store
from seq2seq.kernels.cuda import driver

OLDEST_GPU = 7, 5
OLDEST_DRIVER = 12030  # CUDA 12.3
NUMBA_CUDA = (0, 30, 4), (0, 31)  # from, and below: the compiler adjusts its internals


def installed(package: str) -> tuple[int, ...]:
    """Its version, or nothing."""
    from importlib import metadata

    try:
        return tuple(map(int, re.findall(r"\d+", metadata.version(package))[:3]))
    except metadata.PackageNotFoundError:
        return ()


def require(name: str, capability: tuple[int, int], driver_version: int) -> None:
    """The card comes first and then its driver, so that nobody is sent to install what cannot help."""
    if capability < OLDEST_GPU:
        raise Seq2SeqError(f"the {name} is older than compute capability 7.5")
    if driver_version < OLDEST_DRIVER:
        raise Seq2SeqError("NVIDIA's driver is too old. Install version 545 or later")
    newest_toolkit = driver_version // 1000
    extra = "cuda12" if newest_toolkit == 12 else "cuda"
    remedy = f'In your clone of seq2seq, run: pip install ".[{extra}]"'
    if not (numba_cuda := installed("numba-cuda")):
        raise Seq2SeqError(f"the GPU needs the extra `{extra}`. {remedy}")
    if not NUMBA_CUDA[0] <= numba_cuda < NUMBA_CUDA[1]:
        raise Seq2SeqError(f"numba-cuda {'.'.join(map(str, numba_cuda))} is not the version that we use. {remedy}")
    if installed("cuda-bindings") >= (newest_toolkit + 1,):
        raise Seq2SeqError(f"the CUDA libraries are newer than NVIDIA's driver. {remedy}")


def verdict_file(number: int) -> Path:
    """Where a self-check's outcome is kept. Naming it starts no GPU. Raises NoGpu where there can be none."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES")
    if visible == "":
        raise driver.NoGpu("no NVIDIA GPU was found (CUDA_VISIBLE_DEVICES is empty)")
    version = driver.answer(driver.open_driver().cuDriverGetVersion, kind=c_int)
    machine = platform.node(), visible, number, version, installed("numba-cuda"), installed("cuda-bindings")
    return store.folder_for(Path(__file__).parent) / f"verdict_{zlib.crc32(repr(machine).encode()):08x}"
