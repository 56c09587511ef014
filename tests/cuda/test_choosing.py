"""`--device`, on simulated machines."""

import logging

import pytest

from seq2seq import Seq2SeqError
from seq2seq.architecture import Architecture
from seq2seq.decoding.engine import Engine
from seq2seq.decoding.search import BeamSearch, SearchSettings
from seq2seq.hardware import choose_device
from seq2seq.kernels.cuda import context, driver
from seq2seq.kernels.cuda.device import Gpu
from seq2seq.kernels.cuda.graph import Graph
from seq2seq.storage import read_model
from seq2seq.training import self_check
from seq2seq.training.learner import Learner
from seq2seq.training.recipe import Recipe
from tests.cuda.devices import simulated
from tests.cuda.machine import Machine


@pytest.fixture
def install(monkeypatch, tmp_path, caplog):
    """Gives this process a machine whose GPU has never been checked."""

    def install(machine=Machine, **facts):
        context.open_context.cache_clear()
        monkeypatch.setattr(driver, "load", machine(**facts).load)

    monkeypatch.setattr(Gpu, "_certificate", tmp_path / "passed")
    caplog.set_level(logging.INFO, "seq2seq")
    yield install
    context.open_context.cache_clear()


def test_without_a_gpu_auto_is_quiet_and_cuda_is_refused(cli):
    hidden = {"CUDA_VISIBLE_DEVICES": ""}
    shown = cli("info", env=hidden)
    assert b"cpu" in shown.stdout and b"no NVIDIA GPU" in shown.stdout and not shown.stderr
    refusal = cli("info", "--device", "cuda", env=hidden, status=1).stderr
    assert b"no NVIDIA GPU" in refusal and b"--device cpu" in refusal and refusal.count(b"\n") == 1


def test_a_gpu_is_checked_once_and_ranks_take_gpus_in_turn(install, monkeypatch, caplog):
    checked = []
    monkeypatch.setattr(self_check, "compare", lambda gpu, cpu: checked.append((gpu.name, cpu.name)))
    for rank in range(3):
        install(gpus=2)
        assert choose_device("auto", 1, rank).device.context.number == rank % 2
    assert checked == [("cuda", "cpu")]
    assert "Using cuda (simulated GPU), which passed" in caplog.text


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
def test_auto_says_why_it_turns_a_gpu_down(install, facts, reason, caplog):
    install(**facts)
    assert choose_device("auto", 1).device.name == "cpu"
    assert reason in caplog.records[-1].getMessage() and caplog.records[-1].levelname == "WARNING"
    with pytest.raises(Seq2SeqError, match=reason):
        choose_device("cuda", 1)


def test_a_missing_extra_is_named(install, monkeypatch):
    install()
    monkeypatch.setattr(context, "find_spec", lambda name: None)
    assert 'pip install ".[cuda]"' in choose_device("auto", 1).reason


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
