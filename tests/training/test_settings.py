import re
from dataclasses import fields
from pathlib import Path

import pytest

from seq2seq import Seq2SeqError, storage
from seq2seq.training.presets import chosen_options
from seq2seq.training.recipe import Recipe
from tests.training.support import checkpoint


def test_options_win_over_the_file_and_the_file_over_the_preset(cli, arguments, tmp_path):
    config = tmp_path / "run.toml"
    config.write_text('preset = "Sutskever"\nhidden = 64\nlearning-rate = 0.5\nmax_steps = 9\nreverse_source = false')
    cli(*arguments(tmp_path / "run", config=config, max_steps=2))
    recipe = checkpoint(tmp_path / "run").recipe
    assert (recipe.hidden, recipe.max_steps, recipe.batch_tokens, recipe.batch_sentences) == ((16,), 2, 128, None)
    assert (recipe.learning_rate, recipe.reverse_source) == (0.5, False)
    assert (recipe.optimiser, recipe.attention) == ("sgd", False)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it(tmp_path, encoding):
    (tmp_path / "c.toml").write_bytes("# réglages\r\nHidden = [32, 16]\r\n\r\nmax-steps = 3\r\n".encode(encoding))
    assert chosen_options(None, tmp_path / "c.toml", {}) == {"hidden": (32, 16), "max_steps": 3}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("epoch = 3", "Did you mean epochs"),
        ("epochs = ", "not valid TOML"),
        ("epochs = " + "[" * 5000, "not valid TOML"),
        ("epochs = " + "9" * 5000, "not valid TOML"),
        ("epochs = 'three'", "--epochs cannot be 'three'"),
        ("epochs = nan", "above 0"),
        ("dropout = 1", "below 1"),
        ("beam = 5000", "at most 1000"),
        ("length_penalty = 9", "at most 4"),
        ("preset = 'bset'", "must be one of"),
        ("[training]\nepochs = 3", "no sections"),
        ("max-steps = 3\nmax_steps = 4", "twice"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_named_for_its_fault(tmp_path, text, message):
    (tmp_path / "c.toml").write_text(text)
    with pytest.raises(Seq2SeqError, match=message):
        chosen_options(None, tmp_path / "c.toml", {})


def test_the_manual_has_every_setting():
    manual = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8").replace("-", "_")
    assert [field.name for field in fields(Recipe) if not re.search(f"`(__)?{field.name}\\b", manual)] == []


def test_a_setting_of_the_structure_reaches_the_stored_model(cli, arguments, tmp_path):
    cli(*arguments(tmp_path, max_steps=1, heads=2))
    assert storage.read_description(tmp_path).architecture.heads == 2
