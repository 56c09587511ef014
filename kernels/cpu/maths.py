"""Vectorised exp, sigmoid, tanh and random numbers, and small operations on rows."""

import math
from typing import TypeAlias

import numpy as np
from numba.extending import overload

from seq2seq.kernels import cells, formulas
from seq2seq.kernels.cpu.lanes import Lanes, columns, load_strided, store_strided, vectors, within
from seq2seq.kernels.cpu.vectors import (
    INLINED,
    LANES,
    Code,
    Vector,
    bits_of,
    from_bits,
    inlined,
    largest,
    maximum,
    minimum,
    prefetch,
    splat,
    total,
)
from seq2seq.kernels.tensors import Array

Four: TypeAlias = tuple[Vector, Vector, Vector, Vector]  # neighbours in a row

ROUNDER = 1.5 * 2**23  # adding this rounds a float32 and leaves the integer in its low bits
LOG2_E = 1 / np.log(2)
# 2 ** x on [-1/2, 1/2], to float32's precision.
P0, P1, P2, P3, P4, P5 = (
    np.polynomial.Chebyshev.interpolate(np.exp2, 5, (-0.5, 0.5)).convert(kind=np.polynomial.Polynomial).coef
)
# The same as (EVEN + ODD x + x²) / (EVEN - ODD x + x²), to within 1e-6: exact at two points and their negatives.
_X = np.array([0.294, 0.476])
_T = np.tanh(_X / LOG2_E / 2)
EVEN, ODD = np.linalg.solve(np.stack([_T, -_X], axis=1), -_T * _X**2)


@inlined
def _power(rounded: Vector) -> Vector:
    """2 ** n, given n + ROUNDER."""
    return from_bits((bits_of(rounded) + 127) << 23)


@inlined
def exp2(x: Vector) -> Vector:
    """For x below 127. Results stop at 2 ** -80, well clear of the slow subnormal numbers."""
    x = maximum(-80, x)
    rounded = x + ROUNDER
    r = x - (rounded - ROUNDER)
    square = r * r  # in pairs, since the chain's length is what limits the speed
    return (P0 + P1 * r + square * (P2 + P3 * r + square * (P4 + P5 * r))) * _power(rounded)


@inlined
def _logistic(x: Vector) -> Vector:
    """1 / (1 + 2 ** x). A ratio stands for the fraction's power, and shares the one division."""
    x = minimum(40, maximum(-40, x))
    rounded = x + ROUNDER
    r = x - (rounded - ROUNDER)
    even = EVEN + r * r
    below = even - ODD * r
    return below / (below + (even + ODD * r) * _power(rounded))


@overload(cells.sigmoid, jit_options=INLINED, strict=False)
def _sigmoid(x: Code) -> Code:
    return lambda x: _logistic(x * -LOG2_E)


@overload(cells.tanh, jit_options=INLINED, strict=False)
def _tanh(x: Code) -> Code:
    return lambda x: 2 * _logistic(x * (-2 * LOG2_E)) - 1


@inlined
def row_seed(key: int, row: int, site: int) -> Vector:
    return formulas.row_seed(bits_of(splat(0)) + (key + row), site)


@inlined
def uniform(seed: Vector, j: Lanes) -> Vector:
    """A number in [0, 1) for each column."""
    return from_bits(formulas.random_bits(seed, columns(j))) - 1


@inlined
def prefetch_strided(row: Array, j: Lanes, groups: int) -> None:
    """What `load_strided` will read. Called a row ahead, it lets memory work while the arithmetic goes on."""
    for group in range(groups):
        prefetch(row[group * j.width + j.start :])


@inlined
def maximum_of_four(row: Array, start: int) -> Vector:
    """Lane by lane, over the four vectors from `start`, which must all lie within the row."""
    a, b, c, d = load_strided(row[start:], Lanes(0, LANES), 4)
    return maximum(maximum(a, b), maximum(c, d))


@inlined
def row_maximum(row: Array) -> float:
    top, whole = splat(-np.inf), len(row) - len(row) % (4 * LANES)
    for start in range(0, whole, 4 * LANES):
        top = maximum(top, maximum_of_four(row, start))
    for j in vectors(len(row) - whole):
        top = maximum(top, within(j, row[whole:][j], -np.inf))
    return largest(top)


@inlined
def exponentiate(row: Array, scale: float, out: Array) -> tuple[float, float]:
    """The heart of a softmax: out = exp(scale * row - shift). Returns the shift and the sum."""
    top, sums = row_maximum(row), splat(0)
    for j in vectors(len(row)):
        power = exp2((row[j] - top) * (scale * LOG2_E))
        out[j] = power
        sums += within(j, power, 0)
    return scale * top, total(sums)


@inlined
def rough_exp2(x: Vector) -> Vector:
    """Within 3%, for x below 127: x in fixed point is nearly the bits of 2 ** x (Schraudolph 1999)."""
    fixed = maximum(-80, x) * 256 + (ROUNDER + 127 * 256 - 11)
    return from_bits(bits_of(fixed) << 15)


@inlined
def rough_log_sum_exp(row: Array, scale: float, top: float) -> float:
    """log(sum(exp(scale * row))), to within 0.03. `top` is at or near the row's maximum."""
    whole, factor, sums = len(row) - len(row) % (4 * LANES), scale * LOG2_E, splat(0)
    for start in range(0, whole, 4 * LANES):
        a, b, c, d = load_strided(row[start:], Lanes(0, LANES), 4)
        a, b = rough_exp2((a - top) * factor), rough_exp2((b - top) * factor)
        sums += (a + b) + (rough_exp2((c - top) * factor) + rough_exp2((d - top) * factor))
    for j in vectors(len(row) - whole):
        sums += within(j, rough_exp2((row[whole:][j] - top) * factor), 0)
    return scale * top + math.log(total(sums))


@inlined
def add_scaled(sums: Four, weight: float, row: Four) -> Four:
    return sums[0] + weight * row[0], sums[1] + weight * row[1], sums[2] + weight * row[2], sums[3] + weight * row[3]


@inlined
def weighted_sum(weights: Array, values: Array, picks: Array, out: Array) -> None:
    """out = the sum over i of weights[i] * values[picks[i]] (or values[i]), four vectors at a time."""
    whole, four = len(out) - len(out) % (4 * LANES), Lanes(0, LANES)
    for start in range(0, whole, 4 * LANES):
        sums = splat(0), splat(0), splat(0), splat(0)
        for i in range(len(weights)):
            sums = add_scaled(sums, weights[i], load_strided(values[i if picks is None else picks[i], start:], four, 4))
        store_strided(out[start:], four, sums)
    for start in range(whole, len(out), LANES):
        j, a = Lanes(start, len(out)), splat(0)
        for i in range(len(weights)):
            a += weights[i] * values[i if picks is None else picks[i], j]
        out[j] = a
