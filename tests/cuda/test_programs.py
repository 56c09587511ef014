"""Whole programs, and the ways of running them that only large shapes would reach."""

import re
from unittest.mock import Mock

import numpy as np
import pytest

from seq2seq.kernels.cuda import graph, program
from seq2seq.kernels.cuda.context import STAGING
from seq2seq.kernels.cuda.device import Gpu
from seq2seq.kernels.cuda.layout import GRID
from seq2seq.kernels.devices import open_device
from seq2seq.training import self_check
from tests import reference
from tests.cuda import machine
from tests.cuda.devices import simulated
from tests.cuda.simulator import Kernel
from tests.kernels.rig import assert_close, normal, spans_of


def filled(gpu, values, capacity=None, dtype=np.float32):
    """The rows that are not in use hold NaNs."""
    tensor = gpu.tensor(capacity or len(values), *np.shape(values)[1:], dtype=dtype)
    if capacity:
        gpu.write(tensor, np.full(tensor.data.shape, np.nan))
    gpu.write(tensor, values)
    return tensor


def test_a_small_model_trains_and_translates_as_on_the_cpu(gpu, monkeypatch):
    monkeypatch.setattr(graph, "SMALL", 0)  # so that memory is reused, as it is in a large one
    monkeypatch.setattr(program, "LARGE", 32 * 160)
    monkeypatch.setattr(self_check, "TOLERANCE", self_check.TOLERANCE / 3)
    self_check.compare(gpu, open_device("cpu", 1))


@pytest.mark.parametrize("added", ["nothing", "bias", "itself"])
def test_cublas_follows_the_rows_in_use_and_ignores_the_rest(gpu, added, monkeypatch):
    monkeypatch.setattr(program, "LARGE", 0)
    weight, bias, packed, steps = normal(11, 21), normal(11), gpu.packed(21, 11, "float32"), gpu.program(training=True)
    x, y, d_weight = filled(gpu, normal(1, 21), 70), filled(gpu, normal(1, 11), 70), gpu.zeros(11, 21)
    kept = filled(gpu, weight).data, filled(gpu, bias).data if added == "bias" else None
    steps.pack(*kept, packed)
    steps.product(x, packed, y if added == "itself" else None, y)
    steps.weight_gradient(y, x, packed, d_weight, None)
    for rows in 3, 70, 17, 16:
        for array, values in (
            (x, np.full((70, 21), np.nan)),
            (x, normal(rows, 21)),
            (y, normal(rows, 11)),
            (d_weight, weight),
        ):
            gpu.write(array, values)
        steps.run()
        wanted = normal(rows, 21) @ weight.T + {"nothing": 0, "bias": bias, "itself": normal(rows, 11)}[added]
        assert_close(gpu.read(y), wanted)
        assert_close(gpu.read(d_weight), weight + wanted.T @ normal(rows, 21))
    assert len(steps._captured) == 3


@pytest.mark.parametrize("size", [5, 16, 21])
def test_an_output_layer_of_any_size_suits_cublas_and_leaves_the_tables_later_rows_alone(gpu, size, monkeypatch):
    steps, packed, ids = gpu.program(training=True), gpu.packed(8, size, "float32"), [0, 2, size - 1]
    monkeypatch.setattr(steps, "multiply", multiply := Mock(wraps=steps.multiply))
    values = {"x": normal(3, 8), "weight": normal(size, 8), "bias": normal(size)}
    table, d_table = (filled(gpu, rows, size + 8).data for rows in (values["weight"], np.zeros((size, 8))))
    gpu.write(d_table[size:], np.full((8, 8), -0.0))  # even adding zeros would change these
    x, labels, bias = filled(gpu, values["x"], 9), filled(gpu, ids, dtype=np.int32), filled(gpu, values["bias"]).data
    share, dx, d_bias = filled(gpu, [1]).data, steps.like(x, 8), gpu.zeros(size)
    steps.pack(table[:size], bias, packed)
    steps.cross_entropy(
        x, packed, table[:size], labels, 0.1, 0, 0, None, share, steps.like(x), dx, d_table[:size], d_bias
    )
    steps.run()
    reference.assert_gradients(
        lambda x, weight, bias: reference.smoothed_loss(x @ weight.T + bias, ids, 0.1).sum(),
        values,
        {"x": gpu.read(dx), "weight": gpu.read(d_table[:size]), "bias": gpu.read(d_bias)},
        2e-5,
    )
    assert np.signbit(gpu.read(d_table[size:])).all()
    widths = {array.shape[1] for call in multiply.call_args_list for array in call.args[:3]}
    assert all(width % 8 == 0 or width < 8 for width in widths)


def test_uploads_survive_their_buffer_being_reused(gpu):
    values = [normal(size, seed=size) for size in (3, STAGING // 6, STAGING // 5, STAGING // 2 + 1, 7)]
    tensors = [filled(gpu, each) for each in values]
    assert all(map(np.array_equal, map(gpu.read, tensors), values))


def test_more_rows_than_blocks(gpu):
    values, steps = normal(GRID + 3, 2), gpu.program()
    table, ids = filled(gpu, values), filled(gpu, np.arange(len(values))[::-1], dtype=np.int32)
    steps.gather(table.data, ids.data, 1, out := steps.like(ids, 2))
    steps.run()
    assert np.array_equal(gpu.read(out), values[::-1])


def recur(gpu, hidden, lengths):
    steps, packed = gpu.program(), gpu.packed(hidden, 4 * hidden, gpu.formats["16-bit"])
    inputs, weight = normal(sum(lengths), 4 * hidden), normal(4 * hidden, hidden) / hidden**0.5
    x, spans, kept = filled(gpu, inputs), filled(gpu, spans_of(lengths), dtype=np.int32), filled(gpu, weight)
    steps.pack(kept.data, None, packed)
    steps.recur_forward("lstm", x, packed, gpu.zeros(0), spans, False, None, out := steps.like(x, hidden), None, None)
    steps.run()
    wanted = [reference.recur("lstm", inputs[top:bottom], weight, None)[0] for top, bottom in spans_of(lengths)]
    assert_close(gpu.read(out), np.vstack(wanted), 1e-2)


@pytest.mark.parametrize(
    ("hidden", "shared_memory"), [(33, 0), (70, None)], ids=["weights off the chip", "small groups"]
)
def test_a_recurrence_on_a_small_gpu(gpu, hidden, shared_memory, monkeypatch):
    if shared_memory is not None:
        monkeypatch.setattr(gpu.context, "shared_memory", shared_memory)
    monkeypatch.setattr(gpu.context, "multiprocessors", 4)
    recur(gpu, hidden, [2, 1, 2] * 9)


def test_a_wide_recurrence_has_the_largest_blocks_and_over_48_kb_of_shared_memory(gpu):
    recur(gpu, 257, [2, 1, 2] * 9)


@pytest.mark.parametrize("fault", ["barrier", "meeting", "edge"])
def test_the_simulator_notices_what_is_missing(fault, monkeypatch):
    def spoilt(ptx):
        if fault == "meeting":
            return Kernel(re.sub(r"ld\.acquire\S* (%r\d+),.*;", r"mov.u32 \1, 999;", ptx))
        return Kernel("".join(ptx.rsplit("bar.sync \t0;", 1)) if fault == "barrier" else ptx)

    monkeypatch.setattr(machine, "parsed", spoilt)
    if fault == "edge":
        monkeypatch.setattr(graph, "waits_of", lambda launches: [[]] * len(launches))
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        recur(Gpu(simulated(), 1), 33, [2, 2])
