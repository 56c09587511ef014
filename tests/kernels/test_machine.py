import os

import pytest

from seq2seq import Seq2SeqError
from seq2seq.kernels.cores import available_cores
from seq2seq.kernels.cpu import machine
from seq2seq.kernels.devices import open_device

AVX512 = "avx2 fma avx512f avx512bw avx512dq avx512vl"


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu.max": "100000 100000\n"}, 1),
        ({"cpu.max": "20000 100000\n"}, 1),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "9900000 100000\n"}, 64),
        ({"cpu.max": ""}, 64),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
    ],
)
def test_cores_follow_the_quota_on_a_large_host(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    assert available_cores(tmp_path) == cores


def test_threads_never_outnumber_the_cores():
    assert open_device("cpu", 999).threads == open_device("cpu").threads == available_cores()
    with pytest.raises(Seq2SeqError, match="at least 1"):
        open_device("cpu", 0)


@pytest.mark.parametrize(
    ("features", "name"),
    [
        ("sse2 avx", "generic"),
        ("avx2", "generic"),
        ("avx2 fma avx512f", "avx2"),
        ("avx2 fma avxvnni", "avx2-vnni"),
        (AVX512, "avx512"),
        (AVX512 + " avx512vnni", "avx512-vnni"),
        (AVX512 + " avx512vnni avx512bf16 avxvnni", "avx512-bf16"),
        ("neon", "neon"),
        ("neon dotprod", "neon-dot"),
    ],
)
def test_the_best_instruction_set_is_chosen(monkeypatch, features, name):
    monkeypatch.delenv("SEQ2SEQ_ISA", raising=False)
    monkeypatch.setattr(machine, "processor", lambda: ("some", frozenset(features.split())))
    assert machine.instruction_set.__wrapped__().name == name


def test_a_set_that_the_processor_lacks_cannot_be_forced(monkeypatch):
    monkeypatch.setenv("SEQ2SEQ_ISA", "avx512")
    monkeypatch.setattr(machine, "processor", lambda: ("some", frozenset(["avx2", "fma"])))
    with pytest.raises(Seq2SeqError, match="runs only avx2, generic"):
        machine.instruction_set.__wrapped__()
