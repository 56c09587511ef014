"""The project's chores, on any system: `python tasks.py demo`. Each sets up what it needs, in a folder named .venv*."""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parent
PROJECT = ROOT / "pyproject.toml"
TESTED_EXTRAS = ("dev", "mpi", "report", "serve")
NEWEST_PYTHON = "3.15"  # that every library has wheels for, on Linux
QUESTION = "Where is the station?"


def run(*command: object, text: str | None = None, folder: Path = ROOT) -> None:
    """Show a command and run it, with `text` as its input. If it fails, so do we."""
    words = list(map(str, command))
    print("+", *words, file=sys.stderr, flush=True)
    done = subprocess.run(words, input=text and text.encode(), cwd=folder)
    if done.returncode:
        sys.exit(done.returncode)


def new_environment(folder: Path, python: str = sys.executable) -> Path:
    """The folder of its programs."""
    programs = folder / ("Scripts" if sys.platform == "win32" else "bin")
    if not shutil.which("pip", path=programs):
        run(python, "-m", "venv", folder)
    return programs


def install(programs: Path, *arguments: object) -> None:
    run(programs / "python", "-m", "pip", "install", "--quiet", *arguments)


def environment(extras: tuple[str, ...] = (), name: str = ".venv", *pins: str, python: str = sys.executable) -> Path:
    """An environment that runs this checkout. It is brought up to date whenever pyproject.toml changes."""
    programs = new_environment(ROOT / name, python)
    stamp = ROOT / name / ("installed-dev" if extras else "installed")
    if not stamp.exists() or stamp.stat().st_mtime < PROJECT.stat().st_mtime:
        install(programs, "--editable", f".[{','.join(extras)}]" if extras else ".", *pins)
        stamp.touch()
    return programs


def demo() -> None:
    """Translate with the bundled model; then train on generated numbers and dates, translate and score."""
    programs = environment()
    seq2seq, data, model = programs / "seq2seq", "runs/demo/data/generated", "runs/demo/model"
    run(seq2seq, "translate", text=f"{QUESTION}\n")
    run(programs / "python", "examples/numbers_and_dates.py", "runs/demo/data")
    small = "--hidden", 96, "--epochs", 4, "--dropout", 0, "--batch-tokens", 512
    corpus = "--source", f"{data}.train.en", "--target", f"{data}.train.fr"
    run(seq2seq, "train", *corpus, "--model", model, *small, "--overwrite")
    some = "".join((ROOT / f"{data}.test.en").read_text("utf-8").splitlines(keepends=True)[:5])
    print(some, end="", flush=True)
    run(seq2seq, "translate", "--model", model, text=some)
    run(seq2seq, "evaluate", "--model", model, "--source", f"{data}.test.en", "--reference", f"{data}.test.fr")


def test(*arguments: str) -> None:
    """Run the tests. Further arguments go to pytest, here and in the next two."""
    two_at_a_time = "--numprocesses", 2, "--dist", "loadfile"  # more would only compile the same kernels more often
    run(environment(TESTED_EXTRAS) / "python", "-m", "pytest", *two_at_a_time, *arguments)


def floors() -> list[str]:
    """`name==version` for each `name>=version` that users install."""
    project = tomllib.loads(PROJECT.read_text("utf-8"))["project"]
    groups = [project["dependencies"], *(project["optional-dependencies"][name] for name in TESTED_EXTRAS)]
    return [re.sub(r">=([\w.]+)(,<[\w.]+)?", r"==\1", each) for group in groups for each in group if ">=" in each]


def oldest(*arguments: str) -> None:
    """Test with the oldest Python, and the lowest version of each library, that pyproject.toml allows."""
    version = tomllib.loads(PROJECT.read_text("utf-8"))["project"]["requires-python"].removeprefix(">=")
    programs = environment(TESTED_EXTRAS, ".venv-oldest", *floors(), python=find_python(version))
    run(programs / "python", "-m", "pytest", *arguments)


def newest(*arguments: str) -> None:
    """Test with the newest Python that has wheels, and the newest libraries."""
    programs = environment(TESTED_EXTRAS, ".venv-newest", python=find_python(NEWEST_PYTHON))
    run(programs / "python", "-m", "pytest", *arguments)


def versions(*arguments: str) -> None:
    """Both `oldest` and `newest`."""
    oldest(*arguments)
    newest(*arguments)


def find_python(version: str) -> str:
    """One that is installed, or else conda-forge's."""
    if sys.version.startswith(f"{version}."):
        return sys.executable
    fetched = ROOT / f".venv-python{version}"
    for name, path in ((f"python{version}", None), ("python", f"{fetched / 'bin'}{os.pathsep}{fetched}")):
        found = shutil.which(name, path=path)
        if found and not subprocess.run([found, "-V"], capture_output=True).returncode:  # pyenv has idle stand-ins
            return found
    conda = shutil.which("micromamba") or shutil.which("conda")
    if not conda or fetched.exists():
        sys.exit(f"This needs python{version} on the PATH, or micromamba or conda to fetch it into {fetched}.")
    run(conda, "create", "--quiet", "--yes", "--prefix", fetched, "--channel", "conda-forge", f"python={version}")
    return find_python(version)


def wheel() -> None:
    """Install the last commit from a git URL, and as a wheel built from its source archive. Use each elsewhere."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        programs = new_environment(folder / "environment")
        install(programs, "build")
        run("git", "-c", "core.symlinks=false", "clone", "--quiet", ROOT, folder / "clone")
        run(programs / "python", "-m", "build", "--quiet", "--outdir", folder, folder / "clone")
        (folder / "pairs.tsv").write_text("".join(f"{n} cats\t{n} chats\n" for n in range(99)), "utf-8")
        for package in (f"{next(folder.glob('*.whl'))}[report]", f"git+{(folder / 'clone').as_uri()}"):
            install(programs, package)
            seq2seq, model = programs / "seq2seq", ("--model", "model")
            run(seq2seq, "translate", text=f"{QUESTION}\n", folder=folder)
            run(seq2seq, "train", "--corpus", "pairs.tsv", *model, "--max-steps", 2, "--overwrite", folder=folder)
            run(seq2seq, "report", *model, "--output", "report.html", folder=folder)
            run(programs / "python", "-m", "pip", "uninstall", "--quiet", "--yes", "seq2seq-numba", folder=folder)


def lint() -> None:
    """Run ruff and mypy. mypy needs a clone that has its symbolic links."""
    programs = environment(TESTED_EXTRAS)
    run(programs / "ruff", "check", ".")
    run(programs / "ruff", "format", "--check", ".")
    run(programs / "mypy")


def main() -> None:
    tasks = {task.__name__: task for task in (demo, test, oldest, newest, versions, wheel, lint)}
    listing = "\n".join(f"{name:10}{task.__doc__}" for name, task in tasks.items())
    parser = argparse.ArgumentParser(description=__doc__, epilog=listing, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", choices=tasks)
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()
    task = tasks[options.task]
    if options.arguments and task in (demo, wheel, lint):
        parser.error(f"{options.task} takes no arguments")
    task(*options.arguments)


if __name__ == "__main__":
    main()
