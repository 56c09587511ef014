"""What the package loads and touches, and which way its imports run."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import environment

ROOT = Path(__file__).parents[1]
# Lowest first: no module imports from a later group. Modules that are not named belong with `training`.
LEVELS = [
    ["errors"],
    ["settings"],
    ["kernels", "corpora", "files"],
    ["text", "architecture"],
    ["model"],
    ["training"],
    ["commands"],
]
STATE = """
import gc, locale, logging, os, signal, sys, threading, warnings
import numpy
def state():
    return (
        dict(os.environ), os.getcwd(), list(sys.path), gc.isenabled(), gc.get_threshold(), sys.getswitchinterval(),
        sys.getrecursionlimit(), sys.excepthook, sys.stdout.encoding, locale.setlocale(locale.LC_ALL),
        logging.root.level, list(logging.root.handlers), list(warnings.filters), threading.active_count(),
        signal.getsignal(signal.SIGINT), signal.getsignal(signal.SIGTERM), numpy.geterr(),
        numpy.float32(1e-38) / 16,  # zero, if subnormal numbers are flushed
    )
before = state()
from seq2seq import *
Translator(sys.argv[1], threads=1).translate(["Two pencils."])
assert state() == before, [pair for pair in zip(before, state()) if pair[0] != pair[1]]
"""


def imports():
    """Each module of the package, with each name that it imports anywhere."""
    for folder, package in ("seq2seq", "seq2seq"), ("kernels", "seq2seq.kernels"), ("corpora", "seq2seq.corpora"):
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            if folder == "seq2seq" and parts[0] in ("kernels", "corpora"):  # links to the other two
                continue
            module = ".".join([package, *parts])
            for node in ast.walk(ast.parse(path.read_bytes())):
                if isinstance(node, ast.Import | ast.ImportFrom):
                    prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                    yield from ((module, prefix + each.name) for each in node.names)


def within(module, *packages):
    return any(f"{module}.".startswith(f"{each}.") for each in packages)


def test_imports_run_one_way():
    levels = {name: at for at, group in enumerate(LEVELS) for name in group}
    ours = [(module, name) for module, name in imports() if within(name, "seq2seq")]
    assert len(ours) > 100
    for module, name in ours:
        user, used = (levels.get(each.split(".")[1], levels["training"]) for each in (module, name))
        assert user >= used, f"{module} imports {name}"


@pytest.mark.parametrize(
    ("package", "allowed"),
    [
        ("corpora", ["corpora", "errors"]),
        ("kernels", ["kernels", "errors"]),
        ("model.layers", ["model", "kernels"]),
        ("decoding.search", ["kernels", "corpora", "text", "decoding"]),
    ],
)
def test_the_leaves_know_nothing_of_the_rest(package, allowed):
    for module, name in imports():
        if within(module, f"seq2seq.{package}") and within(name, "seq2seq"):
            assert name.split(".")[1] in allowed, f"{module} imports {name}"


def test_only_kernels_know_of_compilers_and_back_ends():
    cpu, cuda = "seq2seq.kernels.cpu", "seq2seq.kernels.cuda"
    for module, name in imports():
        if within(name, "numba", "llvmlite", cpu, cuda) and not within(name, f"{cuda}.requirements"):
            assert within(module, "seq2seq.kernels"), f"{module} imports {name}"
        assert not any(within(module, one) and within(name, other) for one, other in [(cpu, cuda), (cuda, cpu)])


def loaded_by(cli, *arguments, **more):
    report = cli(*arguments, env={"PYTHONPROFILEIMPORTTIME": "1"}, **more).stderr.decode()
    packages = {line.rpartition("|")[2].strip().split(".")[0] for line in report.splitlines()}
    assert "typer" in packages
    return packages


@pytest.mark.parametrize("command", [[], ["train"], ["translate"]])
def test_help_loads_nothing_heavy(cli, command):
    assert not loaded_by(cli, *command, "--help") & {"numba", "llvmlite", "numpy", "sentencepiece", "sacrebleu"}


def test_a_warm_translate_needs_no_compiler(cli, tiny_model):
    arguments = "translate", "--model", tiny_model, "--device", "cpu"
    cli(*arguments, stdin="Two pencils.\n")
    assert not loaded_by(cli, *arguments, stdin="Two pencils.\n") & {"numba", "sacrebleu", "lxml", "pooch"}
    assert cli(*arguments, stdin="Two pencils.\n").stderr == b""  # it would say if it were compiling


def test_importing_and_translating_print_nothing_and_change_no_global_setting(tiny_model):
    done = subprocess.run([sys.executable, "-c", STATE, tiny_model], capture_output=True, text=True, env=environment())
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
