import errno
import os
import stat
import sys
from pathlib import Path

import pytest

from seq2seq import Seq2SeqError, storage
from seq2seq.files import replacing
from tests.training.support import checkpoint, contents, only_error, state

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits and permissions")


def test_a_used_folder_is_refused(cli, arguments, finished, forty_steps):
    assert "already holds a run" in only_error(cli(*arguments(finished), status=1))
    assert contents(finished) == contents(forty_steps)


@pytest.mark.parametrize(
    ("source", "target", "message"), [("a\n" * 200, "b\n" * 199, "199"), ("", "", "empty")], ids=["unequal", "empty"]
)
def test_bad_data_costs_nothing_even_with_overwrite(cli, arguments, finished, forty_steps, source, target, message):
    files = {"source": finished.parent / "s", "target": finished.parent / "t"}
    files["source"].write_text(source)
    files["target"].write_text(target)
    assert message in only_error(cli(*arguments(finished, "--overwrite", **files), status=1))
    assert contents(finished) == contents(forty_steps)


def test_overwrite_replaces_only_our_files(fit, finished):
    (finished / "notes.txt").write_bytes(b"mine")
    fit(finished, overwrite=True, max_steps=1)
    (finished / "source.model").write_bytes(b"mine too")
    with pytest.raises(Seq2SeqError, match=r"source\.model .* not written by seq2seq"):
        fit(finished, overwrite=True, max_steps=1, joint_vocab=False)
    assert {"notes.txt": b"mine", "source.model": b"mine too"}.items() <= contents(finished).items()
    assert checkpoint(finished).progress.step == 1


@pytest.mark.parametrize("name", ["config.json", "model.safetensors", "tokenizer.model", "metrics.jsonl"])
@pytest.mark.parametrize("flag", ["overwrite", "resume"])
def test_another_programs_files_are_never_replaced(fit, tmp_path, name, flag):
    (tmp_path / name).write_text("{}")
    with pytest.raises(Seq2SeqError, match="not written by seq2seq"):
        fit(tmp_path, max_steps=1, **{flag: True})
    assert contents(tmp_path) == {name: b"{}"}


def test_a_folder_with_other_files_or_a_file_is_refused(fit, tmp_path):
    (tmp_path / "notes").touch()
    for model, message in [(".", "is not empty"), ("notes", "is a file"), ("notes/run", "cannot write")]:
        with pytest.raises(Seq2SeqError, match=message):
            fit(tmp_path / model)


@posix
@pytest.mark.parametrize(("limit", "name"), [(1000, ""), (120_000, "checkpoint.safetensors")])
def test_a_full_disk_keeps_the_last_checkpoint(cli, arguments, fit, forty_steps, tmp_path, limit, name):
    import resource

    before = contents(fit(tmp_path, max_steps=17))
    command = arguments(tmp_path, "--resume", max_steps=40, checkpoint_minutes=0)
    done = cli(*command, status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert only_error(done).startswith(f"error: cannot write {tmp_path / name}: File too large")
    assert contents(tmp_path) == before
    assert state(fit(tmp_path, resume=True, max_steps=40)) == state(forty_steps)


def test_a_full_disk_while_logging(fit, forty_steps, tmp_path, monkeypatch):
    opening = Path.open

    def open_unless_appending(path, mode="r", *more, **named):
        if mode == "a":
            raise OSError(errno.ENOSPC, "No space left on device")
        return opening(path, mode, *more, **named)

    with monkeypatch.context() as patch, pytest.raises(Seq2SeqError, match=r"metrics\.jsonl: No space left"):
        patch.setattr(Path, "open", open_unless_appending)
        fit(tmp_path, max_steps=40)
    assert state(fit(tmp_path, resume=True)) == state(forty_steps)


@posix
def test_files_follow_the_umask_and_then_keep_their_permissions(fit, tmp_path):
    before = os.umask(0o027)
    try:
        fit(tmp_path, max_steps=1)
    finally:
        os.umask(before)
    assert {stat.S_IMODE(path.stat().st_mode) for path in tmp_path.iterdir()} == {0o640}
    (tmp_path / storage.WEIGHTS).chmod(0o604)
    fit(tmp_path, resume=True, max_steps=2)
    assert stat.S_IMODE((tmp_path / storage.WEIGHTS).stat().st_mode) == 0o604


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "file") as draft:
        draft.write_text("new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == {"file": b"old"}


def test_the_old_model_stays_until_its_replacement_has_validated(fit, finished, forty_steps, tmp_path):
    with pytest.raises(Seq2SeqError, match="diverged"):
        fit(finished, overwrite=True, max_steps=1, learning_rate=1e6, joint_vocab=False)
    assert all((finished / name).read_bytes() == content for name, content in contents(forty_steps).items())
    fit(finished, resume=True, max_steps=3, learning_rate=0.005)
    fresh = fit(tmp_path / "fresh", max_steps=3, joint_vocab=False)
    assert (contents(finished).keys(), state(finished)) == (contents(fresh).keys(), state(fresh))


@pytest.mark.parametrize("name", ["config.json", "tokenizer.model", "checkpoint.safetensors", "model.safetensors"])
def test_a_crash_while_the_replacement_moves_in_is_mended(fit, finished, tmp_path, monkeypatch, name):
    move = Path.replace

    def crashing(path, destination):
        if destination == finished / name:
            raise KeyboardInterrupt
        return move(path, destination)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Path, "replace", crashing)
        fit(finished, overwrite=True, max_steps=3, seed=2)
    assert state(fit(finished, resume=True)) == state(fit(tmp_path / "fresh", max_steps=3, seed=2))
