"""Kernels do not check bounds, so a damaged folder must be refused, or else be one that works."""

import json
import os
import random
import shutil
import zlib
from contextlib import suppress

import numpy as np
import pytest

from seq2seq import Seq2SeqError, Translator, storage
from seq2seq.training.workspace import CHECKPOINT, MOMENTS
from tests.training.support import checkpoint, contents, only_error

WRONG = [None, True, -1, 0, 1, 17, 900_000, 2**62, 10**400, 0.5, float("nan"), "", "]\\", "\ud800", [], [[1]], {}]


@pytest.fixture(autouse=True)
def unflushed(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)  # these tests write thousands of files


def mangled(content, rng):
    at = rng.randrange(min(len(content), rng.choice([16, 3000, len(content)])))  # headers get more than their share
    flipped = bytes([content[at] ^ 1 << rng.randrange(8)])
    tails = [b"", flipped + content[at + 1 :], content[at + 1 :], rng.randbytes(8) + content[at + 8 :]]
    return content[:at] + rng.choice(tails)


def variations(tree):
    """Copies of some JSON with one value wrong, or one key missing."""
    yield from WRONG
    if isinstance(tree, dict):
        for key in tree:
            yield {name: value for name, value in tree.items() if name != key}
            yield from ({**tree, key: value} for value in variations(tree[key]))
    elif isinstance(tree, list) and tree:
        yield from ([value, *tree[1:]] for value in WRONG)


def translates(folder):
    """True if it does, and False if it is refused. Any other outcome fails the test."""
    try:
        translator = Translator(folder, threads=1)
    except Seq2SeqError:
        return False
    assert len(translator.translate(["Nine, 12 É. Ten."], beam=2)) == 1
    return True


@pytest.mark.parametrize("name", [storage.WEIGHTS, "tokenizer.model", CHECKPOINT])
def test_any_changed_byte_is_named(finished, name):
    content, rng = (finished / name).read_bytes(), random.Random(1)
    for _ in range(200):
        if (damaged := mangled(content, rng)) != content:
            (finished / name).write_bytes(damaged)
            with pytest.raises(Seq2SeqError, match=name):
                checkpoint(finished) if name == CHECKPOINT else storage.read_model(finished)


def test_changed_bytes_and_wrong_values_in_the_config(finished):
    content, rng, worked = (finished / storage.CONFIG).read_bytes(), random.Random(2), []
    wrong = [json.dumps(config).encode() for config in variations(json.loads(content))]
    for damaged in [content, *wrong, *(mangled(content, rng) for _ in range(200)), b"[" * 100_000]:
        (finished / storage.CONFIG).write_bytes(damaged)
        worked.append(translates(finished))
    assert worked[0] and 20 < sum(worked) < len(worked) / 2


def test_a_wrong_architecture_under_a_right_checksum(finished):
    config, weights, worked = storage.read_config(finished), storage.read_model(finished).weights, []
    for architecture in [config["architecture"], *variations(config["architecture"])]:
        (finished / storage.CONFIG).write_text(json.dumps({**config, "architecture": architecture}))
        with suppress(Seq2SeqError):  # where the config is past reading, the old weights stay
            storage.write_weights(finished, weights)
        worked.append(translates(finished))
    assert worked[0] and 5 < sum(worked) < len(worked) / 2


def test_a_damaged_tokenizer_under_a_right_checksum(finished):
    config, weights, worked = storage.read_config(finished), storage.read_model(finished).weights, []
    content, rng = (finished / "tokenizer.model").read_bytes(), random.Random(3)
    for damaged in [content, *(mangled(content, rng) for _ in range(100))]:
        (finished / "tokenizer.model").write_bytes(damaged)
        config["tokenizers"]["tokenizer.model"] = f"{zlib.crc32(damaged):08x}"
        (finished / storage.CONFIG).write_text(json.dumps(config))
        storage.write_weights(finished, weights)
        worked.append(translates(finished))
    assert worked[0] and 2 < sum(worked) < len(worked)


def test_wrong_values_in_a_checkpoint(fit, finished):
    arrays, facts = storage.read_arrays(finished / CHECKPOINT)
    loadable, stepped = [], []
    for wrong in [facts, *random.Random(4).sample(list(variations(facts)), 300)]:
        storage.write_arrays(finished / CHECKPOINT, arrays, wrong)
        with suppress(Seq2SeqError):
            checkpoint(finished)
            loadable.append(wrong)
    assert loadable[0] is facts and 20 < len(loadable) < 150
    for wrong in loadable[:20]:
        storage.write_arrays(finished / CHECKPOINT, arrays, wrong)
        try:
            fit(finished, resume=True, max_steps=42, on_step=give_up)
        except TimeoutError:
            stepped.append(wrong)
        except Seq2SeqError:
            pass
    assert stepped[0] is facts and len(stepped) > 5


def give_up(status):
    raise TimeoutError


@pytest.mark.parametrize("name", [MOMENTS, "output.bias"])
@pytest.mark.parametrize(
    "change",
    [lambda a: a[..., :-1].copy(), lambda a: a[None], lambda a: a * np.nan, lambda a: a.astype(np.float64) + 1e300],
)
def test_wrong_arrays_in_a_checkpoint(fit, finished, name, change):
    arrays, facts = storage.read_arrays(finished / CHECKPOINT)
    storage.write_arrays(finished / CHECKPOINT, {**arrays, name: change(arrays[name])}, facts)
    with pytest.raises(Seq2SeqError, match=r"does not fit|is damaged"):
        fit(finished, resume=True, max_steps=42)


def edit_config(folder, change):
    change(config := storage.read_config(folder))
    (folder / storage.CONFIG).write_text(json.dumps(config))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda folder: shutil.rmtree(folder), "no such folder"),
        (lambda folder: (folder / storage.WEIGHTS).write_bytes(b"\x10"), "model.safetensors is damaged"),
        (lambda folder: edit_config(folder, lambda c: c["architecture"].update(width=32)), "should have shape"),
        (lambda folder: edit_config(folder, lambda c: c.update(format_version=storage.FORMAT_VERSION + 1)), "Upgrade"),
    ],
)
def test_the_command_gives_one_error(cli, finished, damage, message):
    damage(finished)
    done = cli("translate", "--model", finished, stdin="Nine.\n", status=1)
    assert message in only_error(done)
    assert done.stdout == b""


def test_another_models_tokenizer_stops_a_resume(cli, arguments, fit, finished, tmp_path):
    shutil.copy(fit(tmp_path / "other", max_steps=1, unit="character") / "tokenizer.model", finished)
    before = contents(finished)
    done = cli(*arguments(finished, "--resume", max_steps=50), status=1)
    assert "tokenizer.model is damaged, or belongs to another model" in only_error(done)
    assert contents(finished) == before
