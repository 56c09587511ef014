"""SIMD vectors as a Numba type, so that kernels read as scalar code yet need no auto-vectoriser."""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, overload, register_jitable, register_model, type_callable

from seq2seq.kernels import beams, formulas
from seq2seq.kernels.cpu.machine import instruction_set

LANES = instruction_set().lanes
I32, I64 = ir.IntType(32), ir.IntType(64)
FLOATS, INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(I32, LANES)

Vector: TypeAlias = Any  # in a kernel: LANES numbers
Code: TypeAlias = Any  # while generating code: Numba's types and contexts, and LLVM's values

# Kernels raise nothing and allocate nothing, so their code runs without Python or Numba's runtime.
_OPTIONS = {"error_model": "numpy", "_nrt": False, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
compiled = njit(**_OPTIONS)
inlined = njit(forceinline=True, **_OPTIONS)
INLINED = {"forceinline": True, **_OPTIONS}
for shared in *beams.FUNCTIONS, *formulas.FUNCTIONS:
    register_jitable(**INLINED)(shared)


class VectorType(types.Type):
    def __init__(self, element: Code, llvm: ir.VectorType) -> None:
        self.element, self.llvm = element, llvm
        super().__init__(f"vector({element})")


floats = VectorType(types.float32, FLOATS)
ints = VectorType(types.uint32, INTS)
masks = VectorType(types.boolean, ir.VectorType(ir.IntType(1), LANES))
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, kind.llvm))


def call(builder: ir.IRBuilder, name: str, result: ir.Type, *arguments: Code) -> Code:
    """Call one of LLVM's intrinsics."""
    signature = ir.FunctionType(result, [each.type for each in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), arguments)


def shuffle(builder: ir.IRBuilder, first: Code, second: Code, picks: list[int]) -> Code:
    return builder.shuffle_vector(first, second, ir.VectorType(I32, len(picks))(picks))


def broadcast(builder: ir.IRBuilder, scalar: Code) -> Code:
    vector = builder.insert_element(ir.VectorType(scalar.type, LANES)(None), scalar, I32(0))
    return shuffle(builder, vector, vector, [0] * LANES)


def as_vector(context: Code, builder: ir.IRBuilder, value: Code, kind: Code, wanted: VectorType) -> Code:
    if isinstance(kind, VectorType):
        return value
    return broadcast(builder, context.cast(builder, value, kind, wanted.element))


def _binary(functions: str | Callable, emit: Callable, result: VectorType | None = None) -> None:
    """Define an operation on two vectors, or on a vector and a number."""

    def vector_among(*kinds: Code) -> Code:
        return next((kind for kind in kinds if isinstance(kind, VectorType)), None)

    def typer(a: Code, b: Code) -> Code:
        return vector_among(a, b) and (result or vector_among(a, b))

    def lower(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        wanted = vector_among(*signature.args)
        pairs = zip(values, signature.args, strict=True)
        return emit(builder, *(as_vector(context, builder, value, kind, wanted) for value, kind in pairs))

    named = [getattr(operator, name) for name in functions.split()] if isinstance(functions, str) else []
    for function in named or [functions]:
        type_callable(function)(lambda context: typer)
        for kinds in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
            lower_builtin(function, *kinds)(lower)


def _arithmetic(name: str) -> Callable:
    def emit(builder: ir.IRBuilder, a: Code, b: Code) -> Code:
        if a.type == INTS:
            return getattr(builder, name)(a, b)
        return getattr(builder, "f" + name)(a, b, flags=["contract"])  # may fuse, but never reorders a sum

    return emit


def maximum(a: Vector, b: Vector) -> Vector:
    """Lane by lane; b where either is NaN."""


def minimum(a: Vector, b: Vector) -> Vector:
    """Lane by lane; b where either is NaN."""


_binary("add iadd", _arithmetic("add"))
_binary("sub isub", _arithmetic("sub"))
_binary("mul imul", _arithmetic("mul"))
_binary("truediv", _arithmetic("div"))
_binary("and_", ir.IRBuilder.and_)
_binary("xor ixor", ir.IRBuilder.xor)
_binary("lshift", ir.IRBuilder.shl)
_binary("rshift", ir.IRBuilder.lshr)
_binary("gt", lambda builder, a, b: builder.fcmp_ordered(">", a, b), masks)
_binary("ne", lambda builder, a, b: builder.fcmp_unordered("!=", a, b), masks)
_binary(maximum, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
_binary(minimum, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


def _unary(result: Code, emit: Callable) -> Any:
    @intrinsic
    def operation(typing: Code, x: Code) -> Code:
        return result(x), lambda context, builder, signature, values: emit(builder, values[0])

    return operation


def _fold(builder: ir.IRBuilder, vector: Code, combine: Callable) -> Code:
    while (half := vector.type.count // 2) > 0:
        low, high = (shuffle(builder, vector, vector, list(range(at, at + half))) for at in (0, half))
        vector = combine(low, high)
    return builder.extract_element(vector, I32(0))


bits_of = _unary(ints, lambda builder, x: builder.bitcast(x, INTS))
from_bits = _unary(floats, lambda builder, x: builder.bitcast(x, FLOATS))
absolute = _unary(floats, lambda builder, x: call(builder, f"llvm.fabs.v{LANES}f32", FLOATS, x))
square_root = _unary(floats, lambda builder, x: call(builder, f"llvm.sqrt.v{LANES}f32", FLOATS, x))
total = _unary(types.float32, lambda builder, x: _fold(builder, x, builder.fadd))
largest = _unary(
    types.float32,
    lambda builder, x: _fold(builder, x, lambda a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)),
)
# Masks as integers, a bit for each lane, and the position of an integer's lowest set bit.
flags = _unary(types.int64, lambda builder, x: builder.zext(builder.bitcast(x, ir.IntType(LANES)), I64))
lowest_flag = _unary(types.int64, lambda builder, x: builder.cttz(x, cgutils.true_bit))


@intrinsic
def splat(typing: Code, x: Code) -> Code:
    return floats(x), lambda context, builder, signature, values: as_vector(context, builder, values[0], x, floats)


@intrinsic
def prefetch(typing: Code, row: Code) -> Code:
    """Start bringing a row's first values into the second-level cache."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        data = context.make_array(row)(context, builder, values[0]).data
        call(builder, "llvm.prefetch.p0", ir.VoidType(), data, I32(0), I32(2), I32(1))

    return types.void(row), generate


@intrinsic
def row_totals(typing: Code, square: Code) -> Code:
    """The total of each of LANES vectors, which lie end to end from the array's start."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        data = builder.bitcast(context.make_array(square)(context, builder, values[0]).data, FLOATS.as_pointer())
        rows = [builder.load(builder.gep(data, [I64(row)]), align=4) for row in range(LANES)]
        even, odd = (list(range(first, 2 * LANES, 2)) for first in (0, 1))
        while len(rows) > 1:  # two rows become one, which holds the sums of their neighbouring lanes
            pairs = zip(rows[::2], rows[1::2], strict=True)
            rows = [builder.fadd(shuffle(builder, *pair, even), shuffle(builder, *pair, odd)) for pair in pairs]
        return rows[0]

    return floats(square), generate


@intrinsic
def lane(typing: Code, vector: Code, index: Code) -> Code:
    return types.float32(floats, types.int64), lambda _, builder, __, values: builder.extract_element(*values)


@intrinsic
def where(typing: Code, mask: Code, a: Code, b: Code) -> Code:
    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> Code:
        choices = (as_vector(context, builder, *pair, floats) for pair in [(values[1], a), (values[2], b)])
        return builder.select(values[0], *choices)

    return floats(masks, a, b), generate


@overload(formulas.sqrt, jit_options=INLINED, strict=False)
def _sqrt(x: Code) -> Code:
    return (lambda x: square_root(x)) if x == floats else (lambda x: math.sqrt(x))
