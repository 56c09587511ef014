import numpy as np
import pytest

from seq2seq.kernels.cpu.formats import CHUNK
from tests.kernels.rig import (
    DEVICE,
    FORMATS,
    ON_GPU,
    WIDTHS,
    Rig,
    assert_close,
    live,
    normal,
    on_one_thread_and_two,
)

# As shares of the product of the operands' lengths: the worst that rounding can do. An overflow does far worse.
WORST = {"float32": 1e-4 if ON_GPU else 2e-5, "bf16": 8e-3, "int16": 1e-3, "int8": 8e-2}
# As shares of the result, on random operands.
TYPICAL = {"float32": 1e-6, "bf16": 3e-3, "int16": 4e-4, "int8": 3.5e-2}
# Rows, inner size, columns. The longest block of any format holds 1,024 values.
SHAPES = [
    *((rows, inner, columns) for rows, inner in enumerate([*WIDTHS, 2, 3, 1029], 1) for columns in WIDTHS),
    (CHUNK + 5, 515, 37),
    (3 * CHUNK + 1, 37, 65),
    (13, 512, 128),
]


@pytest.fixture(scope="module", autouse=True)
def compiled_together():
    rig, x = Rig(), normal(1, 1)
    for each in FORMATS:
        rig.program.product(rig.tensor(x), packed := rig.packed(x, each), None, rig.out(1, 1))
        if each in FORMATS:
            rig.packed(x, each, transposed=True)
            rig.program.weight_gradient(rig.tensor(x), rig.tensor(x), packed, rig.array(x, written=True), None)
    rig.run()


def product(rig, weight_format, x, weight, bias=None, addend=None, in_place=False, transposed=False):
    packed = rig.packed(weight.T if transposed else weight, weight_format, bias, transposed)
    added = None if addend is None else rig.tensor(addend, written=in_place)
    out = added if in_place else rig.out(len(x), len(weight))
    rig.program.product(rig.tensor(x), packed, added, out)
    rig.run()
    return live(out)


def weight_gradient(rig, weight_format, dy, x, d_weight, d_bias):
    d_weight, d_bias = rig.array(d_weight, written=True), rig.array(d_bias, written=True)
    rig.program.weight_gradient(rig.tensor(dy), rig.tensor(x), DEVICE.packed(1, 1, weight_format), d_weight, d_bias)
    rig.run()
    return d_weight, d_bias


def assert_product(found, weight_format, x, weight, added=0):
    x, weight = x.astype(float), weight.astype(float)
    error = np.abs(found - added - x @ weight.T)
    allowed = WORST[weight_format] * np.outer(np.linalg.norm(x, axis=1), np.linalg.norm(weight, axis=1))
    assert (error <= allowed + 1e-6 * (np.abs(added) + np.any(added)) + 1e-25).all(), (x.shape, weight.shape)


def awkward_rows(inner):
    """Rows that push sums as far as they go, in every pattern of a word's four bytes, at several sizes."""
    places = np.arange(inner)
    rows = [np.zeros(inner), normal(inner), np.sign(normal(inner)), 1000.0 * (places == inner // 2) + 1]
    rows += [places < count for count in (1, 2, 3, 4, 5, 8, 12, 16, 30, 64, 127, 200, inner)]
    rows += [(places % 4 // 2 == half) & (places < count) for half in (0, 1) for count in (4, 8, 16, 60, inner)]
    rows += [places % 2, (-1.0) ** places, places == inner - 1]
    return np.concatenate([size * np.array(rows, float) for size in (1, -1, 1e12, -1e-10)]).astype(np.float32)


@pytest.mark.parametrize("weight_format", FORMATS)
def test_products_of_awkward_shapes(weight_format):
    for at, (rows, inner, columns) in enumerate(SHAPES):
        x, weight = normal(rows, inner), normal(columns, inner, seed=1)
        bias, addend = normal(columns) if at % 2 else None, normal(rows, columns, seed=2) if at % 3 else None
        found = on_one_thread_and_two(product, weight_format, x, weight, bias, addend, in_place=at % 3 == 2)
        assert_product(found, weight_format, x, weight, sum(each for each in (bias, addend) if each is not None))


@pytest.mark.parametrize("weight_format", FORMATS)
def test_products_with_transposed_weights(weight_format):
    for rows, inner, columns in SHAPES:
        x, weight = normal(rows, inner), normal(columns, inner, seed=1)
        found = on_one_thread_and_two(product, weight_format, x, weight, transposed=True)
        assert_product(found, weight_format, x, weight)


@pytest.mark.parametrize("weight_format", FORMATS)
def test_weight_gradients_add_to_what_is_there(weight_format):
    for outputs, tokens, inputs in [*SHAPES, (37, 0, 7)]:
        dy, x = normal(tokens, outputs), normal(tokens, inputs, seed=1)
        before = normal(outputs, inputs, seed=2), normal(outputs)
        d_weight, d_bias = on_one_thread_and_two(weight_gradient, weight_format, dy, x, *before)
        assert_product(d_weight, weight_format, dy.T, x.T, before[0])
        assert_close(d_bias, before[1] + dy.sum(0, float))


@pytest.mark.parametrize("weight_format", FORMATS)
def test_every_inner_position_counts_once(weight_format):
    weight = np.sign(normal(37, 1029))
    found = product(Rig(), weight_format, np.eye(1029), weight)
    assert_close(found, weight.T, WORST[weight_format])


@pytest.mark.parametrize("weight_format", FORMATS)
def test_typical_rounding_error(weight_format):
    x, weight = normal(50, 256), normal(100, 256)
    exact = x.astype(float) @ weight.T
    error = product(Rig(), weight_format, x, weight) - exact
    assert np.linalg.norm(error) < TYPICAL[weight_format] * np.linalg.norm(exact)


@pytest.mark.parametrize("weight_format", FORMATS)
def test_no_operands_saturate_or_overflow(weight_format):
    for inner in 4, 37, 256, 512, 1029:
        rows = awkward_rows(inner)
        results = [product(Rig(), weight_format, rows, rows)]
        if weight_format in FORMATS:
            results.append(product(Rig(), weight_format, rows, rows, transposed=True))
            zeros = np.zeros((len(rows), len(rows)))
            results.append(weight_gradient(Rig(), weight_format, rows.T, rows.T, zeros, zeros[0])[0])
        for found in results:
            assert_product(found, weight_format, rows, rows)


@pytest.mark.parametrize("weight_format", FORMATS)
def test_a_row_does_not_depend_on_its_batch(weight_format):
    x, weight = normal(2 * CHUNK + 9, 515), normal(70, 515)
    x[1::5] *= 1e6
    x[2] = np.nan
    whole = product(Rig(2), weight_format, x, weight, weight[:, 0])
    for count in range(1, 15):
        rows = slice(13 * count, 14 * count)
        assert np.array_equal(product(Rig(), weight_format, x[rows], weight, weight[:, 0]), whole[rows])
    assert np.isfinite(np.delete(whole, 2, 0)).all()


@pytest.mark.parametrize("weight_format", FORMATS)
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_quantising_does_not_hide_a_diverged_value(weight_format, bad):
    x, weight = normal(3, 37), normal(7, 37)
    x[1, 20] = bad
    assert not np.isfinite(product(Rig(), weight_format, x, weight)[1]).any()
    d_weight, _ = weight_gradient(Rig(), weight_format, normal(3, 7), x, weight, weight[:, 0])
    assert not np.isfinite(d_weight[:, 20]).any()


@pytest.mark.parametrize("weight_format", FORMATS)
def test_one_program_serves_any_number_of_rows(weight_format):
    rig, values, weight = Rig(2), normal(CHUNK + 7, 37), normal(21, 37)
    x, out = rig.tensor(values), rig.out(len(values), 21)
    rig.program.product(x, rig.packed(weight, weight_format), None, out)
    for rows in len(values), 0, 5, CHUNK:
        out.data[:], x.count[0], out.count[0] = np.nan, rows, rows
        rig.run()
        assert_product(live(out), weight_format, values[:rows], weight)
        assert np.isnan(out.data[rows:]).all()
