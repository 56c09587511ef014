"""What kernels need beyond Numba's own CUDA: single PTX instructions, wide loads, and a cell's tuples."""

from typing import Any

from llvmlite import ir
from numba import cuda, types
from numba.cuda import cgutils
from numba.cuda.extending import intrinsic

from seq2seq.kernels.unpacking import I32, I64, Code

I16, F32 = ir.IntType(16), ir.FloatType()
FLOATS, WORDS = types.UniTuple(types.float32, 4), types.UniTuple(types.uint32, 4)

inlined = cuda.jit(device=True, forceinline=True)
pasted = cuda.jit(device=True, inline="always")  # for one that returns an array, which a compiled function may not


def _ptx(builder: ir.IRBuilder, result: Code, text: str, constraints: str, *values: Code, pinned: bool = False) -> Code:
    """A pinned instruction is never moved, merged or dropped."""
    signature = ir.FunctionType(result, [each.type for each in values])
    return builder.asm(signature, text, constraints, values, side_effect=pinned)


def _approximation(name: str) -> Any:
    """One of the special function unit's, good to about a float32's last bit."""

    @intrinsic
    def function(typing: Code, x: Code) -> Code:
        text = f"{name}.approx.ftz.f32 $0, $1;"
        return types.float32(types.float32), lambda _, builder, __, values: _ptx(builder, F32, text, "=f,f", *values)

    return function


exp2, reciprocal = _approximation("ex2"), _approximation("rcp")


@intrinsic
def from_bits(typing: Code, bits: Code) -> Code:
    return types.float32(types.uint32), lambda _, builder, __, values: builder.bitcast(values[0], F32)


def _round(builder: ir.IRBuilder, x: Code, dtype: Code) -> Code:
    return x if dtype == types.float32 else _ptx(builder, I16, "cvt.rn.bf16.f32 $0, $1;", "=h,f", x)


@intrinsic
def rounded(typing: Code, x: Code, like: Code) -> Code:
    """A float32 in an array's format."""
    return like.dtype(types.float32, like), lambda _, builder, __, values: _round(builder, values[0], like.dtype)


@intrinsic
def as_float32(typing: Code, x: Code) -> Code:
    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        return (
            values[0] if x == types.float32 else builder.bitcast(builder.shl(builder.zext(*values, I32), I32(16)), F32)
        )

    return types.float32(x), generate


def _place(context: Code, builder: ir.IRBuilder, kind: Code, row: Code, column: Code) -> Code:
    return builder.gep(context.make_array(kind)(context, builder, row).data, [column])


def _load_four(builder: ir.IRBuilder, place: Code, element: Code) -> list[Code]:
    """One instruction, whose address must be a multiple of 16."""
    vector = builder.load(builder.bitcast(place, ir.VectorType(element, 4).as_pointer()), align=16)
    return [builder.extract_element(vector, I32(at)) for at in range(4)]


@intrinsic
def four_floats(typing: Code, row: Code, column: Code) -> Code:
    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        return cgutils.pack_array(builder, _load_four(builder, _place(context, builder, row, *values), F32))

    return FLOATS(row, types.int64), generate


@intrinsic
def eight_halves(typing: Code, row: Code, column: Code) -> Code:
    """Eight values as pairs of bf16, the first of a pair in the low bits. A row of float32 is rounded."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        place = _place(context, builder, row, *values)
        if row.dtype != types.float32:
            return cgutils.pack_array(builder, _load_four(builder, place, I32))
        x = _load_four(builder, place, F32) + _load_four(builder, builder.gep(place, [I64(4)]), F32)
        text = "cvt.rn.bf16x2.f32 $0, $2, $1;"
        return cgutils.pack_array(builder, [_ptx(builder, I32, text, "=r,f,f", *x[at : at + 2]) for at in (0, 2, 4, 6)])

    return WORDS(row, types.int64), generate


@intrinsic
def copy_16_bytes(typing: Code, source: Code, target: Code, at: Code) -> Code:
    """The `at`th 16 bytes of one contiguous array to another."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        def place(kind: Code, array: Code) -> Code:
            data = context.make_array(kind)(context, builder, array).data
            return builder.gep(builder.bitcast(data, ir.VectorType(I32, 4).as_pointer()), [values[2]])

        builder.store(builder.load(place(source, values[0]), align=16), place(target, values[1]), align=16)

    return types.void(source, target, types.int64), generate


@intrinsic
def relocated(typing: Code, array: Code, memory: Code) -> Code:
    """An array of the same type, shape and strides, in other memory."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        result, place = (
            context.make_array(kind)(context, builder, value)
            for kind, value in zip(signature.args, values, strict=True)
        )
        result.data = builder.bitcast(place.data, result.data.type)
        return result._getvalue()

    return array(array, memory), generate


@intrinsic
def mma(typing: Code, a: Code, b: Code, sums: Code) -> Code:
    """The tensor cores: a warp's sums [16, 8] + a [16, 16] @ b [16, 8]. `tiles` says which lane holds what."""
    text = (
        "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32 {$0,$1,$2,$3}, {$4,$5,$6,$7}, {$8,$9}, {$10,$11,$12,$13};"
    )

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        operands = [each for value in values for each in cgutils.unpack_tuple(builder, value)]
        constraints = ",".join(["=f"] * 4 + ["r"] * 6 + ["f"] * 4)
        result = _ptx(builder, ir.LiteralStructType([F32] * 4), text, constraints, *operands, pinned=True)
        return cgutils.pack_array(builder, [builder.extract_value(result, at) for at in range(4)])

    return FLOATS(WORDS, types.UniTuple(types.uint32, 2), FLOATS), generate


@intrinsic
def announce(typing: Code, counter: Code) -> Code:
    """Add one to counter[0], once the whole GPU can see what was written before."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        place = builder.ptrtoint(_place(context, builder, counter, values[0], I64(0)), I64)
        _ptx(builder, ir.VoidType(), "red.release.gpu.add.s32 [$0], 1;", "l,~{memory}", place, pinned=True)

    return types.void(counter), generate


@intrinsic
def announced(typing: Code, counter: Code) -> Code:
    """counter[0]. Later reads see what was written before the announcements that it counts."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        place = builder.ptrtoint(_place(context, builder, counter, values[0], I64(0)), I64)
        return _ptx(builder, I32, "ld.acquire.gpu.s32 $0, [$1];", "=r,l,~{memory}", place, pinned=True)

    return types.int32(counter), generate


@intrinsic
def give_up(typing: Code) -> Code:
    """End the launch with an error."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        _ptx(builder, ir.VoidType(), "trap;", "", pinned=True)

    return types.void(), generate


def _strided_places(context: Code, builder: ir.IRBuilder, kind: Code, values: Code, count: int) -> list[Code]:
    row, column, size = values[:3]
    return [_place(context, builder, kind, row, builder.add(column, builder.mul(size, I64(at)))) for at in range(count)]


@intrinsic
def load_strided(typing: Code, row: Code, column: Code, size: Code, count: Code) -> Code:
    """A tuple of the same column in each of a row's `count` parts, which are `size` wide."""
    if not isinstance(count, types.IntegerLiteral):
        return None  # Numba then tries again with the constant
    result = types.Tuple([types.float32] * count.literal_value)

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        places = _strided_places(context, builder, row, values, len(result))
        return context.make_tuple(builder, result, [builder.load(each) for each in places])

    return result(row, types.int64, types.int64, count), generate


@intrinsic
def store_strided(typing: Code, row: Code, column: Code, size: Code, parts: Code) -> Code:
    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        for at, place in enumerate(_strided_places(context, builder, row, values, len(parts))):
            builder.store(_round(builder, builder.extract_value(values[3], at), row.dtype), place)

    return types.void(row, types.int64, types.int64, parts), generate
