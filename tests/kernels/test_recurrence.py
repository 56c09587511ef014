import numpy as np
import pytest

from seq2seq.kernels.cells import CELLS
from seq2seq.kernels.cpu import machine
from seq2seq.kernels.cpu.formats import CHUNK
from seq2seq.kernels.tensors import Trace
from tests import reference
from tests.kernels.rig import (
    CELL_NAMES,
    DEVICE,
    TOLERANCES,
    TRAINING_PRECISIONS,
    Rig,
    assert_close,
    live,
    normal,
    on_one_thread_and_two,
    split,
)

pytestmark = pytest.mark.usefixtures("model_kernels")
BATCHES = {
    1: [4],
    7: [1 + at * 7 % 3 for at in range(2 * CHUNK + 5)],
    37: [3, 1, 9, 9, 2, 5, 1],
    244: [2, 3],
}


def random_layer(cell, hidden, lengths):
    gates = reference.GATES[cell] * hidden
    return {
        "x": normal(sum(lengths), gates),
        "weight": normal(gates, hidden, seed=1) / np.float32(hidden**0.5),
        "own": normal(reference.OWN[cell] * hidden),
        "initial": normal(len(lengths), 2 * hidden, seed=2),
    }


def expected(cell, lengths, reverse, x, weight, own, initial=None):
    states = [None] * len(lengths) if initial is None else initial
    pairs = zip(split(x, lengths), states, strict=True)
    runs = [reference.recur(cell, inputs, weight, own, state, reverse) for inputs, state in pairs]
    return np.vstack([outputs for outputs, _ in runs]), np.vstack([last for _, last in runs])


def recur(rig, cell, lengths, reverse, layer, d_out=None, d_final=None, weight_format="float32"):
    """The outputs, the last states, and with d_out or d_final the gradients."""
    program, tokens, hidden = rig.program, sum(lengths), layer["weight"].shape[1]
    training = d_out is not None or d_final is not None
    spans, own = rig.text(lengths).spans, rig.array(layer["own"])
    x, initial = rig.tensor(layer["x"]), rig.tensor(layer["initial"]) if "initial" in layer else None
    out, final = rig.out(tokens, hidden), rig.out(len(lengths), 2 * hidden)
    trace = Trace(rig.out(tokens, 2 * hidden), rig.out(tokens, CELLS[cell].kept * hidden)) if training else None
    packed = rig.packed(layer["weight"], weight_format)
    ids = rig.tensor(layer["ids"]) if "ids" in layer else None
    program.recur_forward(cell, x, packed, own, spans, reverse, initial, out, final, trace, ids)
    gradients = {}
    if training:
        transposed = rig.packed(layer["weight"], weight_format, transposed=True)
        dx, d_initial = rig.out(*layer["x"].shape), initial and rig.out(len(lengths), 2 * hidden)
        d_weight, d_own = (rig.array(np.zeros_like(layer[name]), written=True) for name in ("weight", "own"))
        incoming = (None if each is None else rig.tensor(each) for each in (d_out, d_final))
        program.recur_backward(cell, *incoming, trace, transposed, own, spans, reverse, dx, d_initial, d_weight, d_own)
        gradients = {"x": dx, "weight": d_weight, "own": d_own, "initial": d_initial}
    rig.run()
    return live(out), live(final), {name: live(each) for name, each in gradients.items() if name in layer}


def check(cell, hidden, reverse, weight_format, tolerance, without=()):
    lengths = BATCHES[hidden]
    layer = {name: each for name, each in random_layer(cell, hidden, lengths).items() if name not in without}
    incoming = {"d_out": normal(sum(lengths), hidden, seed=3), "d_final": normal(len(lengths), 2 * hidden, seed=4)}
    incoming = {name: each for name, each in incoming.items() if name not in without}
    *results, gradients = on_one_thread_and_two(
        recur, cell, lengths, reverse, layer, **incoming, weight_format=weight_format
    )
    exact = {name: each.astype(float) for name, each in layer.items()}
    for found, wanted in zip(results, expected(cell, lengths, reverse, **exact), strict=True):
        assert_close(found, wanted, tolerance)

    def loss(**point):
        out, final = expected(cell, lengths, reverse, **point)
        return np.sum(out * incoming.get("d_out", 0)) + np.sum(final * incoming.get("d_final", 0))

    reference.assert_gradients(loss, layer, gradients, tolerance)


@pytest.mark.parametrize("cell", CELL_NAMES)
@pytest.mark.parametrize("hidden", BATCHES)
@pytest.mark.parametrize("reverse", [False, True])
def test_forward_and_backward(cell, hidden, reverse):
    check(cell, hidden, reverse, "float32", 2e-5)


@pytest.mark.parametrize("cell", CELL_NAMES)
@pytest.mark.parametrize("without", ["initial", "d_out", "d_final"])
def test_what_is_absent_counts_as_zeros(cell, without):
    check(cell, 37, True, "float32", 2e-5, [without])


@pytest.mark.parametrize("precision", TRAINING_PRECISIONS)
@pytest.mark.parametrize("hidden", [37, 244])
def test_the_formats_that_training_uses(hidden, precision):
    weight_format = DEVICE.formats[precision]
    check("lstm", hidden, False, weight_format, TOLERANCES[weight_format])


@pytest.mark.parametrize("cell", CELL_NAMES)
def test_a_sequence_does_not_depend_on_its_batch(cell):
    lengths = BATCHES[37]
    layer = random_layer(cell, 37, lengths)
    whole, finals, _ = recur(Rig(2), cell, lengths, False, layer)
    for at, (x, wanted) in enumerate(zip(split(layer["x"], lengths), split(whole, lengths), strict=True)):
        alone = layer | {"x": x, "initial": layer["initial"][[at]]}
        np.testing.assert_equal(recur(Rig(), cell, [len(x)], False, alone)[:2], (wanted, finals[[at]]))


def test_inputs_can_be_looked_up_in_a_table():
    lengths = BATCHES[37]
    layer = random_layer("lstm", 37, lengths)
    table, ids = layer["x"][:5], np.random.default_rng(0).integers(0, 5, sum(lengths), np.int32)
    looked_up = recur(Rig(2), "lstm", lengths, True, layer | {"x": table, "ids": ids})
    np.testing.assert_equal(looked_up, recur(Rig(2), "lstm", lengths, True, layer | {"x": table[ids]}))


def test_sequences_that_start_alike_or_nearly_so_each_get_their_own_result():
    lengths = [1, 2] * CHUNK
    layer, random = random_layer("lstm", 37, lengths), np.random.default_rng(0)
    layer["initial"] = layer["initial"][random.integers(0, 12, len(lengths))]
    layer["initial"][np.arange(len(lengths)), random.integers(0, 74, len(lengths))] += 1  # in h, or only in c
    wanted = expected("lstm", lengths, False, **{name: each.astype(float) for name, each in layer.items()})
    for found, exact in zip(recur(Rig(2), "lstm", lengths, False, layer), wanted, strict=False):
        assert_close(found, exact)


@pytest.mark.parametrize("cell", CELL_NAMES)
def test_gates_are_right_from_tiny_inputs_to_huge_ones(cell):
    layer = random_layer(cell, 37, [60])
    layer["x"] *= np.logspace(-8, 30, 60, dtype=np.float32)[:, None]
    found, _, _ = recur(Rig(), cell, [60], False, layer)
    assert_close(found, expected(cell, [60], False, **{name: each.astype(float) for name, each in layer.items()})[0])


def test_the_finer_tasks_for_uneven_cores_give_the_same_bits(monkeypatch):
    lengths = BATCHES[37]
    arguments = "lstm", lengths, False, random_layer("lstm", 37, lengths), normal(sum(lengths), 37, seed=3)
    results = []
    for uneven in False, True:
        monkeypatch.setattr(machine, "has_uneven_cores", lambda uneven=uneven: uneven)
        results.append(recur(Rig(2), *arguments))
    np.testing.assert_equal(*results)
