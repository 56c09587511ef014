from itertools import product

import numpy as np
import pytest

from seq2seq.corpora.ragged import Ragged
from seq2seq.decoding.scorers import PairScorer
from seq2seq.kernels.cells import CELLS
from seq2seq.model.layers.recurrent import Recurrent
from seq2seq.model.parameters import Parameters
from seq2seq.model.tape import Tape
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Recipe
from tests import reference
from tests.kernels.rig import ON_GPU, Rig, assert_close, dropped, live, normal, request_model_kernels, split
from tests.models import DEVICE, architecture, loaded, random_weights

SOURCES, TARGETS = [[20, 21, 22, 20, 5], [], [29, 3]], [[23, 24], [25, 25, 22, 4], [7, 20, 8]]
SMOOTHING = 0.1
LAYERS = [((12,), (12,)), ((9, 14), (7,)), ((10,), (6, 15)), ((5, 12, 8), (12, 9)), ((12, 12), (12, 12))]


def shapes():
    """Every setting of the four switches that change a model's wiring, while the others take turns."""
    cells = list(CELLS)
    for at, (attention, residual, bidirectional, tied) in enumerate(product([True, False], repeat=4)):
        switches = {"attention": attention, "residual": residual, "bidirectional": bidirectional, "tied": tied}
        (encoder, decoder), joint = LAYERS[at % 5], at % 3 > 0
        vocabulary = {"joint": joint, "source_vocab_size": 30 if joint and at % 2 else 41, "reverse_source": at % 7 < 4}
        yield architecture(cell=cells[(at + at // 4) % 4], encoder=encoder, decoder=decoder, **switches, **vocabulary)
    for at, cell in enumerate(cells):
        plain = {"cell": cell, "attention": False, "bidirectional": False, "residual": at % 2 == 1, "tied": at > 1}
        yield architecture(encoder=(12, 9), decoder=(12, 9), **plain)  # states are handed over as they are
        yield architecture(encoder=(), decoder=(12, 9), **plain)  # a language model


def describe(shape):
    switches = [name for name, value in vars(shape).items() if value is True]
    return "-".join([shape.cell, str(len(shape.encoder)), str(len(shape.decoder)), *switches])


every_shape = pytest.mark.parametrize("shape", list(shapes()), ids=describe)


@pytest.fixture(scope="module", autouse=True)
def compiled_together():
    request_model_kernels()


def learner_of(shape, weights, precision="float32", grain=1e-9, device=DEVICE, **changes):
    settings = {"dropout": 0.25, "word_dropout": 0.1, "label_smoothing": SMOOTHING, "batch_tokens": 256}
    learner = Learner(shape, Recipe(precision=precision, grain=grain, **settings | changes), device, 8)
    learner.parameters.load(device, weights)
    learner.pack()
    return learner


def gradient(learner, sources=SOURCES, targets=TARGETS, step=1, parts=(None,)):
    """The summed loss, and each parameter's gradient."""
    learner.parameters.gradients[:] = 0
    loss = sum(learner.accumulate(Ragged.of(sources), Ragged.of(targets), step, part) for part in parts)
    return loss, {name: each.gradient.copy() for name, each in learner.parameters.named.items()}


def flat(gradients):
    return np.concatenate([each.ravel() for each in gradients.values()])


def labels_of(shape, targets=TARGETS):
    return [[*ids, reference.END] if shape.encoder else ids for ids in targets]


@pytest.fixture
def dropouts(monkeypatch):
    """The dropouts that get recorded: the forward ones, and then the same in reverse."""
    calls, record = [], (kind := type(DEVICE.program())).dropout

    def spy(program, x, key, site, rates, *more):
        calls.append((x.count, x.width, key, site, rates))
        record(program, x, key, site, rates, *more)

    monkeypatch.setattr(kind, "dropout", spy)
    return calls


@every_shape
def test_loss_and_gradients_equal_the_textbooks(shape, dropouts):
    weights, labels = random_weights(shape), labels_of(shape)
    loss, gradients = gradient(learner_of(shape, weights))
    forward = dropouts[: len(dropouts) // 2]
    assert len({site for *_, site, _ in forward}) == len(forward), "two places share their random numbers"
    lengths = {sum(each): each for each in ([len(ids) + 1 for ids in SOURCES], list(map(len, labels)))}
    masks = [
        split(dropped(Rig(), np.ones((count[0], width)), rates, key[0], site), lengths[count[0]])
        for count, width, key, site, rates in forward
    ]

    def losses(smoothing, weights):
        for source, wanted, mine in zip(SOURCES, labels, map(iter, zip(*masks, strict=True)), strict=True):
            network = reference.Network(shape, weights, drop=lambda x, mine=mine: x * next(mine))
            yield from reference.smoothed_loss(network.logits(source, wanted), wanted, smoothing)

    assert loss == pytest.approx(sum(losses(0, weights)), rel=1e-5)
    reference.assert_gradients(lambda **at: np.mean(list(losses(SMOOTHING, at))), weights, gradients, 1e-4, 1e-6)
    assert all(each.any() for each in gradients.values() if each.size), "a parameter has no effect"


@every_shape
def test_gradients_equal_finite_differences(shape):
    weights, tokens = random_weights(shape), sum(map(len, labels_of(shape)))
    learner = learner_of(shape, weights, label_smoothing=0.0)
    for name, claimed in gradient(learner)[1].items():
        slope, ends = np.linalg.norm(claimed), []
        for distance in 0.005, -0.005, 0:
            DEVICE.write(learner.parameters.named[name].value, weights[name] + distance * claimed / (slope or 1))
            learner.pack()
            ends.append(learner.accumulate(Ragged.of(SOURCES), Ragged.of(TARGETS), 1) / tokens)
        assert (ends[0] - ends[1]) / 0.01 == pytest.approx(slope, rel=0.01, abs=2e-4), name


def test_r_drop_changes_nothing_where_the_two_runs_agree():
    shape = architecture()
    weights, still = random_weights(shape), {"dropout": 0.0, "word_dropout": 0.0}
    (loss, once), (same, twice) = (gradient(learner_of(shape, weights, r_drop=each, **still)) for each in (0, 2))
    assert same == pytest.approx(loss, rel=1e-6)
    assert_close(flat(twice), flat(once))


def test_r_drop_runs_a_batch_twice_with_different_dropout():
    shape = architecture()
    weights = random_weights(shape)
    loss, doubled = gradient(learner_of(shape, weights), SOURCES * 2, TARGETS * 2)
    (half, faint), (_, strong) = (gradient(learner_of(shape, weights, r_drop=each)) for each in (1e-9, 1))
    assert half == pytest.approx(loss / 2, rel=1e-6)
    assert_close(flat(faint), flat(doubled))
    assert np.linalg.norm(flat(strong) - flat(faint)) > 0.1 * np.linalg.norm(flat(faint))


def test_the_gradient_in_int8_is_the_same_to_within_rounding():
    shape = architecture(width=64, encoder=(64, 64), decoder=(64, 64))
    weights = random_weights(shape)
    exact, rounded = (flat(gradient(learner_of(shape, weights, each))[1]) for each in ("float32", "auto"))
    assert 0 < np.linalg.norm(rounded - exact) < 0.15 * np.linalg.norm(exact)


@every_shape
def test_scores_and_alignments_equal_the_textbooks_whatever_the_batch(shape):
    weights = random_weights(shape)
    scorer = PairScorer(DEVICE, [loaded(shape, weights)], 64, alignments=True)
    together = scorer(Ragged.of([[9] * 63, *SOURCES]), Ragged.of([[9] * 63, *TARGETS]))[1:]
    for source, target, labels, found in zip(SOURCES, TARGETS, labels_of(shape), together, strict=True):
        np.testing.assert_equal(scorer(Ragged.of([source]), Ragged.of([target]))[0], found)
        network = reference.Network(shape, weights)
        assert_close(found.token_scores, -reference.smoothed_loss(network.logits(source, labels), labels, 0))
        if shape.attention:
            words, end = network.alignment[:, :-1], network.alignment[:, -1:]
            assert_close(found.attention, np.hstack([words[:, ::-1] if shape.reverse_source else words, end]))


def random_batch(pairs, seed=0):
    random = np.random.default_rng(seed)
    return [[random.integers(3, 30, random.integers(1, 8)).tolist() for _ in range(pairs)] for _ in range(2)]


@pytest.mark.parametrize("changes", [{}, {"attention": False}, {"attention": False, "encoder": ()}])
@pytest.mark.parametrize("grain", [1e-9, 1 / 16])
def test_passes_and_parts_of_a_batch_add_up_to_the_whole(changes, grain):
    shape, batch = architecture(**changes), random_batch(20)
    whole, in_passes = (learner_of(shape, random_weights(shape), grain=grain, pass_tokens=n) for n in (256, 11))
    loss, wanted = gradient(whole, *batch)
    parts = range(3), range(3, 3), range(3, 20)
    for same_loss, found in gradient(in_passes, *batch), gradient(whole, *batch, parts=parts):
        assert same_loss == pytest.approx(loss, rel=1e-6)
        assert_close(flat(found), flat(wanted))


def test_a_gradient_depends_on_its_batch_and_step_alone():
    shape, batch = architecture(), random_batch(30)
    weights = random_weights(shape)
    # The order of cuBLAS's sums depends on the room.
    fresh = learner_of(
        shape, weights, "auto", **{"batch_tokens": 1000} if ON_GPU else {"device": type(DEVICE)(threads=1)}
    )
    used = learner_of(shape, {name: np.nan * each for name, each in weights.items()}, "auto", batch_tokens=1000)
    gradient(used, *random_batch(150, seed=1))  # leaves NaNs in every row that the smaller batch does not use
    used.parameters.load(DEVICE, weights)
    used.pack()
    np.testing.assert_equal(gradient(used, *batch), gradient(fresh, *batch))
    assert gradient(used, *batch, step=2)[0] != gradient(used, *batch)[0]


def test_the_format_that_training_uses_is_close_to_float32():
    shape, batch = architecture(width=37, encoder=(37, 37), decoder=(37, 37)), random_batch(30)
    exact, narrow = (
        flat(gradient(learner_of(shape, random_weights(shape), f), *batch)[1]) for f in ("float32", "auto")
    )
    assert np.linalg.norm(narrow - exact) < 0.03 * np.linalg.norm(exact)


def test_a_nan_in_any_weight_stops_the_update():
    shape = architecture()
    weights = random_weights(shape)
    learner = learner_of(shape, weights, "auto", 1 / 256)
    for name in (name for name, each in weights.items() if each.size):
        broken = weights[name].copy()
        broken.flat[-1] = np.nan
        learner.parameters.load(DEVICE, weights | {name: broken})
        learner.pack()
        gradient(learner)
        assert not learner.update(0.1, 1), name


def test_a_simple_rnn_of_16_units_on_30_inputs_has_736_weights():
    parameters = Parameters()
    Recurrent(parameters, "layer", "rnn", 30, 16, 1)
    assert parameters.count - parameters.named["layer.input.bias"].size == 736


@pytest.mark.parametrize("cell", ["lstm", "gru", "rnn"])
def test_cells_equal_pytorchs(cell):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    theirs, lengths = getattr(torch.nn, cell.upper())(30, 16, bidirectional=True), [5, 1, 9]
    x, dy = torch.tensor(normal(15, 30), requires_grad=True), normal(15, 32)
    wanted = torch.cat([theirs(each)[0] for each in x.split(lengths)])
    wanted.backward(torch.tensor(dy))

    def translated(value):
        """PyTorch has two biases. Only in a GRU's candidate is the second more than an addition to the first."""
        both = {
            kind: np.stack([value(getattr(theirs, f"{kind}_l0{way}")).numpy() for way in ("", "_reverse")])
            for kind in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        }
        named = {"layer.input.weight": np.vstack(both["weight_ih"]), "layer.input.bias": both["bias_ih"].ravel()}
        for at, way in enumerate(["forward", "backward"]):
            named[f"layer.{way}.weight"] = both["weight_hh"][at]
            named[f"layer.{way}.own"] = both["bias_hh"][at, 32:] if cell == "gru" else np.empty(0)
        return named, both["bias_hh"] * (np.arange(both["bias_hh"].shape[1]) < (32 if cell == "gru" else 64))

    weights, second_bias = translated(torch.detach)
    weights["layer.input.bias"] += second_bias.ravel()
    parameters, rig = Parameters(), Rig()
    layer = Recurrent(parameters, "layer", cell, 30, 32, 2)
    parameters.allocate(DEVICE, training=True)
    parameters.load(DEVICE, weights)
    parameters.packing(DEVICE, "float32").run()
    tape, inputs = Tape(rig.program, training=True), rig.tensor(x.detach().numpy())
    y, _ = layer(tape, layer.input(tape, inputs), rig.text(lengths), None)
    y.gradient = rig.tensor(dy)
    tape.backward()
    rig.run()
    assert_close(live(y), wanted.detach().numpy())
    assert_close(live(inputs.gradient), x.grad.numpy())
    for name, each in translated(lambda weight: weight.grad)[0].items():
        assert_close(parameters.named[name].gradient, each)
