import numpy as np
import pytest

from tests import reference
from tests.kernels.rig import WIDTHS, Rig, assert_close, dropped, live, normal, on_one_thread_and_two

pytestmark = pytest.mark.usefixtures("model_kernels")
SHAPES = [(rows, width) for rows in (1, 7, 101) for width in WIDTHS]


@pytest.mark.parametrize("width", WIDTHS)
def test_look_ups_and_their_gradient(width):
    table, dy, ids = normal(11, width), normal(40, width), np.random.default_rng(0).integers(0, 11, 40)

    def compute(rig):
        out, zeros, d_table = rig.out(40, width), rig.out(40, width), rig.array(table, written=True)
        rig.program.gather(rig.array(table), rig.array(ids), 1.5, out)
        rig.program.gather(None, rig.array(ids), 1.5, zeros)
        rig.program.scatter(rig.tensor(dy), rig.array(ids), 1.5, d_table)
        rig.run()
        return live(out), live(zeros), d_table

    out, zeros, d_table = on_one_thread_and_two(compute)
    assert_close(out, 1.5 * table[ids])
    assert not zeros.any()
    assert_close(d_table, table + 1.5 * np.eye(11)[ids].T @ dy)


@pytest.mark.parametrize(("rows", "width"), [*SHAPES, (0, 7)])
def test_sum_rows(rows, width):
    def compute(rig):
        rig.program.sum_rows(rig.tensor(normal(rows, width)), out := rig.array(normal(width), written=True))
        rig.run()
        return out

    assert_close(on_one_thread_and_two(compute), normal(width) + normal(rows, width).sum(0, float))


@pytest.mark.parametrize(("rows", "width"), SHAPES)
def test_layer_norm(rows, width):
    x, dy, so_far = 3 * normal(rows, width) + 10, normal(rows, width, seed=1), normal(rows, width, seed=2)
    gain, bias = normal(width), normal(width, seed=1)

    def compute(rig, adds):
        out, dx = rig.out(rows, width), rig.tensor(so_far, written=True)
        d_gain, d_bias = (rig.array(np.ones(width), written=True) for _ in range(2))
        rig.program.norm_forward(rig.tensor(x), rig.array(gain), rig.array(bias), out)
        addend = dx if adds else None
        rig.program.norm_backward(rig.tensor(dy), rig.tensor(x), rig.array(gain), addend, dx, d_gain, d_bias)
        rig.run()
        return live(out), {"x": live(dx) - adds * so_far, "gain": d_gain - 1, "bias": d_bias - 1}

    for adds in False, True:
        out, gradients = on_one_thread_and_two(compute, adds)
        assert_close(out, reference.layer_norm(x.astype(float), gain, bias))
        point = {"x": x, "gain": gain, "bias": bias}
        floor = 1e-3 if width == 1 else 1e-5  # with no variance, rounding is multiplied by 1 / sqrt(epsilon)
        reference.assert_gradients(lambda **at: np.sum(dy * reference.layer_norm(**at)), point, gradients, 1e-5, floor)


@pytest.mark.parametrize(("rows", "width"), SHAPES)
def test_dropout_applies_a_mask_that_ignores_the_values(rows, width):
    x, addend = normal(rows, width), normal(rows, width, seed=1)
    mask = dropped(Rig(), np.ones_like(x), (0.5, 0))
    assert set(mask.ravel()) <= {0, 2}
    assert_close(on_one_thread_and_two(dropped, x, (0.5, 0), addend=addend), addend + mask * x)
    assert np.array_equal(dropped(Rig(), x, (0, 0)), x)


def test_dropout_is_unbiased_and_independent():
    ones = np.ones((1000, 244))
    mask = dropped(Rig(), ones, (0.2, 0))
    assert mask.mean() == pytest.approx(1, abs=0.005)
    assert np.abs(mask.mean(0) - 1).max() < 0.08
    others = [dropped(Rig(), ones, (0.2, 0), key=9999), dropped(Rig(), ones, (0.2, 0), site=2)]
    others += [np.roll(mask, 1, 0), *(np.roll(mask, lanes, 1) for lanes in (1, 4, 8, 16))]
    for other in others:
        assert abs(np.corrcoef(mask.ravel(), other.ravel())[0, 1]) < 0.01


def test_word_dropout_takes_whole_rows():
    kept = dropped(Rig(), np.ones((4000, 7)), (0, 0.25)) != 0
    assert np.array_equal(kept.all(1), kept.any(1))
    assert kept.mean() == pytest.approx(0.75, abs=0.03)


def test_the_rig_notices_a_stray_write_and_a_stray_read():
    rig = Rig()
    table, out = rig.array(normal(3, 7)), rig.out(2, 7)
    rig.program.gather(table, rig.array([0, 3]), 1, out)
    rig.run()
    assert np.isnan(live(out)).any(1).tolist() == [False, True]
    rig = Rig()
    rig.program.gather(None, rig.array([0, 0, 0]), 1, out := rig.tensor(np.ones((2, 7)), True, spare_rows=False))
    out.count[0] = 3
    with pytest.raises(AssertionError, match="stray write"):
        rig.run()
