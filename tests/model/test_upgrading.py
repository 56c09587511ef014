"""Folders that a release saved, trained on our generated pairs. They must open in every later one: never redo them."""

import json
import shutil
from pathlib import Path

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Translator, storage, train
from seq2seq.architecture import Architecture
from seq2seq.settings import declared
from seq2seq.text.settings import Settings
from seq2seq.training.recipe import Recipe
from seq2seq.training.schedule import Progress
from seq2seq.training.workspace import CHECKPOINT

RELEASED = Path(__file__).parents[1] / "released"


@pytest.mark.parametrize(("name", "score"), [("format-1", -26.3626), ("format-2", -48.5252), ("format-3", -48.4861)])
def test_a_model_scores_as_it_did(name, score):
    source = "In twenty eighteen, our factory made five hundred and eighty-four black books."
    target = "Notre usine a fabriqué cinq cent quatre-vingt-quatre livres noirs en deux mille dix-huit."
    assert Translator(RELEASED / name, precision="float32").score([source], [target]) == pytest.approx(
        [score], abs=1e-3
    )


@pytest.mark.parametrize(("name", "loss"), [("format-1", 2), ("format-2", 2.5), ("format-3", 2.5)])
def test_a_checkpoint_resumes(name, loss, tmp_path):
    folder = shutil.copytree(RELEASED / name, tmp_path / "run")
    train(model=folder, pairs=pairs(300, seed=1), resume=True, max_steps=302, threads=1)
    (record,) = map(json.loads, (folder / "metrics.jsonl").read_text().splitlines())
    assert record["step"] == 302
    assert record["loss"] < loss  # an untrained model's is about 6


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-3"])
def test_an_upgrade_gives_every_field_so_that_no_new_default_reaches_an_old_file(name):
    stored = storage.read_config(RELEASED / name) | storage.read_arrays(RELEASED / name / CHECKPOINT)[1]
    sections = {"architecture": Architecture, "text": Settings, "recipe": Recipe, "progress": Progress}
    for section, kind in sections.items():
        assert stored[section].keys() == declared(kind).keys()
