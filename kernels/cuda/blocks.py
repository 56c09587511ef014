"""How a block's threads share work and combine results, and the shared formulas as device functions."""

import math
import operator
from collections.abc import Callable, Iterator

import numpy as np
from numba import cuda
from numba.cuda.extending import overload, register_jitable

from seq2seq.kernels import beams, cells, formulas
from seq2seq.kernels.cells import ONE, Real
from seq2seq.kernels.cuda import layout
from seq2seq.kernels.cuda.intrinsics import exp2, inlined, pasted, reciprocal
from seq2seq.kernels.cuda.layout import GRID, THREADS, WARP
from seq2seq.kernels.cuda.loops import every
from seq2seq.kernels.unpacking import Code

EVERY_LANE = 0xFFFFFFFF
WARPS = THREADS // WARP
LOG2_E, TWO = np.float32(1 / np.log(2)), np.float32(2)

for function in *beams.FUNCTIONS, *formulas.FUNCTIONS, layout.ceil_div:
    register_jitable(forceinline=True)(function)


@pasted
def by_block(size: int) -> Iterator[int]:
    """This block's part of range(size)."""
    return every(cuda.blockIdx.x, size, GRID)


@pasted
def by_thread(size: int) -> Iterator[int]:
    """This thread's part of range(size), which its block takes whole."""
    return every(cuda.threadIdx.x, size, THREADS)


def _across_block(combine: Callable) -> Callable:
    @inlined
    def combined(x: Real) -> Real:
        """Every thread must call this, and each gets the result. The order is fixed."""
        for power in range(5):
            x = combine(x, cuda.shfl_xor_sync(EVERY_LANE, x, 1 << power))
        by_warp = cuda.shared.array(WARPS, np.float32)
        if cuda.threadIdx.x % WARP == 0:
            by_warp[cuda.threadIdx.x // WARP] = x
        cuda.syncthreads()
        x = by_warp[0]
        for warp in range(1, WARPS):
            x = combine(x, by_warp[warp])
        cuda.syncthreads()
        return x

    return combined


total, largest = _across_block(operator.add), _across_block(max)


@inlined
def exp(x: Real) -> Real:
    return exp2(x * LOG2_E)


@overload(formulas.sqrt, jit_options={"forceinline": True}, strict=False)
def _sqrt(x: Code) -> Code:
    return lambda x: math.sqrt(x)


@overload(cells.sigmoid, jit_options={"forceinline": True}, strict=False)
def _sigmoid(x: Code) -> Code:
    return lambda x: reciprocal(ONE + exp(-x))


@overload(cells.tanh, jit_options={"forceinline": True}, strict=False)
def _tanh(x: Code) -> Code:
    return lambda x: TWO * cells.sigmoid(TWO * x) - ONE
