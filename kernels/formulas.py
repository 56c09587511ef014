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


def moving_average(mean: Real, newest: Real, beta: float) -> Real:
    return beta * mean + (ONE - beta) * newest


def sqrt(x: Real) -> Real:
    """Each back end supplies its own."""
    return np.sqrt(x)


def bias_correction(beta: float, step: float) -> float:
    """What a moving average that began at zero has reached of its true value."""
    return ONE - beta**step


def adam_moments(mean: Real, square: Real, gradient: Real, beta1: float, beta2: float) -> tuple[Real, Real]:
    return moving_average(mean, gradient, beta1), moving_average(square, gradient * gradient, beta2)


def over_root_mean_square(x: Real, square: Real, correction: Real) -> Real:
    """`square` is a moving average, and `correction` the inverse of its `bias_correction`."""
    return x / (sqrt(square * correction) + ADAM_EPSILON)


def decayed_step(weight: Real, change: Real, rate: float, decay: float) -> Real:
    """A step with decoupled weight decay (Loshchilov and Hutter 2019)."""
    return weight * (ONE - rate * decay) - change


def adamw_step(
    weight: Real, mean: Real, square: Real, stride: float, correction: Real, rate: float, decay: float
) -> Real:
    """`stride` is the rate over the mean's `bias_correction`."""
    return decayed_step(weight, over_root_mean_square(stride * mean, square, correction), rate, decay)


def symmetric_kl_gradient(p: Real, q: Real, centred_gap: Real) -> Real:
    """The gradient of KL(p, q) + KL(q, p) at one of p's logits, for R-Drop (Liang et al. 2021).

    `centred_gap` is that logit less q's, less the mean of those differences under p.
    """
    return p - q + p * centred_gap


def nesterov(mean: Real, gradient: Real, beta: float) -> tuple[Real, Real]:
    """The new momentum, and a look one step further ahead."""
    mean = moving_average(mean, gradient, beta)
    return mean, moving_average(mean, gradient, beta)


FUNCTIONS = (
    *(scramble, row_seed, random_bits, clipping, moving_average, bias_correction, adam_moments),
    *(over_root_mean_square, decayed_step, adamw_step, symmetric_kl_gradient, nesterov),
)
