import logging
import shutil

import numpy as np
import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, storage, train
from seq2seq.training.workspace import CHECKPOINT
from tests.training.support import checkpoint, state, stop

STILL = {"max_steps": 1, "learning_rate": 1e-9}  # so that a model's weights are those that it began with
FEW = {"pairs": pairs(40, seed=2), "valid_pairs": pairs(1, seed=4), "threads": 1, "beam": 1, "optimiser": "adamw"}
LAYER = "decoder.0.forward.weight"


def pieces(model):
    return model.description.codec.source.pieces(range(len(model.description.codec.source)))


def row(model, piece):
    return model.weights["embedding.weight"][pieces(model).index(piece)]


def test_the_default_start_is_the_bundled_models_layers(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    ours = storage.read_model(train(model=tmp_path, source_lang="en", target_lang="fr", **FEW, **STILL))
    parent = storage.read_model(storage.BUNDLED)
    assert ours.description.provenance.parent == "bundled"
    assert len(ours.description.codec.source) < len(parent.description.codec.source)
    np.testing.assert_allclose(ours.weights[LAYER], parent.weights[LAYER], atol=1e-6)
    for piece in "e", "<0xE2>", "</s>":
        np.testing.assert_allclose(row(ours, piece), row(parent, piece), atol=1e-6)
    new = [piece for piece in pieces(ours) if piece.startswith("▁") and piece not in pieces(parent)]
    assert new
    for piece, spelling in zip(new, parent.description.codec.source.encode([each[1:] for each in new]), strict=True):
        mean = parent.weights["embedding.weight"][spelling].mean(0, dtype=np.float32)
        np.testing.assert_allclose(row(ours, piece), mean, atol=1e-6)
    assert caplog.text.count("--from-scratch") == caplog.text.count("may have seen the validation text") == 1
    with pytest.raises(Seq2SeqError, match="--from-scratch was False"):
        train(model=tmp_path, resume=True, from_scratch=True, **FEW)


@pytest.mark.parametrize("change", [{"from_scratch": True}, {"unit": "character"}, {"heads": 2}, {"hidden": 16}])
def test_other_runs_start_at_random(tmp_path, change):
    assert storage.read_description(train(model=tmp_path, **FEW, **STILL, **change)).provenance.parent is None


@pytest.mark.parametrize("shape", [{}, {"joint_vocab": False, "tied": False, "attention": False}])
def test_a_parent_of_other_languages_gives_its_layers_to_a_new_vocabulary(fit, tmp_path, shape):
    parent = storage.read_model(fit(tmp_path / "parent", max_steps=2, **shape))
    lines = [f"{en}\t{fr.replace('e', 'ж')}\n" for fr, en in [("en", "fr"), *pairs(60, seed=9)]]
    (corpus := tmp_path / "headed the other way.tsv").write_text("fr\ten\n" + "".join(lines[1:]), encoding="utf-8")
    folder = train(model=tmp_path / "child", corpus=corpus, init_from=tmp_path / "parent", threads=1, **STILL)
    child = storage.read_model(folder)
    assert (child.description.languages, child.description.provenance.parent) == (("fr", "en"), "parent")
    assert child.description.codec.target.has_piece("ж")
    np.testing.assert_allclose(child.weights[LAYER], parent.weights[LAYER], atol=1e-6)
    with pytest.raises(Seq2SeqError, match="keeps its shape"):
        train(model=tmp_path / "wider", corpus=corpus, init_from=tmp_path / "parent", hidden=32)


def test_a_transfer_resumes_without_its_parent(fit, finished, tmp_path):
    settings = {"source_lang": "de", "max_steps": 6}
    whole = fit(tmp_path / "whole", init_from=finished, **settings)
    stop(fit, tmp_path / "broken", 3, init_from=finished, **settings)
    shutil.rmtree(finished)
    assert state(fit(tmp_path / "broken", resume=True, **settings)) == state(whole)


def test_a_run_that_began_from_an_earlier_releases_bundled_model_resumes(fit, finished):
    arrays, facts = storage.read_arrays(finished / CHECKPOINT)
    del facts["format_version"]
    storage.write_arrays(finished / CHECKPOINT, arrays, facts | {"parent": "cdff1658"})
    assert checkpoint(fit(finished, resume=True, init_from="bundled", max_steps=41)).progress.step == 41


def test_the_folder_records_the_run_without_its_paths(forty_steps):
    facts = storage.read_description(forty_steps).provenance
    assert facts.command.startswith("seq2seq train --source a.en --target a.fr --hidden 16 ")
    assert (facts.data, facts.pairs + facts.validation_pairs) == (("a.en", "a.fr"), 100)
    assert facts.scores.keys() > facts.copy_scores.keys() == {"bleu", "chrf", "accuracy", "error_rate"}
    assert "numbers, dates" not in (forty_steps / storage.CONFIG).read_text(encoding="utf-8")


def test_fine_tuning_names_the_languages_that_the_model_left_unnamed(fit, tmp_path):
    parent = fit(tmp_path / "parent", source=None, target=None, pairs=FEW["pairs"], max_steps=1)
    child = storage.read_description(fit(tmp_path / "child", init_from=parent, max_steps=1))
    assert child.languages == ("en", "fr")
    assert child.codec.source.model == storage.read_description(parent).codec.source.model
