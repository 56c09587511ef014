"""Quantising float32 operands to a product's format, and laying weights out in panels."""

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from seq2seq.kernels.cpu.formats import CACHE_LINE, STRIP, Packed, Quantised, block_words
from seq2seq.kernels.cpu.lanes import Lanes, columns, vectors
from seq2seq.kernels.cpu.maths import ROUNDER
from seq2seq.kernels.cpu.tasks import Task, share
from seq2seq.kernels.cpu.tiles import PANEL, SHIFT, SHORT_SUMS, find_offsets
from seq2seq.kernels.cpu.vectors import (
    FLOATS,
    I32,
    INTS,
    LANES,
    Code,
    Vector,
    absolute,
    compiled,
    from_bits,
    inlined,
    lane,
    largest,
    maximum,
    prefetch,
    splat,
    square_root,
    total,
    where,
)
from seq2seq.kernels.tensors import Array

# By Cauchy-Schwarz, a dot product is at most the product of its operands' lengths. So int16 rows scaled to
# this length cannot overflow 32 bits, and keep about 11 bits a value, where bf16 keeps 8.
INT16_LENGTH = 32000.0
# Likewise for bytes summed in 16 bits. Each sum takes 128 values, whose rounding adds at most 5.7 to a length.
SHORT_SUM_LENGTH = 175.0
WEIGHT_LIMIT = 64.0 if SHORT_SUMS else 127.0  # 2 * 255 * 64 does not saturate 16 bits
TINY = 1e-30


def _constant(result: Code, of_dtype: Code) -> Code:
    """A fact about an array's format, known when compiling."""

    @intrinsic
    def fact(typing: Code, array: Code) -> Code:
        return result(array), lambda context, *_: context.get_constant(result, of_dtype(array.dtype))

    return fact


word_values = _constant(types.int64, lambda dtype: 32 // dtype.bitwidth)
block_values = _constant(types.int64, lambda dtype: 32 // dtype.bitwidth * block_words(dtype.bitwidth // 8))
is_scaled = _constant(types.boolean, lambda dtype: dtype in (types.int16, types.int8))


def _encode(builder: ir.IRBuilder, x: Code, dtype: Code) -> Code:
    """Round to a format. Each result is in the low bits of its 32-bit lane."""
    if dtype == types.uint16:  # bf16: the top half, rounded
        return builder.lshr(builder.add(builder.bitcast(x, INTS), INTS([1 << 15] * LANES)), INTS([16] * LANES))
    return builder.bitcast(x if dtype == types.float32 else builder.fadd(x, FLOATS([ROUNDER] * LANES)), INTS)


def _store(context: Code, builder: ir.IRBuilder, kind: Code, row: Code, at: Code, vector: Code) -> None:
    pointer = builder.gep(context.make_array(kind)(context, builder, row).data, [at])
    builder.store(vector, builder.bitcast(pointer, vector.type.as_pointer()), align=1)


@intrinsic
def _deposit(typing: Code, row: Code, at: Code, x: Code) -> Code:
    """Round a vector to the row's format and store it from row[at] on."""

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        encoded = _encode(builder, values[2], row.dtype)
        vector = builder.trunc(encoded, ir.VectorType(ir.IntType(row.dtype.bitwidth), LANES))
        _store(context, builder, row, values[0], values[1], vector)

    return types.void(row, types.int64, x), generate


@intrinsic
def _deposit_words(typing: Code, row: Code, at: Code, vectors_in_word: Code) -> Code:
    """The same with a word for each lane, made of that lane of as many of the vectors as it can hold."""
    bits = row.dtype.bitwidth

    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        words = INTS(None)
        for shift, x in zip(range(0, 32, bits), cgutils.unpack_tuple(builder, values[2]), strict=False):
            bits_of_x = builder.and_(_encode(builder, x, row.dtype), INTS([2**bits - 1] * LANES))
            words = builder.or_(words, builder.shl(bits_of_x, INTS([shift] * LANES)))
        _store(context, builder, row, values[0], values[1], words)

    return types.void(row, types.int64, vectors_in_word), generate


@intrinsic
def _copy_word(typing: Code, source: Code, source_at: Code, target: Code, target_at: Code) -> Code:
    def generate(context: Code, builder: ir.IRBuilder, signature: Code, values: Code) -> None:
        def word(kind: Code, array: Code, at: Code) -> Code:
            data = context.make_array(kind)(context, builder, array).data
            return builder.gep(builder.bitcast(data, I32.as_pointer()), [at])

        builder.store(builder.load(word(source, *values[:2])), word(target, *values[2:]))

    return types.void(source, types.int64, target, types.int64), generate


@inlined
def _step(first: Vector, second: Vector, top: Vector, out: Array, is_weight: bool) -> Vector:
    """What one unit of out's integers will stand for. It is not finite if any value is not.

    `first` and `second` are the values' summed squares, by their half of a word, and `top` is the largest.
    """
    if not is_scaled(out):
        return splat(1)
    if word_values(out) == 2:
        return square_root(first + second + TINY) * (1 / INT16_LENGTH)
    step = (top + TINY) * (1 / WEIGHT_LIMIT if is_weight else 1 / 127)
    if SHORT_SUMS:  # each half of a word goes to a sum of its own
        step = maximum(step, square_root(maximum(first, second)) * (1 / SHORT_SUM_LENGTH))
    return step + 0 * (first + second)


@compiled
def quantise(x: Array, out: Array, is_weight: bool) -> float:
    """Write one block of a row in out's format, padded to a whole vector. Returns its scale."""
    even, odd, top = splat(0), splat(0), splat(0)
    for j in vectors(len(x) if is_scaled(out) else 0):
        even, odd = odd, even + x[j] * x[j]
        top = maximum(top, absolute(x[j]))
    # Bytes 2 and 3 of a word have bit 1 set in their column. Moved into the exponent, it makes a positive float.
    bit_one = (columns(Lanes(0, LANES)) << 30) >> 31
    in_second_half = from_bits(bit_one << 29) > 0
    first, second = total(where(in_second_half, 0, even + odd)), total(where(in_second_half, even + odd, 0))
    step = _step(splat(first), splat(second), splat(largest(top)), out, is_weight)
    inverse = 1 / step
    shift = SHIFT if word_values(out) == 4 and not is_weight else 0  # the instructions take unsigned activations
    for j in vectors(len(x)):
        _deposit(out, j.start, x[j] * inverse + shift)
    return lane(step, 0)


@compiled
def pack_rows(task: Task, weight: Array, bias: Array, packed: Packed, scratch: Quantised) -> None:
    """Pack weight [outputs, inputs] for x @ weight.T + bias."""
    row, block_size, group = (scratch.values[task.worker, 0], block_values(packed.panels), word_values(packed.panels))
    for output in range(*share(task, len(weight), PANEL)):
        packed.bias[output] = bias[output] if len(bias) else 0
        for block in range(len(packed.panels)):
            values = weight[output, block * block_size : (block + 1) * block_size]
            packed.scales[block, output] = quantise(values, row, True)
            panel, words = packed.panels[block, output // PANEL], (len(values) + group - 1) // group
            for word in range(words):
                _copy_word(row, word, panel, word * PANEL + output % PANEL)
            if output % PANEL == PANEL - 1 or output == len(weight) - 1:
                find_offsets(panel[:words], packed.offsets[block, output - output % PANEL :])


@inlined
def _four_rows(x: Array, row: int, j: Lanes) -> tuple[Vector, ...]:
    """With zeros past the last."""
    if row + 3 < len(x):
        return x[row, j], x[row + 1, j], x[row + 2, j], x[row + 3, j]
    zero = splat(0)
    return x[row, j], x[row + 1, j] if row + 1 < len(x) else zero, x[row + 2, j] if row + 2 < len(x) else zero, zero


@compiled
def pack_strip(x: Array, panels: Array, scales: Array, sums: Array, is_weight: bool) -> None:
    """Pack one block of some columns, and add its rows to `sums`, if there are any."""
    group = word_values(panels)
    shift = SHIFT if group == 4 and not is_weight else 0
    for row in range(len(x)):  # down a column, the processor would not see what is coming
        for column in range(0, x.shape[1], CACHE_LINE):
            prefetch(x[row, column:])
    for j in vectors(x.shape[1]):
        first = second = top = added = splat(0)
        for row in range(0, len(x), 4):
            a, b, c, d = _four_rows(x, row, j)
            first, second, added = first + (a * a + b * b), second + (c * c + d * d), added + ((a + b) + (c + d))
            top = maximum(top, maximum(maximum(absolute(a), absolute(b)), maximum(absolute(c), absolute(d))))
        if len(sums):
            sums[j] += added
        step = scales[j] = _step(first, second, top, panels, is_weight)
        inverse, panel = 1 / step, panels[j.start // PANEL]
        for word in range((len(x) + group - 1) // group):
            a, b, c, d = _four_rows(x, word * group, j)
            vectors_in_word = a * inverse + shift, b * inverse + shift, c * inverse + shift, d * inverse + shift
            _deposit_words(panel[word], j.start % PANEL * group, vectors_in_word)


@compiled
def pack_columns(task: Task, x: Array, packed: Packed) -> None:
    """Pack x [inner, columns] for left @ x."""
    block_size, group = block_values(packed.panels), word_values(packed.panels)
    strips = (x.shape[1] + STRIP - 1) // STRIP
    for unit in range(*share(task, (len(x) + block_size - 1) // block_size * strips, 1)):
        block, first = unit // strips, unit % strips * STRIP
        strip = x[block * block_size : (block + 1) * block_size, first : first + STRIP]
        pack_strip(strip, packed.panels[block, first // PANEL :], packed.scales[block, first:], packed.bias[:0], True)
        for column in range(first, first + strip.shape[1], PANEL):
            words = packed.panels[block, column // PANEL, : (len(strip) + group - 1) // group]
            find_offsets(words, packed.offsets[block, column:])
