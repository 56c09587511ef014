"""Formulas that the back ends must agree on. Each compiles them for its own kind of number."""

import numpy as np

from seq2seq.kernels.cells import ONE, ZERO, Real

NORM_EPSILON = np.float32(1e-5)
ADAM_EPSILON = np.float32(1e-8)
_CLIP_EPSILON = np.float32(1e-6)
_WORD = 0xFFFFFFFF


def scramble(x: Real) -> Real:
    """A 32-bit hash: MurmurHash3's finaliser."""
    x = x & _WORD
    x = (x ^ (x >> 16)) * 0x85EBCA6B & _WORD
    x = (x ^ (x >> 13)) * 0xC2B2AE35 & _WORD
    return x ^ (x >> 16)


def row_seed(token: Real, site: int) -> Real:
    """Randomness is a function of the token (the step's key plus its row), and the place in the model that asks."""
    return scramble(scramble(token) + site)


def random_bits(seed: Real, column: Real) -> Real:
    """The bits of a float32 in [1, 2)."""
    return (scramble(seed + column) >> 9) + 0x3F800000


def clipping(norm: float, limit: float) -> Real:
    """What to multiply a gradient of this norm by; 0 if it is not finite."""
    return min(ONE, limit / (norm + _CLIP_EPSILON)) if norm < np.float32(np.inf) else ZERO


def faded(mean: Real, newest: Real, beta: float) -> Real:
    """A running mean."""
    return beta * mean + (ONE - beta) * newest


def adam_moments(mean: Real, square: Real, gradient: Real, beta1: float, beta2: float) -> tuple[Real, Real]:
    return faded(mean, gradient, beta1), faded(square, gradient * gradient, beta2)


def nesterov(mean: Real, gradient: Real, beta: float) -> tuple[Real, Real]:
    """The new momentum, and a look one step further ahead."""
    mean = faded(mean, gradient, beta)
    return mean, faded(mean, gradient, beta)


FUNCTIONS = scramble, row_seed, random_bits, clipping, faded, adam_moments, nesterov
