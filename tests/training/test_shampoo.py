import numpy as np
import pytest

from seq2seq.model.parameters import Parameters
from seq2seq.training import optimisers
from seq2seq.training.optimisers import FLOOR, InverseRoot, Shampoo
from seq2seq.training.recipe import Recipe
from tests import reference
from tests.kernels.rig import assert_close, normal
from tests.models import DEVICE

RATE, DECAY = 0.01, 0.1


def newton_schulz(covariance):
    """What the iteration does to each eigenvalue, in float64."""
    values, vectors = np.linalg.eigh(0.99 * covariance / np.linalg.norm(covariance))
    values = np.maximum(values, 0) + FLOOR
    x, least = np.sqrt(values), FLOOR**0.5
    while least < 0.8:
        stretch = (3 / (1 + least + least**2)) ** 0.5
        x, least = (1.5 * stretch * each - 0.5 * (stretch * each) ** 3 for each in (x, least))
    return vectors * x / np.sqrt(values) @ vectors.T


def optimiser_of(**shapes):
    parameters = Parameters()
    for name, shape in shapes.items():
        parameters.add(name, *shape, spread=1)
    parameters.allocate(DEVICE, training=True)
    parameters.initialise(DEVICE, 1)
    return Shampoo(DEVICE, parameters, Recipe(weight_decay=DECAY, clip_norm=1e9))


def take(optimiser, steps):
    for number, gradients in enumerate(steps, 1):
        for name, each in gradients.items():
            DEVICE.write(optimiser.parameters.named[name].gradient, each)
        finite = optimiser.step(RATE, number)
        assert not DEVICE.read(optimiser.parameters.gradients).any()
    return finite, {name: each.copy() for name, each in optimiser.parameters.read(DEVICE).items()}


@pytest.mark.parametrize(("size", "rank"), [(1, 1), (7, 7), (37, 2), (100, 300)])
def test_the_inverse_root_whitens_to_within_a_fifth(size, rank):
    samples = normal(rank, size) * np.logspace(0, -4, size) @ np.linalg.qr(normal(size, size, seed=1))[0]
    covariance, root, program = DEVICE.zeros(size, size), DEVICE.zeros(size, size), DEVICE.program()
    DEVICE.write(covariance, exact := samples.T @ samples)
    finder = InverseRoot(DEVICE, size)
    finder.record(program, covariance, root)
    program.run()
    floored, root = exact / np.linalg.norm(exact) + FLOOR * np.eye(size), DEVICE.read(root).astype(float)
    sizes = np.sqrt(np.linalg.eigvalsh(root @ floored @ root.T))
    assert sizes.min() > 0.78
    assert sizes.max() < 1.02


def test_steps_equal_the_textbooks(monkeypatch):
    monkeypatch.setattr(optimisers, "WIDEST_BLOCK", 8)
    optimiser = optimiser_of(matrix=(40, 13), vector=(5,))
    start = {name: each.astype(float) for name, each in optimiser.parameters.read(DEVICE).items()}
    steps = [{"matrix": normal(40, 13, seed=at) * np.arange(1, 14), "vector": normal(5, seed=at)} for at in range(40)]
    weights, mean, squares, covariances, roots = start["matrix"], 0, 0, [0, 0], [0, 0]
    for number, step in enumerate(steps, 1):
        mean = 0.9 * mean + 0.1 * step["matrix"]
        blocks = np.split(0.9 * mean + 0.1 * step["matrix"], [6], axis=1)
        for at, block in enumerate(blocks):
            if number in (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 40):
                covariances[at] += block.T @ block
                if number != 40:
                    roots[at], covariances[at] = newton_schulz(covariances[at]), 0.3 * covariances[at]
        update = np.hstack([block @ root for block, root in zip(blocks, roots, strict=True)])
        squares = 0.95 * squares + 0.05 * (update**2).mean(1, keepdims=True)
        weights = weights * (1 - RATE * DECAY) - RATE * 0.2 * update / np.sqrt(squares / (1 - 0.95**number))
    _, found = take(optimiser, steps)
    assert_close(found["matrix"] - start["matrix"], weights - start["matrix"], 2e-2)
    vectors = [step["vector"].astype(float) for step in steps]
    assert_close(found["vector"], reference.adamw(start["vector"], vectors, RATE, (0.9, 0.98), 0))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_diverged_gradient_moves_nothing_and_spoils_no_state(bad):
    good, optimiser = {"matrix": normal(9, 5), "vector": normal(5)}, optimiser_of(matrix=(9, 5), vector=(5,))
    finite, found = take(optimiser, [good, good | {"matrix": np.full((9, 5), bad)}])
    assert not finite
    np.testing.assert_equal(found, take(other := optimiser_of(matrix=(9, 5), vector=(5,)), [good])[1])
    np.testing.assert_equal(DEVICE.read(optimiser.moments), DEVICE.read(other.moments))


def test_a_matrix_without_a_gradient_only_decays():
    optimiser = optimiser_of(matrix=(9, 5))
    start = optimiser.parameters.read(DEVICE)["matrix"].copy()
    assert_close(take(optimiser, [{}] * 3)[1]["matrix"], start * (1 - RATE * DECAY) ** 3)
