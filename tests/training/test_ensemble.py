from dataclasses import replace

import numpy as np
import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, Translator, export, storage, train, train_lm
from seq2seq.model.ensemble import by_member
from tests.training.support import TINY, checkpoint, state, stop

LAYER = "decoder.0.forward.weight"
SOURCES, TARGETS = map(list, zip(*pairs(5, seed=8), strict=True))


@pytest.fixture(scope="module")
def three(fit, tmp_path_factory):
    return fit(tmp_path_factory.mktemp("runs") / "three", ensemble=3, max_steps=12)


def members(folder):
    saved = storage.read_model(folder)
    lone = replace(saved.description, architecture=replace(saved.description.architecture, ensemble=1))
    return [storage.SavedModel(lone, each) for each in by_member(saved.description.architecture, saved.weights)]


def test_it_translates_as_its_members_do_together(three, tmp_path):
    whole, parts = Translator(export(three, tmp_path / "three.zip")), members(three)
    assert len(parts) == 3
    assert whole.nbest(SOURCES, 2) == Translator(parts).nbest(SOURCES, 2)
    assert whole.score(SOURCES, TARGETS) != Translator(parts[0]).score(SOURCES, TARGETS)


def test_a_member_learns_as_it_would_alone(fit, tmp_path):
    settings = {"max_steps": 5, "clip_norm": 1e6, "precision": "float32"}
    lone, (first, second) = fit(tmp_path / "lone", **settings), members(fit(tmp_path / "two", ensemble=2, **settings))
    for name, values in storage.read_model(lone).weights.items():
        np.testing.assert_allclose(first.weights[name], values, atol=1e-5)
    assert abs(second.weights[LAYER] - first.weights[LAYER]).mean() > 0.01


def test_it_resumes_exactly(fit, three, tmp_path):
    stop(fit, tmp_path, 5, ensemble=3, max_steps=12)
    assert state(fit(tmp_path, resume=True)) == state(three)
    with pytest.raises(Seq2SeqError, match="--ensemble was 3"):
        fit(tmp_path, resume=True, ensemble=2, max_steps=20)


def test_members_from_one_parent_begin_alike_and_part(fit, finished, tmp_path):
    first, second = members(fit(tmp_path / "two", init_from=finished, source_lang="de", ensemble=2, max_steps=2))
    parent = storage.read_model(finished).weights[LAYER]
    assert abs(second.weights[LAYER] - parent).max() < 0.02
    assert not np.array_equal(first.weights[LAYER], second.weights[LAYER])


def test_fine_tuning_keeps_every_member(fit, three, tmp_path):
    tuned = members(fit(tmp_path, init_from=three, max_steps=1, learning_rate=1e-9))
    for before, after in zip(members(three), tuned, strict=True):
        np.testing.assert_allclose(after.weights[LAYER], before.weights[LAYER], atol=1e-6)


def test_the_best_preset_makes_one_of_a_word_list(tmp_path):
    words = [(f"{a}{b}", f"{b} {a}") for a in "abcdef" for b in "ghijk"]
    recipe = checkpoint(train(model=tmp_path, pairs=words, preset="best", max_steps=1, **TINY)).recipe
    assert (recipe.ensemble, recipe.word_dropout) == (5, 0)


def test_a_language_model_is_never_one(files, tmp_path):
    with pytest.raises(Seq2SeqError, match="--ensemble is a setting of translation models"):
        train_lm(model=tmp_path, text=files["source"], ensemble=2)
