"""Turns a Numba kernel into object code that runs without Numba.

Every kernel gets the same entry point, `entry(words, number, tasks, worker)`, so one loop can replay them all.
"""

import pickle
import sys
from itertools import count

import llvmlite.binding as llvm
from llvmlite import ir
from numba import cfunc, types
from numba.extending import intrinsic

from seq2seq.kernels.arguments import Kernel
from seq2seq.kernels.cpu.machine import target_machine
from seq2seq.kernels.cpu.tasks import Task
from seq2seq.kernels.unpacking import I64, Code, find, numba_type, unpack


def compile_kernel(wanted: Kernel) -> bytes:
    (name, kind), machine = wanted, target_machine()
    kernel = find("seq2seq.kernels.cpu", name)

    @intrinsic
    def arguments(typing: Code, words: Code) -> Code:
        def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
            loaded = (builder.load(builder.gep(values[0], [I64(at)])) for at in count())
            return unpack(context, builder, signature.return_type, loaded)

        return numba_type(kind)(words), generate

    @cfunc(types.int32(types.CPointer(types.int64), *[types.int64] * 3), error_model="numpy", _nrt=False)
    def entry(words: Code, number: int, tasks: int, worker: int) -> int:
        kernel(Task(number, tasks, worker), *arguments(words))
        return 0

    module = llvm.parse_assembly(entry.inspect_llvm())
    for each in [*module.functions, *module.global_variables]:
        if each.name == entry.native_name:
            each.name = wanted.symbol
        elif not each.is_declaration:
            each.linkage = "internal"
    # With everything else private, this removes Numba's error paths and their calls into Python.
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.slp_vectorization = tuning.loop_unrolling = False
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    outside = [each.name for each in module.functions if each.is_declaration]
    if needed := [each for each in outside if each.startswith(("Py", "NRT", "numba"))]:
        raise TypeError(f"{name} can raise or allocate, which a kernel must not: it calls {needed}")
    return machine.emit_object(module)


if __name__ == "__main__":
    pickle.dump([compile_kernel(each) for each in pickle.load(sys.stdin.buffer)], sys.stdout.buffer)
