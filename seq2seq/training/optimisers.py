"""From gradients to new weights. An optimiser records its programs once, and keeps all its state in `moments`."""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from seq2seq.kernels.devices import Device, Packed, Program
from seq2seq.kernels.tensors import Array
from seq2seq.model.parameters import Parameter, Parameters
from seq2seq.training.recipe import Recipe

ADAM_BETAS = 0.9, 0.98
MOMENTUM, ROW_BETA = 0.9, 0.95
ROW_SIZE = 0.2  # the root mean square of a row's step at a rate of one: about what AdamW's comes to
WIDEST_BLOCK = 256  # columns that are whitened together; the cost of a root grows as the cube
MEASURE_EVERY, REFRESH_EVERY = 8, 32  # steps
COVARIANCE_DECAY = 0.3  # what is left of a covariance after each refresh
FLOOR = 4e-6  # added to the eigenvalues of a covariance of norm one, so that no direction is stretched without end


class Optimiser:
    """Clips the gradient, applies it unless it is not finite, and clears it."""

    moments: Array

    def __init__(self, device: Device, parameters: Parameters, recipe: Recipe) -> None:
        self.device, self.parameters, self.decay = device, parameters, recipe.weight_decay or 0
        self._norm, self.program, self.schedule = device.program(), device.program(), device.zeros(2)
        self.squares = self._norm.sum_squares(parameters.gradients)
        self.clipping = self.squares, recipe.clip_norm * math.sqrt(recipe.ensemble), self.schedule
        self.record()

    def record(self) -> None:
        raise NotImplementedError

    def finish(self, number: int) -> None:
        """What follows `program`, if the gradient was finite."""

    def step(self, rate: float, number: int) -> bool:
        """Take the `number`th step. Returns whether the gradient was finite."""
        self._norm.run()
        finite = math.isfinite(self.device.read(self.squares).sum(dtype=np.float64))
        # Nothing waits for the rest, so a GPU does it while the next batch is prepared.
        self.device.write(self.schedule, [rate, number])
        self.program.run()
        if finite:
            self.finish(number)
        return finite


class Sgd(Optimiser):
    def record(self) -> None:
        self.moments = self.device.zeros(0, len(self.parameters.values))
        self.program.sgd(self.parameters.values, self.parameters.gradients, *self.clipping)


class AdamW(Optimiser):
    def record(self) -> None:
        weights, gradients, matrices = self.parameters.values, self.parameters.gradients, self.parameters.decayed
        self.moments = self.device.zeros(2, len(weights))
        for rows, decay in (slice(matrices), self.decay), (slice(matrices, None), 0):
            self.program.adamw(weights[rows], gradients[rows], self.moments[:, rows], *self.clipping, ADAM_BETAS, decay)


class Shampoo(Optimiser):
    """Shampoo (Gupta, Koren and Singer 2018) on a matrix's input side, with a step of one size for each row.

    A matrix's gradient lies mostly along a few of its inputs' directions. Multiplying its momentum U by the inverse
    root of the covariance UᵀU lets the others learn as fast. The root changes slowly, so it is seldom computed.
    Vectors take AdamW's step.
    """

    def record(self) -> None:
        device, parameters, flat = self.device, self.parameters, self.parameters.decayed
        matrices = [each for each in parameters.named.values() if len(each.shape) == 2]
        vectors = len(parameters.values) - flat
        shapes = [(flat,), (2, vectors)]
        for each in matrices:
            shapes += [each.shape[:1], *((2, end - start, end - start) for start, end in _blocks(each))]
        starts = np.cumsum([0, *map(math.prod, shapes)])
        self.moments = device.zeros(starts[-1])
        state = (self.moments[a:b].reshape(shape) for (a, b), shape in zip(pairwise(starts), shapes, strict=True))

        self.program.momentum(parameters.gradients[:flat], next(state), *self.clipping[:2], MOMENTUM)
        self.program.adamw(
            parameters.values[flat:], parameters.gradients[flat:], next(state), *self.clipping, ADAM_BETAS, 0
        )
        self.measure, self.apply = device.program(), device.program()
        # A root's products are too small to share, so each thread finds whole roots.
        self.refreshes = [device.program(threads=1) for _ in range(device.batching.workers)]
        self._roots: list[InverseRoot] = []  # one for each block, so that a GPU can work on them side by side
        for each in matrices:
            self._record_matrix(each, state)

    def _record_matrix(self, matrix: Parameter, state: Iterator[Array]) -> None:
        whole, row_squares, whitened = self.device.whole, next(state), self.apply.empty(*matrix.shape)
        for start, end in _blocks(matrix):
            both, size, momentum = next(state), end - start, whole(matrix.gradient[:, start:end])
            covariance, root = both[0], both[1]
            self._roots.append(finder := InverseRoot(self.device, size))
            self.measure.weight_gradient(momentum, momentum, finder.packed, covariance, None)
            refresh = self.refreshes[len(self._roots) % len(self.refreshes)]
            finder.record(refresh, covariance, root)
            refresh.blend(covariance, COVARIANCE_DECAY, covariance, 0, covariance)
            self.apply.pack_transposed(root, finder.packed)
            self.apply.product(momentum, finder.packed, None, whole(whitened[:, start:end]))
        self.apply.row_step(
            matrix.value, whitened, matrix.gradient, row_squares, self.schedule, ROW_BETA, ROW_SIZE, self.decay
        )

    def finish(self, number: int) -> None:
        period = min(REFRESH_EVERY, 2 ** max(0, number.bit_length() - 2))  # at first everything changes quickly
        if number % min(period, MEASURE_EVERY) == 0:
            self.measure.run()
        if number % period == 0:
            list(self.device.map(lambda refresh: refresh.run(), self.refreshes))
        self.apply.run()


def _blocks(matrix: Parameter) -> Iterator[tuple[int, int]]:
    columns = matrix.shape[1]
    count = math.ceil(columns / WIDEST_BLOCK)
    return pairwise(columns * at // count for at in range(count + 1))


class InverseRoot:
    """Finds (C / ‖C‖ + FLOOR) ** -1/2, to within a fifth, by Newton and Schulz's iteration: products alone."""

    def __init__(self, device: Device, size: int) -> None:
        self._device, self._identity = device, device.zeros(size, size)
        device.write(self._identity, np.eye(size, dtype=np.float32))
        self._right: Packed = device.packed(size, size, "float32")
        self.packed: Packed = device.packed(size, size, device.formats["16-bit"])  # the root in use

    def record(self, program: Program, covariance: Array, out: Array) -> None:
        identity, whole = self._identity, self._device.whole

        def times(left: Array, right: Array, product: Array = None) -> Array:
            product = program.empty(*identity.shape) if product is None else product
            program.pack_transposed(right, self._right)
            program.product(whole(left), self._right, None, whole(product))
            return product

        # The two tend to the root and its inverse, as their product's eigenvalues, all below one, rise to it.
        root, inverse, least = program.empty(*identity.shape), identity, math.sqrt(FLOOR)
        program.blend(covariance, 0.99, identity, FLOOR, root, program.sum_squares(covariance.reshape(-1)))
        while least < 0.8:
            stretch = math.sqrt(3 / (1 + least + least**2))  # the greatest that keeps them above the least's image
            least = 1.5 * stretch * least - 0.5 * (stretch * least) ** 3
            step = times(inverse, root)
            program.blend(step, -0.5 * stretch**3, identity, 1.5 * stretch, step)
            if least < 0.8:
                root, inverse = times(root, step), times(step, inverse)
            else:
                times(step, inverse, out)


OPTIMISERS = {"shampoo": Shampoo, "adamw": AdamW, "sgd": Sgd}
