"""Reading and writing arrays a vector at a time.

    for j in vectors(width):
        y[row, j] = x[row, j] * gain[j] + 1

`j` picks the next LANES columns. The last one may pick fewer: the rest read as zero and are not written.
An array's last axis must be contiguous.
"""

import operator
from typing import NamedTuple

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.extending import intrinsic, lower_builtin, models, overload, register_model

from seq2seq.kernels.cpu.vectors import (
    FLOATS,
    I32,
    I64,
    INLINED,
    INTS,
    LANES,
    Code,
    Vector,
    as_vector,
    broadcast,
    call,
    floats,
    inlined,
    ints,
    masks,
    where,
)


class Lanes(NamedTuple):
    start: int
    width: int  # of the whole row


lanes_type = types.NamedUniTuple(types.int64, 2, Lanes)


class VectorsType(types.SimpleIteratorType):
    """An iterator over Lanes, held as a pointer to the next one."""


vectors_type = VectorsType("vectors", lanes_type)
_PAIR = ir.ArrayType(I64, 2)
register_model(VectorsType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _PAIR.as_pointer()))


@intrinsic
def vectors(typing: Code, width: Code) -> Code:
    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        return cgutils.alloca_once_value(builder, cgutils.pack_array(builder, [I64(0), values[0]]))

    return vectors_type(types.int64), generate


@lower_builtin("iternext", VectorsType)
@iternext_impl(RefType.UNTRACKED)
def _next_lanes(context: Code, builder: ir.IRBuilder, signature: Code, values: Code, result: Code) -> None:
    lanes = builder.load(values[0])
    start, width = cgutils.unpack_tuple(builder, lanes)
    result.set_valid(builder.icmp_signed("<", start, width))
    result.yield_(lanes)
    builder.store(builder.insert_value(lanes, builder.add(start, I64(LANES)), 0), values[0])


def first_lanes(builder: ir.IRBuilder, count: Code) -> Code:
    """A mask of the first `count` lanes."""
    return builder.icmp_signed("<", INTS(list(range(LANES))), broadcast(builder, builder.trunc(count, I32)))


def load_some(builder: ir.IRBuilder, pointer: Code, count: Code) -> Code:
    mask = first_lanes(builder, count)
    return call(builder, f"llvm.masked.load.v{LANES}f32.p0", FLOATS, pointer, I32(4), mask, FLOATS(None))


def store_some(builder: ir.IRBuilder, vector: Code, pointer: Code, count: Code) -> None:
    mask = first_lanes(builder, count)
    call(builder, f"llvm.masked.store.v{LANES}f32.p0", ir.VoidType(), vector, pointer, I32(4), mask)


def _access(context: Code, builder: ir.IRBuilder, kind: Code, row: Code, lanes: Code, group: int, new: Code) -> Code:
    """Load a vector from one of a row's equal groups of columns, or store `new` there."""
    start, width = cgutils.unpack_tuple(builder, lanes)
    data = context.make_array(kind)(context, builder, row).data
    pointer = builder.gep(data, [builder.add(start, builder.mul(width, I64(group)))])
    pointer, count = builder.bitcast(pointer, FLOATS.as_pointer()), builder.sub(width, start)
    loaded = cgutils.alloca_once(builder, FLOATS)
    # Masked stores are slow on AVX2, so only a row's tail takes them.
    with builder.if_else(builder.icmp_signed(">=", count, I64(LANES)), likely=True) as (whole, tail):
        with whole:
            builder.store(new, pointer, align=4) if new else builder.store(builder.load(pointer, align=4), loaded)
        with tail:
            store_some(builder, new, pointer, count) if new else builder.store(
                load_some(builder, pointer, count), loaded
            )
    return builder.load(loaded)


@intrinsic(prefer_literal=True)
def load_strided(typing: Code, row: Code, lanes: Code, groups: Code) -> Code:
    """A tuple of the same lanes from each of a row's equal groups of columns, such as a cell's gates."""
    result = types.Tuple([floats] * groups.literal_value)

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        loaded = [_access(context, builder, row, values[0], values[1], group, None) for group in range(len(result))]
        return context.make_tuple(builder, result, loaded)

    return result(row, lanes_type, groups), generate


@intrinsic
def store_strided(typing: Code, row: Code, lanes: Code, groups: Code) -> Code:
    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        for group, value in enumerate(cgutils.unpack_tuple(builder, values[2], len(groups))):
            vector = as_vector(context, builder, value, groups[group], floats)
            _access(context, builder, row, values[0], values[1], group, vector)

    return types.void(row, lanes_type, groups), generate


def _ends_in_lanes(index: Code) -> bool:
    return isinstance(index, types.Tuple) and len(index) == 2 and index[1] == lanes_type


def _is_array(array: Code) -> bool:
    return isinstance(array, types.Array) and array.dtype == types.float32


@overload(operator.getitem, jit_options=INLINED, strict=False)
def _get(array: Code, index: Code) -> Code:
    if _is_array(array) and index == lanes_type:
        return lambda array, index: load_strided(array, index, 1)[0]
    if _is_array(array) and _ends_in_lanes(index):
        return lambda array, index: load_strided(array[index[0]], index[1], 1)[0]


@overload(operator.setitem, jit_options=INLINED, strict=False)
def _set(array: Code, index: Code, value: Code) -> Code:
    if _is_array(array) and index == lanes_type:
        return lambda array, index, value: store_strided(array, index, (value,))
    if _is_array(array) and _ends_in_lanes(index):
        return lambda array, index, value: store_strided(array[index[0]], index[1], (value,))


@intrinsic
def _first(typing: Code, count: Code) -> Code:
    return masks(types.int64), lambda context, builder, signature, values: first_lanes(builder, values[0])


@intrinsic
def _is_whole(typing: Code, lanes: Code) -> Code:
    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        start, width = cgutils.unpack_tuple(builder, values[0])
        whole = builder.icmp_signed(">=", builder.sub(width, start), I64(LANES))
        return call(builder, "llvm.expect.i1", whole.type, whole, cgutils.true_bit)

    return types.boolean(lanes_type), generate


@inlined
def within(j: Lanes, value: Vector, outside: float) -> Vector:
    """The value, with `outside` in any lanes beyond the row's end."""
    return value if _is_whole(j) else where(_first(j.width - j.start), value, outside)


@intrinsic
def columns(typing: Code, lanes: Code) -> Code:
    """Each lane's column number."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        start = builder.trunc(builder.extract_value(values[0], 0), I32)
        return builder.add(broadcast(builder, start), INTS(list(range(LANES))))

    return ints(lanes_type), generate
