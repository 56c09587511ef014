"""Compiled kernels on disk, tried on one small kernel in fresh processes."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from seq2seq.kernels.cpu import cache
from tests.support import environment

SUM = """
import logging, sys
from seq2seq.kernels.devices import open_device
logging.basicConfig(level=logging.INFO)
device = open_device("cpu")
values, program = device.zeros(2), device.program()
device.write(values, [3, 4])
parts = program.sum_squares(values)
program.run()
assert parts.sum() == 25 and "numba" not in sys.modules
"""


def start(folder, **variables):
    variables = environment(SEQ2SEQ_CACHE=str(folder), **variables)
    return subprocess.Popen([sys.executable, "-c", SUM], env=variables, stderr=subprocess.PIPE, text=True)


def compiles(process):
    """Whether a run, which must succeed, had to compile."""
    _, messages = process.communicate()
    assert process.returncode == 0, messages
    return "Compiling" in messages


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def warm(tmp_path_factory):
    """Filled by first runs that race each other."""
    folder = tmp_path_factory.mktemp("cache") / "a space, a comma"
    assert any([compiles(each) for each in [start(folder), start(folder)]])  # noqa: C419 (each must succeed)
    return folder


def test_a_later_run_compiles_and_writes_nothing(warm):
    before = contents(warm)
    assert not compiles(start(warm))
    assert contents(warm) == before
    assert len(before) == 2  # the kernel and the loop that runs it, and no drafts


def test_damaged_files_are_compiled_again_and_mended(warm, tmp_path):
    shutil.copytree(warm, tmp_path, dirs_exist_ok=True)
    cut, flipped = (path for path in tmp_path.rglob("*") if path.is_file())
    cut.write_bytes(b"")
    code = bytearray(flipped.read_bytes())
    code[len(code) // 2] ^= 1
    flipped.write_bytes(code)
    assert compiles(start(tmp_path))
    assert not compiles(start(tmp_path))


def test_it_runs_without_a_writable_cache_and_whatever_numba_is_told(tmp_path):
    (tmp_path / "file").touch()  # not even root can make a folder below this
    assert compiles(start(tmp_path / "file" / "cache", NUMBA_DISABLE_JIT="1", NUMBA_BOUNDSCHECK="1"))


def test_another_source_or_processor_has_another_folder(tmp_path, monkeypatch):
    kernels = Path(cache.__file__).parents[1]
    shutil.copytree(kernels, tmp_path / "kernels")
    monkeypatch.setattr(cache, "__file__", str(tmp_path / "kernels" / "cpu" / "cache.py"))
    folder = cache.folder.__wrapped__
    first = folder()
    with (tmp_path / "kernels" / "cells.py").open("a") as file:
        file.write("\n")
    second = folder()
    monkeypatch.setattr(cache, "processor", lambda: ("another", frozenset()))
    assert len({first, second, folder()}) == 3
