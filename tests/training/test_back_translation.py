import json
import signal

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, Translator, storage
from seq2seq.errors import Interrupted
from seq2seq.training import back_translation
from seq2seq.training.workspace import REVERSE
from tests.training.support import checkpoint, state

VALIDATION, TEXT = pairs(5, seed=20), [target for _, target in pairs(30, seed=21)]


@pytest.fixture(autouse=True)
def small_files(monkeypatch):
    monkeypatch.setattr(back_translation, "LINES_IN_A_FILE", 12)


@pytest.fixture
def settings(tmp_path):
    (text := tmp_path / "mono.fr").write_text("\n".join([*TEXT, "", VALIDATION[0][1].upper()]), encoding="utf-8")
    return {"target_text": text, "valid_pairs": VALIDATION, "max_steps": 30, "warmup_steps": 2, "learning_rate": 0.03}


def test_the_text_becomes_pairs_but_for_validation_targets(fit, settings, tmp_path):
    folder = fit(tmp_path / "run", **settings)
    synthetic = [tuple(pair) for path in (folder / REVERSE).glob("pairs-*/*") for pair in json.loads(path.read_bytes())]
    backward = Translator(folder / REVERSE)
    assert (backward.source_lang, backward.target_lang) == ("fr", "en")
    assert sorted(synthetic) == sorted(zip(backward.translate(TEXT), TEXT, strict=True))
    facts = storage.read_description(folder).provenance
    assert (facts.pairs, facts.synthetic_pairs, facts.validation_pairs) == (100, 30, 5)
    plain = fit(tmp_path / "plain", **settings | {"target_text": None})
    assert checkpoint(folder).progress.batches > checkpoint(plain).progress.batches
    with pytest.raises(Seq2SeqError, match="not the data"):
        fit(folder, resume=True, **settings | {"target_text": None})
    assert not (fit(folder, overwrite=True, max_steps=1) / REVERSE).exists()


def test_a_run_that_is_stopped_in_every_stage_ends_as_an_unbroken_one(fit, settings, tmp_path, monkeypatch):
    whole, broken, translate = fit(tmp_path / "whole", **settings), tmp_path / "broken", Translator.translate

    def at_step_9(status):
        if status.step == 9:
            signal.raise_signal(signal.SIGINT)

    def at_the_second_file(self, lines, *more, **named):
        if lines[0] == TEXT[12]:
            raise KeyboardInterrupt
        return translate(self, lines, *more, **named)

    with pytest.raises(Interrupted):
        fit(broken, on_step=at_step_9, **settings)
    with pytest.raises(Seq2SeqError, match="already holds a run"):
        fit(broken, **settings)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Translator, "translate", at_the_second_file)
        fit(broken, resume=True, on_step=at_step_9, **settings)
    with pytest.raises(Interrupted):
        fit(broken, resume=True, on_step=at_step_9, **settings)
    assert checkpoint(broken).progress.step == 9
    assert state(fit(broken, resume=True, **settings)) == state(whole)


def test_text_with_nothing_in_it_is_refused_before_any_training(fit, settings, tmp_path):
    settings["target_text"].write_text(f"\n{VALIDATION[1][1]}\n", encoding="utf-8")
    with pytest.raises(Seq2SeqError, match="nothing to back-translate"):
        fit(tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()
