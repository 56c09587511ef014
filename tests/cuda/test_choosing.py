"""`--device`, on simulated machines."""

import logging
import re
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from seq2seq import Seq2SeqError, hardware
from seq2seq.architecture import Architecture
from seq2seq.decoding.engine import Engine
from seq2seq.decoding.search import BeamSearch, SearchSettings
from seq2seq.hardware import choose_device
from seq2seq.kernels.cuda import context, driver, requirements
from seq2seq.kernels.cuda.device import Gpu
from seq2seq.kernels.cuda.graph import Graph
from seq2seq.storage import read_model
from seq2seq.training import self_check
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Recipe
from tests.cuda.devices import simulated
from tests.cuda.machine import Machine
from tests.support import environment


@pytest.fixture
def install(monkeypatch, tmp_path, caplog):
    """Gives this process a machine whose GPU has never been checked. `checker` is the self-check's Python code."""

    def install(machine=Machine, checker="print('passed')", **facts):
        context.open_context.cache_clear()
        monkeypatch.setattr(driver, "load", machine(**facts).load)
        counted = f"print(file=open({str(tmp_path / 'checks')!r}, 'a'), flush=True); {checker}"
        monkeypatch.setattr(hardware, "CHECKER", [sys.executable, "-c", counted])
        monkeypatch.setattr(hardware, "_passed", set())
        return lambda: len((tmp_path / "checks").read_text().splitlines())

    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(requirements, "store", SimpleNamespace(folder_for=lambda _: tmp_path))
    caplog.set_level(logging.INFO, "seq2seq")
    yield install
    context.open_context.cache_clear()


def test_without_a_gpu_auto_is_quiet_and_cuda_is_refused(cli):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    shown = cli("info", env=hidden)
    assert b"cpu" in shown.stdout and b"no NVIDIA GPU" in shown.stdout and not shown.stderr
    refusal = cli("info", "--device", "cuda", env=hidden, status=1).stderr
    assert b"no NVIDIA GPU" in refusal and b"--device cpu" in refusal and refusal.count(b"\n") == 1


def test_a_gpu_is_checked_once_and_ranks_take_gpus_in_turn(install, caplog):
    for rank in 0, 1, 2, 0, 1:
        checks = install(gpus=2)
        assert choose_device("auto", 1, rank).device.context.number == rank % 2
    assert checks() == 3
    assert "Using cuda (simulated GPU), which passed" in caplog.text


@pytest.mark.parametrize(
    ("checker", "reason"),
    [
        ("import os; os.abort()", "crashed"),
        ("import time; time.sleep(600)", "did not end"),
        ("print('the loss differs')", "the loss differs"),
    ],
)
def test_whatever_the_check_does_auto_takes_the_cpu_and_remembers(install, monkeypatch, caplog, checker, reason):
    monkeypatch.setattr(hardware, "CHECK_SECONDS", 2 if "sleep" in checker else 60)
    checks = install(checker=checker)
    for _ in range(2):
        caplog.clear()
        assert choose_device("auto", 1).device.name == "cpu"
        (warning,) = (each.getMessage() for each in caplog.records if each.levelname == "WARNING")
        assert reason in warning
    assert checks() == 1
    install()
    assert choose_device("cuda", 1).device.name == "cuda"  # asking by name checks again


def test_a_driver_that_passed_and_now_hangs_is_left_behind(install, monkeypatch):
    released = threading.Event()

    class Stuck(Machine):
        def cuInit(self, flags):
            released.wait()
            return 100

    monkeypatch.setattr(hardware, "OPEN_SECONDS", 0.1)
    install(Stuck)
    device, reason = choose_device("auto", 1)
    released.set()
    assert device.name == "cpu" and "did not answer" in reason


def test_the_real_checker_reports_a_machine_without_a_gpu():
    said = subprocess.check_output([*hardware.CHECKER, "0"], env=environment(CUDA_VISIBLE_DEVICES=""), text=True)
    assert said.startswith(hardware.NO_GPU)


class Idle(Machine):
    def cuGraphLaunch(self, *arguments):
        pass


class Broken(Machine):
    def cuModuleLoadData(self, *arguments):
        raise OSError("no such image")


@pytest.mark.parametrize(
    ("facts", "reason"),
    [
        ({"machine": Idle}, "the loss differs"),
        ({"machine": Broken}, "no such image"),
        ({"capability": (7, 0)}, "older than"),
        ({"size": 1000}, "memory is full"),
    ],
)
def test_the_verdict_says_why_a_gpu_is_turned_down(install, facts, reason):
    install(**facts)
    assert reason in self_check.verdict(0)


@pytest.mark.parametrize(
    ("capability", "driver_version", "packages", "reason"),
    [
        ((6, 1), 11000, {}, "older than compute capability"),
        ((8, 6), 12020, {}, "driver is too old"),
        ((8, 6), 13000, {}, '".[cuda]"'),
        ((8, 6), 12040, {}, '".[cuda12]"'),
        ((8, 6), 13000, {"numba-cuda": (0, 28, 2)}, "numba-cuda 0.28.2 is not"),
        ((8, 6), 12040, {"numba-cuda": (0, 30, 4), "cuda-bindings": (13, 0, 0)}, '".[cuda12]"'),
    ],
)
def test_the_card_is_judged_before_its_software(capability, driver_version, packages, reason, monkeypatch):
    monkeypatch.setattr(requirements, "installed", lambda name: packages.get(name, ()))
    with pytest.raises(Seq2SeqError, match=re.escape(reason)):
        requirements.require("card", capability, driver_version)


def test_too_large_a_batch_is_found_before_any_step_and_its_memory_comes_back():
    gpu = Gpu(simulated(size=1 << 30), 1)
    with pytest.raises(Seq2SeqError, match="lower --pass-tokens"):
        Learner(Architecture(8000, 8000), Recipe(batch_tokens=8192, pass_tokens=8192), gpu, 64)
    Learner(Architecture(8000, 8000), Recipe(batch_tokens=8192, pass_tokens=2048), gpu, 64)


def test_translation_halves_its_batches_until_they_fit(tiny_model, monkeypatch):
    monkeypatch.setattr(BeamSearch, "__call__", lambda search, sources, ratio: [len(search.beams.found)] * len(sources))
    monkeypatch.setattr(Graph, "run", lambda graph: None)
    engine = Engine([read_model(tiny_model)], Gpu(simulated(size=20 << 20), 1), "auto")
    assert 1 < engine.search([[20]], SearchSettings())[0] < Gpu.batching.sentences
    with pytest.raises(Seq2SeqError, match="lower --batch-size"):
        engine.search([[20]], SearchSettings(), batch_size=1000)
