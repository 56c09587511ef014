"""Loading kernels into this process, from the store or else from the compiler."""

import logging
import threading
from functools import cache
from pathlib import Path

import llvmlite
import llvmlite.binding as llvm

from seq2seq.kernels import store
from seq2seq.kernels.arguments import Kernel
from seq2seq.kernels.cpu.machine import instruction_set, processor, target_machine

log = logging.getLogger(__name__)
_lock = threading.Lock()
_addresses: dict[Kernel, int] = {}  # 0 until loaded


@cache
def folder() -> Path:
    name, features = processor()
    return store.folder_for(Path(__file__).parent, llvmlite.__version__, name, sorted(features), instruction_set())


@cache
def _engine() -> llvm.ExecutionEngine:
    return llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())


@cache
def _announce() -> None:
    log.info("Compiling kernels for this CPU (%s). Later runs reuse them.", instruction_set().name)


def _compile(kernels: list[Kernel]) -> list[bytes]:
    _announce()
    # The compiler optimises each kernel once, whole; Numba would do so for every function on the way.
    return store.run_compiler(kernels, "seq2seq.kernels.cpu.compiler", NUMBA_OPT="0")


def request(kernel: Kernel) -> None:
    """Say that a kernel will be needed, so that all that are missing can be compiled together."""
    with _lock:
        _addresses.setdefault(kernel, 0)


def address(kernel: Kernel) -> int:
    """The entry point of a kernel."""
    with _lock:
        if not _addresses.setdefault(kernel, 0):
            wanted = [each for each, known in _addresses.items() if not known]
            for each, loadable in store.object_code(wanted, folder(), _compile).items():
                _engine().add_object_file(llvm.ObjectFileRef.from_data(loadable))
                _engine().finalize_object()
                _addresses[each] = _engine().get_function_address(each.symbol)
        return _addresses[kernel]
