"""`for i in every(start, stop, step)`: a loop as plain as C's, for a positive step.

Numba's `range` works out its length first, by division, and hides its index from the optimiser. That doubles the
size of a small kernel. Loops of a constant length are unrolled, and keep `range`.
"""

from llvmlite import ir
from numba import types
from numba.cuda import cgutils
from numba.cuda.core.imputils import RefType, iternext_impl
from numba.cuda.extending import intrinsic, lower_builtin, models, register_model

from seq2seq.kernels.unpacking import I64, Code


class _Loop(types.SimpleIteratorType):
    """Held as a pointer to its next value, stop and step."""


register_model(_Loop)(lambda manager, kind: models.PrimitiveModel(manager, kind, ir.ArrayType(I64, 3).as_pointer()))


@intrinsic
def every(typing: Code, start: Code, stop: Code, step: Code) -> Code:
    signature = _Loop("every", types.int64)(*[types.int64] * 3)
    return signature, lambda _, builder, __, values: cgutils.alloca_once_value(
        builder, cgutils.pack_array(builder, values)
    )


@lower_builtin("iternext", _Loop)
@iternext_impl(RefType.UNTRACKED)
def _next(context: Code, builder: ir.IRBuilder, signature: Code, values: Code, result: Code) -> None:
    at, stop, step = cgutils.unpack_tuple(builder, builder.load(values[0]))
    result.set_valid(builder.icmp_signed("<", at, stop))
    result.yield_(at)
    builder.store(cgutils.pack_array(builder, [builder.add(at, step, flags=["nsw"]), stop, step]), values[0])
