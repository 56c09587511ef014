"""A tensor that is used twice gets the sum of both gradients, whichever layers use it."""

import numpy as np
import pytest

from seq2seq.model.layers.attention import AttentionBlock
from seq2seq.model.layers.dense import Linear
from seq2seq.model.layers.recurrent import Recurrent
from seq2seq.model.layers.vocabulary import Output
from seq2seq.model.parameters import Parameters
from seq2seq.model.tape import Tape
from tests.kernels.rig import Rig, assert_close, live, normal
from tests.models import DEVICE

ROWS, WIDTH = 3, 8
X, OTHER = normal(ROWS, WIDTH), normal(2 * ROWS, WIDTH)[ROWS:]


def gradient_of_x(*uses):
    parameters, rig = Parameters(), Rig()
    linear = Linear(parameters, "linear", WIDTH, WIDTH)
    attention = AttentionBlock(parameters, "attention", WIDTH // 2, WIDTH, 2)
    recurrent = Recurrent(parameters, "recurrent", "lstm", WIDTH, WIDTH // 2, 1)
    output = Output(parameters, 5, WIDTH, None)
    parameters.allocate(DEVICE, training=True)
    parameters.initialise(DEVICE, 1)
    parameters.packing(DEVICE, "float32").run()
    tape, x, other = Tape(rig.program, training=True), rig.tensor(X), rig.tensor(OTHER)
    text, key, share = rig.text([1] * ROWS), DEVICE.zeros(1, dtype=np.int32), DEVICE.zeros(1)
    text, labels = text._replace(key=key), DEVICE.tensor(ROWS, dtype=np.int32)
    DEVICE.write(share, [1])
    DEVICE.write(labels, range(ROWS))
    layers = {
        "input": lambda: linear(tape, x),
        "skip": lambda: linear(tape, other, x),
        "skip past dropout": lambda: tape.drop(other, text, x),
        "memory": lambda: attention(tape, rig.tensor(OTHER[:, : WIDTH // 2]), text, x, text),
        "state": lambda: recurrent(tape, recurrent.input(tape, other), text, x)[0],
        "loss": lambda: output.loss(tape, x, text, labels, 0.1, 0, share, 1e-9),
    }
    results = [layers[use]() for use in uses]
    for use, y in zip(uses, results, strict=True):
        if use != "loss":
            y.gradient = rig.tensor(OTHER[:, : y.width], written=True)
    tape.backward()
    rig.run()
    return live(x.gradient).copy()


@pytest.mark.parametrize("use", ["input", "skip", "skip past dropout", "memory", "state", "loss"])
def test_a_tensor_used_twice(use):
    once = gradient_of_x(use)
    assert once.any()
    assert_close(gradient_of_x(use, use), 2 * once)
    assert_close(gradient_of_x(use, "input"), once + gradient_of_x("input"))
