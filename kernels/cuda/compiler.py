"""Turns a kernel into machine code for one kind of GPU, without needing that GPU.

A kernel is a device function. Its entry point takes its arguments as words, and reads its tensors' row counts.
"""

import pickle
import re
import sys
from types import SimpleNamespace

import numpy as np
from cuda.core import Linker, LinkerOptions, ObjectCode
from llvmlite import ir
from numba import types

from seq2seq.kernels.arguments import Kernel, Kind
from seq2seq.kernels.cuda.layout import THREADS
from seq2seq.kernels.unpacking import Code, find, numba_type, unpack

GLOBAL_MEMORY = 1  # LLVM's number for that address space
LAUNCH_BOUNDS = THREADS, 4  # unless a kernel has its own: few enough registers for four blocks on a multiprocessor


def _pointer_add(builder: ir.IRBuilder, pointer: Code, offset: Code, result: Code = None) -> Code:
    """Numba's goes by way of an integer, after which nobody knows that the memory is global."""
    place = builder.gep(builder.bitcast(pointer, ir.IntType(8).as_pointer()), [offset])
    return builder.bitcast(place, result or pointer.type)


def _numba_cuda(capability: tuple[int, int]) -> Code:
    """Numba's CUDA target, adjusted. This process does nothing but compile, so nobody else is affected."""
    vars(np).setdefault("row_stack", np.vstack)  # numba-cuda 0.30 refers to this alias, which NumPy 2.5 removed
    from numba import cuda
    from numba.cuda import cgutils, codegen, dispatcher
    from numba.cuda.cpython import slicing

    dispatcher.get_current_device = lambda: SimpleNamespace(compute_capability=capability)
    slicing.fix_index = lambda builder, index, size: index  # no kernel counts from an array's end, or pays for that
    cgutils.pointer_add = _pointer_add
    # A function that two others call would be linked twice, which fails if it declares shared memory.
    codegen.CUDACodeLibrary.llvm_strs = property(lambda library: list(dict.fromkeys(map(str, library.modules))))
    return cuda


def _words(kind: Kind) -> int:
    if isinstance(kind, str):
        return 1
    return 2 + 2 * kind[1] if isinstance(kind[0], str) else sum(map(_words, kind[1]))


def to_ptx(wanted: Kernel, capability: tuple[int, int]) -> str:
    cuda = _numba_cuda(capability)
    kernel = find("seq2seq.kernels.cuda", wanted.name)

    @cuda.extending.intrinsic
    def arguments(typing: Code, words: Code) -> Code:
        def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
            each = (builder.extract_value(values[0], at) for at in range(len(words)))
            return unpack(context, builder, signature.return_type, each, GLOBAL_MEMORY)

        return numba_type(wanted.kind, types.float32)(words), generate

    def entry(words: Code) -> None:
        kernel(*arguments(words))

    signature, bounds = types.UniTuple(types.int64, _words(wanted.kind)), getattr(kernel, "bounds", LAUNCH_BOUNDS)
    ptx, _ = cuda.compile_ptx(entry, (signature,), cc=capability, launch_bounds=bounds)
    (mangled,) = re.findall(r"\.entry (\w+)", ptx)
    return ptx.replace(mangled, wanted.symbol)


def assemble(ptx: str, capability: tuple[int, int]) -> bytes:
    """Here, because a driver cannot assemble the PTX of a toolkit newer than itself."""
    options = LinkerOptions(arch="sm_{}{}".format(*capability))
    return bytes(Linker(ObjectCode.from_ptx(ptx.encode()), options=options).link("cubin").code)


def compile_kernel(wanted: Kernel, capability: tuple[int, int]) -> bytes:
    """The PTX, for reading, then a zero byte, then the machine code."""
    ptx = to_ptx(wanted, min(capability, (8, 0)))
    return ptx.encode() + b"\0" + assemble(ptx, capability)


if __name__ == "__main__":
    chosen = int(sys.argv[1]), int(sys.argv[2])
    pickle.dump([compile_kernel(each, chosen) for each in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
