"""The PTX instructions that our kernels use, as NVIDIA's ISA defines them, for many threads at once.

A register is an array of unsigned bits with a place for each thread. Warp instructions get whole warps, in order.
"""

import operator
import re

import numpy as np

KINDS = {"b": "u", "u": "u", "s": "i", "f": "f"}
BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "min": np.fmin, "max": np.fmax}
BINARY |= {"and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor, "rem": np.fmod}
UNARY = {"mov": np.asarray, "neg": np.negative, "not": np.invert, "abs": np.abs, "sqrt": np.sqrt, "ex2": np.exp2}
UNARY |= {"rcp": np.reciprocal}
ROUNDINGS = {"rmi": np.floor, "rpi": np.ceil, "rni": np.rint, "rzi": np.trunc}
COMPARISONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
# The lane 4g + q of a warp, and where the pairs in each of its registers lie in an m16n8k16 product.
G, Q = np.divmod(np.arange(32), 4)
A_PLACES = [(G, 2 * Q), (G + 8, 2 * Q), (G, 2 * Q + 8), (G + 8, 2 * Q + 8)]
B_PLACES = [(G, 2 * Q), (G, 2 * Q + 8)]  # of the transpose
SUM_PLACES = [(G, 2 * Q), (G, 2 * Q + 1), (G + 8, 2 * Q), (G + 8, 2 * Q + 1)]


def dtype_of(name):
    return np.dtype(bool if name == "pred" else f"{KINDS[name[0]]}{int(name[1:]) // 8}")


def to_bf16(x):
    bits = x.view(np.uint32)
    return np.where(np.isnan(x), 0x7FFF, (bits + 0x7FFF + (bits >> 16 & 1)) >> 16).astype(np.uint16)


def from_bf16(bits):
    return (bits.astype(np.uint32) << 16).view(np.float32)


def _matrix(registers, places, rows):
    matrix = np.empty((len(registers[0]) // 32, rows, 16), np.float32)
    for pairs, (row, column) in zip(registers, places, strict=True):
        for half in 0, 1:
            matrix[:, row, column + half] = from_bf16(pairs >> 16 * half & 0xFFFF).reshape(-1, 32)
    return matrix


def _mma(*registers):
    a, b, sums = _matrix(registers[:4], A_PLACES, 16), _matrix(registers[4:6], B_PLACES, 8), registers[6:]
    product = np.einsum("wik,wjk->wij", a, b)
    return [each + product[:, *place].ravel() for each, place in zip(sums, SUM_PLACES, strict=True)]


def _butterfly(x, distance, clamp, lanes):
    assert (clamp == 31).all() and (lanes == 0xFFFFFFFF).all()
    return x[np.arange(len(x)) ^ distance], np.ones(len(x), bool)


def _ballot(votes, lanes):
    assert (lanes == 0xFFFFFFFF).all()
    return np.packbits(votes, bitorder="little").view(np.uint32).repeat(32)


def _convert(mode, target, source):
    if target == "bf16x2":
        return (lambda high, low: to_bf16(high).astype(np.uint32) << 16 | to_bf16(low)), [source] * 2
    if target == "bf16":
        return to_bf16, [source]
    return (lambda x: ROUNDINGS.get(mode, np.asarray)(x).astype(dtype_of(target))), [source]


def _compare(name, kind):
    compare = COMPARISONS[name[:2]]
    if kind != "f32":
        return compare
    unordered = len(name) == 3
    return lambda a, b: np.where(np.isnan(a) | np.isnan(b), unordered, compare(a, b))


def meaning(opcode):
    """The function of an instruction that only computes, and the types of its operands."""
    name, *modes, kind = opcode.split(".")
    dtype = dtype_of(kind)
    wide = np.dtype(f"{dtype.kind}{min(8, 2 * dtype.itemsize)}") if "wide" in modes else dtype
    match name:
        case "mma":
            assert opcode == "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32"
            return _mma, ["b32"] * 6 + ["f32"] * 4
        case "shfl" if "bfly" in modes:
            return _butterfly, ["b32"] * 4
        case "vote" if "ballot" in modes:
            return _ballot, ["pred", "b32"]
        case "cvt":
            return _convert(modes[0], modes[-1], kind)
        case "setp":
            return _compare(modes[0], kind), [kind] * 2
        case "selp":
            return (lambda a, b, first: np.where(first, a, b)), [kind, kind, "pred"]
        case "fma":
            return (lambda a, b, c: (a.astype(float) * b + c).astype(np.float32)), [kind] * 3
        case "mul" if "hi" in modes:
            return (lambda a, b: (a.astype(object) * b >> 8 * dtype.itemsize).astype(dtype)), [kind] * 2
        case "mul" if "wide" in modes:
            return (lambda a, b: a.astype(wide) * b), [kind] * 2
        case "mad" if "lo" in modes:
            return (lambda a, b, c: a * b + c), [kind] * 3
        case "div":
            return (np.divide if kind == "f32" else lambda a, b: (a - np.fmod(a, b)) // b), [kind] * 2
        case "shl" | "shr":
            shift = np.left_shift if name == "shl" else np.right_shift
            return (lambda x, places: shift(x, places.astype(dtype))), [kind, "u32"]
        case "bfe" if dtype.kind == "u":
            return (lambda x, start, length: x >> start & (dtype.type(1) << length) - 1), [kind, "u32", "u32"]
        case "clz":
            return np.vectorize(lambda x: 8 * dtype.itemsize - int(x).bit_length(), [np.uint32]), [kind]
    return (BINARY[name], [kind] * 2) if name in BINARY else (UNARY[name], [kind])


def constant(text, dtype):
    bits = int(text[2:], 16) if re.match("0[fx]", text) else int(text.rstrip("U"))
    return (
        np.array([bits % 256**dtype.itemsize], f"u{dtype.itemsize}").view(dtype)
        if dtype != np.bool_
        else np.array([bits != 0])
    )
