import shutil

import numpy as np
import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, Translator, storage
from seq2seq.corpora.dataset import Dataset
from seq2seq.decoding.search import BeamSearch, SearchSettings
from seq2seq.kernels.tensors import Previewed
from seq2seq.model import preview
from seq2seq.text.tokenizer import END, STAND_INS, START, UNKNOWN
from seq2seq.training import previewing
from tests import reference
from tests.kernels.rig import DEVICE, normal, on_device

pytestmark = pytest.mark.skipif(not DEVICE.previews, reason="this device scores every piece")


class Blurred:
    """A scorer whose logits depend on the last token alone, and whose preview of them is too low and noisy."""

    scale = 1.0

    def __init__(self, size, width=37):
        self.table, self.weight = normal(size, width), normal(size, width, seed=1) * np.float32(0.7)
        self.bias = normal(size)
        self.logits = self.table.astype(float) @ self.weight.T + self.bias
        self.rough = on_device(self.bias - 1 + 0.2 * normal(size, seed=2))
        self.packed = DEVICE.packed(width, size, "float32")

    def start(self, program, beams):
        program.pack(self.weight, self.rough, self.packed)

    def score(self, program, beams):
        program.gather(self.table, beams.last.data, 1, x := program.like(beams.last, self.table.shape[1]))
        return Previewed(x, self.packed, x, self.weight, self.bias)

    def ignore(self, *arguments):
        pass

    fill = follow = ignore


class Sharp(Blurred):
    def start(self, program, beams):
        program.pack(self.weight, self.bias, self.packed)

    def score(self, program, beams):
        program.product(
            super().score(program, beams).x, self.packed, None, logits := program.like(beams.last, len(self.bias))
        )
        return logits


@pytest.mark.parametrize("size", [30, 1029, 2048])
@pytest.mark.parametrize("kind", [Blurred, Sharp])
def test_the_shortcuts_find_the_same_tokens_and_nearly_their_scores(size, kind):
    sources = [[STAND_INS.stop] * (1 + number % 5) + list(STAND_INS[: number % 3]) for number in range(29)]

    def search(scorer, exact):
        settings = SearchSettings(beam=1, exact=exact)
        return [best for (best,) in BeamSearch(DEVICE, scorer, settings, 29, 20, [UNKNOWN, START])(sources, 2)]

    found = search(scorer := kind(size), exact=False)
    assert [each.ids for each in found] == [each.ids for each in search(Sharp(size), exact=True)]
    for ids, _, token_scores in found:
        wanted = reference.log_softmax(scorer.logits)[[START, *ids], [*ids, END]]
        np.testing.assert_allclose(token_scores, wanted, atol=0.1 if kind is Blurred else 0.031)


def test_a_beam_finds_a_runner_up_that_the_preview_underrates():
    size, leader, runner_up = 128, 100, 101
    logits = np.full((size, size), -30, np.float32)  # by the last token
    logits[START, [leader, runner_up]] = 0, -1.5
    logits[leader], logits[:, END] = 0, -30  # after the leader, nothing is likely
    logits[runner_up, END] = 0
    scorer = Blurred(size, width=size)
    scorer.table, scorer.weight, scorer.bias = np.eye(size, dtype=np.float32), logits.T.copy(), np.zeros(size, "f")
    scorer.rough = np.where(np.arange(size) == runner_up, -4, 0).astype(np.float32)
    search = BeamSearch(DEVICE, scorer, SearchSettings(beam=5, exact=False), 1, 20, [UNKNOWN, START])
    assert search([[leader]], 2)[0][0].ids == [runner_up]


def test_a_preview_is_exact_where_the_outputs_have_its_rank():
    outputs, weight = normal(500, 12) @ normal(12, 32) + normal(32), normal(90, 32)
    mean, down, up = map(preview.fit(outputs, weight).get, preview.NAMES)
    np.testing.assert_allclose(mean + (outputs - mean) @ down.T @ up.T, outputs, atol=1e-2)


def with_preview(folder, sentences):
    shutil.copytree(storage.BUNDLED_FOLDER, folder)
    storage.write_weights(folder, storage.read_model(folder).weights)  # without the one that it came with
    codec = storage.read_description(folder).codec
    sources, targets = zip(*pairs(sentences, seed=1), strict=True)
    dataset = Dataset.build([(codec.source.encode(sources), codec.target.encode(targets))], folder)
    previewing.add_preview(folder, dataset, DEVICE)
    return storage.read_model(folder)


def test_a_previewed_line_does_not_depend_on_its_batch_and_scores_stay_exact(tmp_path):
    saved = with_preview(tmp_path / "model", 400)
    assert saved.preview and saved.weights.keys().isdisjoint(preview.NAMES)
    lines = [source for source, _ in pairs(40, seed=2)]
    quick, plain = Translator(saved), Translator(storage.SavedModel(saved.description, saved.weights))
    translations = quick.translate(lines)
    assert translations == quick.translate(lines[::-1], batch_size=1)[::-1]
    assert np.mean(np.equal(translations, plain.translate(lines))) > 0.6
    assert quick.nbest(lines[:5], 2) == plain.nbest(lines[:5], 2)

    storage.write_weights(tmp_path / "model", {**saved.weights, **saved.preview, preview.UP: np.zeros((3, 3), "f")})
    with pytest.raises(Seq2SeqError, match=r"preview\.up has shape"):
        storage.read_model(tmp_path / "model")


def test_a_preview_that_misses_is_not_stored(tmp_path, monkeypatch):
    monkeypatch.setattr(preview, "RANK", 1 / 128)
    assert not with_preview(tmp_path / "model", 400).preview
