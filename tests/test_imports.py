"""What the package loads and touches, and which way its imports run."""

import ast
import subprocess
import sys
from functools import cache
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

from tests.support import environment

ROOT = Path(__file__).parents[1]
# Lowest first. A module belongs to the longest name that covers it, and imports only from there and from earlier rows.
LEVELS = [
    ["errors"],
    ["settings", "kernels"],
    ["architecture", "decoding.settings", "corpora"],
    ["files", "hardware"],
    ["text"],
    ["model"],
    ["storage"],
    ["decoding"],
    ["translator", "language_model"],
    ["evaluation", "documents", "decoding.attention_maps"],
    ["scoring", "serving", "report", "sharing"],
    ["training"],
    ["commands"],
    ["__init__"],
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


def sources():
    """The path of each module, by its name."""
    found = {}
    for folder, package in ("seq2seq", "seq2seq"), ("kernels", "seq2seq.kernels"), ("corpora", "seq2seq.corpora"):
        for path in (ROOT / folder).rglob("*.py"):
            parts = path.relative_to(ROOT / folder).with_suffix("").parts
            if folder != "seq2seq" or parts[0] not in ("kernels", "corpora"):  # links to the other two
                found[".".join([package, *parts])] = path
    return found


@cache
def imports():
    """Each module of the package, with each name that it imports: at its top, in a function, or only for its types."""
    found = []
    for module, path in sources().items():
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert not getattr(node, "level", 0), f"{module} has a relative import"
                prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
                found += [(module, prefix + each.name) for each in node.names]
    return found


def graph():
    """Each module, with the modules of ours that it imports."""
    used = {module: set() for module in sources()}
    for module, name in imports():
        if within(name, "seq2seq"):
            owner = name.rpartition(".")[0]
            candidates = name, f"{name}.__init__", owner, f"{owner}.__init__"
            used[module].add(next(each for each in candidates if each in used))
    return used


def within(module, *packages):
    return any(f"{module}.".startswith(f"{each}.") for each in packages)


def place(module):
    covering = [(name, row) for row, names in enumerate(LEVELS) for name in names if within(module, f"seq2seq.{name}")]
    assert covering, f"{module} has no place in LEVELS"
    return max(covering, key=lambda each: len(each[0]))


def test_every_module_has_a_place_and_imports_run_one_way():
    assert sum(map(len, graph().values())) > 300
    for module, used in graph().items():
        home, row = place(module)
        for other in used:
            assert place(other)[0] == home or place(other)[1] < row, f"{module} imports {other}"


def test_there_are_no_cycles_even_through_late_imports():
    TopologicalSorter(graph()).prepare()  # its error names the modules of a cycle


def test_few_modules_are_loose():
    assert len(list((ROOT / "seq2seq").glob("*.py"))) <= 10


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
