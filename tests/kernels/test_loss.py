import numpy as np
import pytest

from seq2seq.training.recipe import Recipe
from tests import reference
from tests.kernels.rig import (
    DEVICE,
    ON_GPU,
    TOLERANCES,
    TRAINING_PRECISIONS,
    Rig,
    assert_close,
    live,
    normal,
    on_one_thread_and_two,
)

pytestmark = pytest.mark.usefixtures("model_kernels")
GRAIN = Recipe().grain
EXACT = 1e-9  # a grain below every gradient that matters
SHARE = 0.25


def cross_entropy(rig, x, weight, bias, labels, smoothing, grain, key=1, weight_format="float32", kl_weight=0):
    losses, dx = rig.out(len(x)), rig.out(*x.shape)
    d_weight, d_bias = (rig.array(np.zeros_like(each), written=True) for each in (weight, bias))
    inputs = rig.tensor(x), rig.packed(weight, weight_format, bias), rig.array(weight), rig.tensor(labels)
    settings = smoothing, kl_weight, grain, rig.array([key]), rig.array([SHARE])
    rig.program.cross_entropy(*inputs, *settings, losses, dx, d_weight, d_bias)
    rig.run()
    return live(losses), {"x": live(dx), "weight": d_weight, "bias": d_bias}


def check(rows, width, size, smoothing, weight_format, tolerance):
    x, weight, bias = normal(rows, width), normal(size, width, seed=1) * 2 / width**0.5, normal(size)
    labels = np.r_[size - 1, np.random.default_rng(0).integers(0, size, rows - 1)]
    losses, gradients = on_one_thread_and_two(
        cross_entropy, x, weight, bias, labels, smoothing, EXACT, weight_format=weight_format
    )
    wanted = reference.smoothed_loss(x.astype(float) @ weight.T + bias, labels, 0)
    np.testing.assert_allclose(losses, wanted, tolerance, tolerance)
    reference.assert_gradients(
        lambda x, weight, bias: SHARE * reference.smoothed_loss(x @ weight.T + bias, labels, smoothing).sum(),
        {"x": x, "weight": weight, "bias": bias},
        gradients,
        tolerance,
    )


@pytest.mark.parametrize("smoothing", [0, 0.1])
@pytest.mark.parametrize("shape", [(1, 1, 1), (2, 1, 7), (5, 7, 37), (7, 244, 1029), (203, 37, 244), (3, 515, 64)])
def test_loss_and_gradient_are_exact_at_a_tiny_grain(shape, smoothing):
    check(*shape, smoothing, "float32", 2e-5)


@pytest.mark.parametrize("precision", TRAINING_PRECISIONS)
def test_the_formats_that_training_uses(precision):
    weight_format = DEVICE.formats[precision]
    check(53, 37, 244, 0.1, weight_format, TOLERANCES[weight_format])


@pytest.mark.parametrize("spread", [0, 1, 4, 30])
def test_the_sampled_gradient_is_unbiased(spread):
    """Every token has the same logits, so the bias's gradient is a sum of independent samples of one row."""
    tokens, size, label = 3000, 1501, 700
    bias, labels = spread * normal(size), np.full(tokens, label)
    x, weight = np.zeros((tokens, 7)), normal(size, 7)
    _, gradients = on_one_thread_and_two(cross_entropy, x, weight, bias, labels, 0.1, GRAIN)
    exact = np.exp(reference.log_softmax(bias.astype(float))) - 0.1 / size - 0.9 * (np.arange(size) == label)
    mean, chance = gradients["bias"] / SHARE / tokens, np.minimum(np.abs(exact) / GRAIN, 1)
    deviation = GRAIN * np.sqrt(chance * (1 - chance) / tokens)
    assert (np.abs(mean - exact) <= 5 * deviation + 2 * GRAIN / tokens + 1e-4 * np.abs(exact)).all()
    assert abs(np.sum(mean - exact)) <= 5 * np.linalg.norm(deviation) + 2e-4
    assert_close(gradients["x"].mean(0, float) / SHARE, mean @ weight, 1e-3)  # both products use the same sample


def r_drop_loss(logits, labels, kl_weight):
    first, second = np.split(reference.log_softmax(logits), 2)
    divergences = ((np.exp(first) - np.exp(second)) * (first - second)).sum()
    return reference.smoothed_loss(logits, labels, 0.1).sum() + kl_weight * divergences


@pytest.mark.parametrize("shape", [(1, 1, 7), (5, 7, 37), (103, 37, 244)])
def test_two_copies_of_a_batch_are_drawn_together(shape):
    tokens, width, size = shape
    x, weight, bias = normal(2 * tokens, width), normal(size, width, seed=1) * 2 / width**0.5, normal(size)
    labels = np.tile(np.random.default_rng(0).integers(0, size, tokens), 2)
    losses, gradients = on_one_thread_and_two(cross_entropy, x, weight, bias, labels, 0.1, EXACT, kl_weight=1.5)
    assert_close(losses, reference.smoothed_loss(x.astype(float) @ weight.T + bias, labels, 0))
    reference.assert_gradients(
        lambda x, weight, bias: SHARE * r_drop_loss(x @ weight.T + bias, labels, 1.5),
        {"x": x, "weight": weight, "bias": bias},
        gradients,
        2e-5,
    )


def test_sampling_stays_unbiased_when_the_copies_disagree():
    """Their gradient's sizes add up to far more than 2, which would overflow a list at the usual grain."""
    tokens, size = 2000, 3001
    x, labels = np.repeat(np.eye(2), tokens, 0), np.zeros(2 * tokens, int)
    arguments = x, normal(size, 2), np.zeros(size), labels, 0.1
    sampled, exact = (cross_entropy(Rig(), *arguments, grain, kl_weight=5)[1]["weight"] for grain in (GRAIN, EXACT))
    assert np.abs(exact).sum() / SHARE / tokens > 10
    assert np.linalg.norm(sampled - exact) < 0.1 * np.linalg.norm(exact)
    assert np.vdot(sampled, exact) == pytest.approx(np.vdot(exact, exact), 0.01)


@pytest.mark.skipif(ON_GPU, reason="its gradient is exact")
def test_another_key_draws_another_sample():
    arguments = normal(3, 7), normal(1501, 7) / 9, np.zeros(1501), np.arange(3), 0.1, GRAIN
    (losses, first), (same_losses, second) = (cross_entropy(Rig(), *arguments, key) for key in (1, 1000))
    assert np.array_equal(losses, same_losses)
    assert not np.array_equal(first["bias"], second["bias"])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_diverged_logit_reaches_the_gradient(bad):
    for place in 0, 20, 36:
        bias = np.where(np.arange(37) == place, bad, 0)
        _, gradients = cross_entropy(Rig(), normal(2, 7), normal(37, 7), bias, np.array([3, 4]), 0.1, GRAIN)
        assert not np.isfinite(gradients["x"]).all()


@pytest.mark.parametrize("size", [1, 7, 37, 1029])
@pytest.mark.parametrize("offset", [0, -500])
def test_log_probabilities(size, offset):
    logits, labels = 30 * normal(9, size) + offset, np.random.default_rng(0).integers(0, size, 9)

    def compute(rig):
        rig.program.log_probabilities(rig.tensor(logits, written=True), 0.5, rig.tensor(labels), out := rig.out(9))
        rig.run()
        return live(out)

    assert_close(on_one_thread_and_two(compute), -reference.smoothed_loss(logits.astype(float) / 2, labels, 0))
