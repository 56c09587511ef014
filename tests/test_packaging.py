"""What `python tasks.py wheel` and `oldest` rely on, and a clone as Git for Windows makes it."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import tasks

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))


def test_the_wheel_holds_every_file_of_every_package():
    settings = PROJECT["tool"]["setuptools"]
    packed = set()
    for package in settings["packages"]:
        parts = package.split(".")
        folder = ROOT.joinpath(*(parts[1:] if parts[1:2] in (["kernels"], ["corpora"]) else parts))
        for pattern in "*.py", *settings["package-data"].get(package, []):
            packed.update(folder.glob(pattern))
    links = [ROOT / "seq2seq/kernels", ROOT / "seq2seq/corpora"]
    for path in (path for name in ("seq2seq", "kernels", "corpora") for path in (ROOT / name).rglob("[!.]*.*")):
        if path.suffix != ".pyc" and not any(map(path.is_relative_to, links)):
            assert path in packed


def test_every_dependency_has_a_floor_that_is_tested():
    floors = tasks.floors()
    assert all("==" in each and "<" not in each.partition(";")[0] for each in floors)
    assert len(floors) > len(PROJECT["project"]["dependencies"])
    assert all(">=" in each for each in PROJECT["project"]["dependencies"])


def test_a_clone_without_links_runs_its_own_code(tmp_path):
    (tmp_path / "seq2seq").mkdir()
    shutil.copy(ROOT / "seq2seq/__init__.py", tmp_path / "seq2seq")
    shutil.copy(ROOT / "seq2seq/errors.py", tmp_path / "seq2seq")
    for name in "kernels", "corpora":
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text(f"print('{name} of the clone')")
        (tmp_path / "seq2seq" / name).write_text(f"../{name}")
    code = "import seq2seq.kernels, seq2seq.corpora"
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.stdout.splitlines() == ["kernels of the clone", "corpora of the clone"], done.stderr
