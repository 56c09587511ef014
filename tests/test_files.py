import os
import subprocess
import sys
from pathlib import Path
from threading import Timer

import pytest

from seq2seq import files
from seq2seq.errors import Seq2SeqError
from seq2seq.files import open_output, refuse_overwriting, replacing
from tests.support import COMMAND, environment

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell and /dev/fd")


def test_a_read_only_file_is_refused_before_any_work(tmp_path):
    path = tmp_path / "signed.txt"
    path.write_text("kept")
    path.chmod(0o444)
    with pytest.raises(Seq2SeqError, match="read-only"), open_output(path):
        pytest.fail("the work began")
    assert path.read_text() == "kept"


@posix_only
def test_a_named_descriptor_is_appended_to(tmp_path):
    log, link = tmp_path / "log", tmp_path / "link"
    log.write_text("one\n")
    with log.open("ab") as opened:
        link.symlink_to(f"/dev/fd/{opened.fileno()}")
        with open_output(link.readlink()) as file:
            file.write(b"two\n")
        with replacing(link) as draft:
            draft.write_text("three\n")
    assert log.read_text() == "one\ntwo\nthree\n"


def test_an_input_is_known_under_any_name(tmp_path):
    path, other = tmp_path / "a", tmp_path / "b"
    path.write_text("text")
    os.link(path, other)
    refuse_overwriting(path, None, "multi30k", tmp_path)
    with path.open() as opened:
        for same in (other, str(path), opened.fileno()):
            with pytest.raises(Seq2SeqError, match="being read"):
                refuse_overwriting(path, same)


def test_a_file_that_is_briefly_held_open_is_replaced(tmp_path, monkeypatch):
    refusals, replace = [PermissionError()] * 2, Path.replace

    def held(draft, path):
        if refusals:
            raise refusals.pop()
        replace(draft, path)

    monkeypatch.setattr(files, "RETRY_PAUSES", (0, 0))
    monkeypatch.setattr(Path, "replace", held)
    with open_output(tmp_path / "a") as file:
        file.write(b"new")
    assert (tmp_path / "a").read_text() == "new"


def test_a_reader_that_soon_closes_the_file_does_not_stop_its_replacement(tmp_path):
    (tmp_path / "a").write_text("old")
    with open_output(tmp_path / "a") as file:
        file.write(b"new")
        Timer(0.3, (tmp_path / "a").open().close).start()
    assert (tmp_path / "a").read_text() == "new"


@posix_only
@pytest.mark.parametrize(
    ("closing", "status", "stdout", "stderr"), [(">&-", 1, b"", b"stdout is closed"), ("2>&-", 0, b'{"pairs": 1', b"")]
)
def test_a_closed_stream_fails_only_what_needs_it(tmp_path, closing, status, stdout, stderr):
    (tmp_path / "a.tsv").write_text("cat\tchat\n")
    command = ["sh", "-c", f'"$@" {closing}', "sh", *COMMAND, "corpus", "--json", "--corpus", tmp_path / "a.tsv"]
    done = subprocess.run(command, capture_output=True, env=environment())
    assert done.returncode == status
    assert done.stdout.startswith(stdout)
    assert stderr in done.stderr
