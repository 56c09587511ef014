import re
import signal
import sys

import pytest

from benchmarks.kill_and_resume import kill_and_resume, outcome
from examples.numbers_and_dates import pairs
from seq2seq import Seq2SeqError, Translator, storage
from seq2seq.training.workspace import Workspace
from tests.support import COMMAND
from tests.training.support import checkpoint, contents, records, running, state, stop

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")


def test_17_steps_and_then_23_more_equal_40_in_another_process(cli, arguments, forty_steps, tmp_path):
    folder = tmp_path / "my run, 2"
    cli(*arguments(folder, max_steps=17))
    done = cli(*arguments(folder, "--resume", max_steps=40))
    assert b"--max-steps was 17, and is now 40" in done.stderr
    assert state(folder) == state(forty_steps)


@pytest.mark.parametrize(
    "settings",
    [{"warmup_steps": 5, "valid_every": 15, "word_dropout": 0.1}, {"preset": "sutskever", "batch_tokens": None}],
)
def test_a_stopped_run_ends_as_an_unbroken_one(fit, tmp_path, settings):
    stop(fit, tmp_path / "broken", 17, max_steps=40, **settings)
    fit(tmp_path / "broken", max_steps=40, resume=True, **settings)
    assert outcome(tmp_path / "broken") == outcome(fit(tmp_path / "whole", max_steps=40, **settings))


@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_and_says_how_to_resume(arguments, fit, tmp_path, number):
    with running([*COMMAND, *arguments(tmp_path, max_steps=10**6)], tmp_path) as process:
        with pytest.raises(Seq2SeqError, match="another run is training"):
            fit(tmp_path, overwrite=True)
        process.send_signal(number)
        message = process.communicate()[1].decode().splitlines()[-1]
    assert process.returncode == 128 + number
    assert "--resume" in message
    assert checkpoint(tmp_path).progress.step == int(re.search(r"\d+", message)[0]) >= 50


@posix
def test_sigkill_at_random_moments(files, tmp_path):
    assert kill_and_resume(*files.values(), tmp_path, kills=4, steps=40, seed=2)["kills"] == 4


def test_what_a_killed_run_leaves_is_cleared_away(fit, forty_steps, tmp_path):
    stop(fit, tmp_path, 17, max_steps=40)
    for name in ".checkpoint.safetensors.seq2seq-draft-x1", ".seq2seq-tokens":
        (tmp_path / name).mkdir()
        (tmp_path / name / "source.ids").write_bytes(b"half")
    (tmp_path / ".seq2seq-lock").touch()
    (tmp_path / storage.METRICS).write_text('{"step": 30}\n{"step": 3')
    assert outcome(fit(tmp_path, resume=True)) == outcome(forty_steps)


def test_resuming_a_finished_run_says_so_and_changes_nothing(fit, finished, forty_steps, caplog):
    fit(finished, resume=True, max_steps=40, preset="default", attention=True)
    assert "finished at step 40" in caplog.text
    assert contents(finished) == contents(forty_steps)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"hidden": 32}, "--hidden was 16 when"),
        ({"seed": 2}, "--seed was 1"),
        ({"batch_tokens": 64}, "--batch-tokens was 128"),
        ({"preset": "sutskever"}, "--preset was default"),
        ({"pairs": [("one", "un")]}, "not the data"),
        ({"learning_rate": 0.1}, "--learning-rate would have no effect"),
        ({"max_steps": 30}, "finished at step 40"),
        ({"source_lang": "de"}, "translates en to fr, not de to fr"),
        ({"overwrite": True}, "choose one"),
    ],
)
def test_changes_that_cannot_apply_are_refused(fit, finished, forty_steps, change, message):
    with pytest.raises(Seq2SeqError, match=message):
        fit(finished, resume=True, **change)
    assert contents(finished) == contents(forty_steps)


def test_a_new_rate_and_another_kind_of_limit_apply(fit, finished, caplog):
    fit(finished, resume=True, epochs=2, learning_rate=1e-5)
    assert "--learning-rate was 0.005, and is now 1e-05" in caplog.text
    assert "--max-steps was 40, and is now not set" in caplog.text
    assert records(finished)[-1]["epoch"] == 2
    assert records(finished)[-1]["learning_rate"] < 1e-5


def test_a_limit_lowered_below_the_checkpoint_still_leaves_a_model(fit, tmp_path):
    fit(stop(fit, tmp_path, 7, max_steps=40), resume=True, max_steps=5)
    assert records(tmp_path)[-1]["step"] == 7
    assert len(Translator(tmp_path).translate(["Nine."])) == 1


def test_a_deleted_model_comes_back_from_the_checkpoint(fit, finished, forty_steps):
    (finished / storage.WEIGHTS).unlink()
    assert state(fit(finished, resume=True)) == state(forty_steps)


def test_a_model_without_its_checkpoint_is_not_trained_over(fit, finished):
    (finished / "checkpoint.safetensors").unlink()
    with pytest.raises(Seq2SeqError, match="use --init-from"):
        fit(finished, resume=True)


def test_fine_tuning_starts_from_the_model_and_reports_its_coverage(cli, arguments, fit, forty_steps, tmp_path):
    corpus = tmp_path / "new.tsv"
    corpus.write_text("".join(f"{en}\t{fr} Ω\n" for en, fr in pairs(60, seed=9)), encoding="utf-8")
    data = {"source": None, "target": None, "corpus": corpus}
    done = cli(*arguments(tmp_path / "tuned", init_from=forty_steps, max_steps=1, **data))
    assert re.search("characters known.*unknown: .*Ω", done.stderr.decode())
    before, after = storage.read_model(forty_steps), storage.read_model(tmp_path / "tuned")
    assert after.description.codec.source.model == before.description.codec.source.model
    assert 0 < max(abs(after.weights[name] - each).max(initial=0) for name, each in before.weights.items()) < 1e-3


def test_fine_tuning_resumes_but_not_from_another_model(fit, forty_steps, tmp_path):
    settings = {"init_from": forty_steps, "max_steps": 6}
    whole, broken = fit(tmp_path / "whole", **settings), stop(fit, tmp_path / "broken", 3, **settings)
    with pytest.raises(Seq2SeqError, match="did not begin from"):
        fit(broken, resume=True, init_from=whole)
    with pytest.raises(Seq2SeqError, match="--hidden was 16"):
        fit(broken, resume=True, hidden=256)
    assert state(fit(broken, resume=True, **settings)) == state(whole)


@pytest.mark.parametrize("change", [{"hidden": 32}, {"vocab_size": 300}, {"preset": "sutskever"}])
def test_fine_tuning_keeps_the_shape(fit, forty_steps, tmp_path, change):
    with pytest.raises(Seq2SeqError, match="the model keeps its shape"):
        fit(tmp_path / "tuned", init_from=forty_steps, **change)
    assert not (tmp_path / "tuned").exists()


def test_a_preset_fine_tunes_its_own_model(fit, tmp_path):
    settings = {"preset": "sutskever", "max_steps": 2}
    fit(tmp_path / "tuned", init_from=fit(tmp_path / "first", **settings), **settings)
    assert checkpoint(tmp_path / "tuned").recipe.optimiser == "sgd"


def test_a_checkpoint_resumes_though_its_epoch_now_has_another_number_of_batches(fit, finished):
    workspace = Workspace(finished)
    saved = workspace.load()
    at = saved.progress
    batches, place = at.batches, at.epoch
    at.batch, at.batches = 2 * at.batch, 2 * batches
    workspace.save(saved)
    after = checkpoint(fit(finished, resume=True, max_steps=41)).progress
    assert (after.batches, after.epoch) == (batches, pytest.approx(place + 1 / batches))
