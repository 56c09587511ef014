"""Writing a file so that a crash or a full disk never costs the one that was there."""

import os
import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO

from seq2seq.corpora.lines import OPENERS
from seq2seq.errors import Seq2SeqError

STDIN = 0
RETRY_PAUSES = (0.05, 0.2, 0.5, *[1.0] * 30) if sys.platform == "win32" else ()  # seconds


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Name the path in a failure, which the system's own message for a full disk does not."""
    try:
        yield
    except OSError as error:
        raise Seq2SeqError(f"cannot write {path}: {error.strerror or error}") from error


def _draft_prefix(path: Path) -> str:
    return f".{path.name[:50]}.seq2seq-draft-"


def descriptor_named(path: Path) -> int | None:
    """1 for `/dev/stdout`. Opening such a name afresh would erase a file that the shell is appending to."""
    for _ in range(8):  # links to links
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if path.is_symlink():
            path = path.parent / path.readlink()
    return None


def _move_into_place(draft: Path, path: Path) -> None:
    """Windows refuses while another program, such as a virus scanner, has either file open."""
    for pause in RETRY_PAUSES:
        with suppress(PermissionError):
            draft.replace(path)
            return
        time.sleep(pause)
    draft.replace(path)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a path to write to. The file at `path` is at every moment either the old one or the whole new one."""
    if descriptor_named(path) is not None:
        with TemporaryDirectory() as folder, open_output(path) as file:
            yield (draft := Path(folder, path.name))
            file.write(draft.read_bytes())
        return
    if path.exists() and not path.is_file():  # a pipe or a device has nothing to lose
        yield path
        return
    real = path.resolve()
    # In a folder of its own, with any temporary file that a library makes beside it.
    with writing(path), TemporaryDirectory(prefix=_draft_prefix(real), dir=real.parent) as folder:
        draft = Path(folder, real.name)
        draft.touch()
        mode = (real if real.exists() else draft).stat().st_mode  # the old file's, or what the umask gives
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.chmod(mode)
        _move_into_place(draft, real)
    with suppress(OSError):  # not every system can flush a folder
        descriptor = os.open(real.parent, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def open_output(path: Path | None) -> Iterator[BinaryIO]:
    """A command's results go to stdout, or replace a file, which is compressed if its name says so."""
    descriptor = sys.stdout.fileno() if path is None else descriptor_named(path)
    if descriptor is not None:
        with open(descriptor, "wb", closefd=False) as file:
            yield file
    elif path is not None:
        # A rename asks only the folder for permission, and root may write anything: so look at the mode too.
        if path.is_file() and not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK)):
            raise Seq2SeqError(f"cannot write {path}: it is read-only. Name another file")
        with replacing(path) as draft, OPENERS.get(path.suffix.lower(), open)(draft, "wb") as file:
            yield file


def refuse_overwriting(output: Path | None, *inputs: Path | str | int | None) -> None:
    """Stop if `output` is one of the files being read, under any name. An input may be `STDIN`."""
    if output is None or not output.is_file():
        return
    for each in inputs:
        if each is not None and os.path.exists(each) and os.path.samestat(os.stat(each), output.stat()):  # noqa: PTH110, PTH116
            name = "the file on stdin" if each == STDIN else each
            raise Seq2SeqError(f"writing {output} would overwrite {name}, which is being read. Name another file")


def remove_drafts(path: Path) -> None:
    """Clear away what killed processes left while replacing `path`."""
    real = path.resolve()
    for each in real.parent.iterdir() if real.parent.is_dir() else ():
        if each.name.startswith(_draft_prefix(real)):
            shutil.rmtree(each, ignore_errors=True)
