import os
import signal
import subprocess
from pathlib import Path

import pytest

from examples.numbers_and_dates import pairs
from seq2seq import train
from tests.support import COMMAND, environment

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores Ctrl-C, and so would its children
if os.environ.get("SEQ2SEQ_TEST_DEVICE") != "cuda":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # so that `auto` takes the CPU


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds `corpora/` and `formats/`: other people's data, which is not in the repository."""
    folder = os.environ.get("SEQ2SEQ_TEST_DATA")
    if not folder or not Path(folder, "corpora").is_dir():
        pytest.skip("SEQ2SEQ_TEST_DATA does not name a folder of real corpora")
    return Path(folder)


@pytest.fixture(scope="session")
def cli():
    """Runs the real command, in bytes, and checks that it gives the expected status without a traceback."""

    def run(*arguments, stdin=b"", status=0, env=None, **more):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            capture_output=True,
            env=environment(**env or {}),
            **more,
        )
        assert done.returncode == status, done.stderr.decode(errors="replace")
        assert b"Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """A small model of generated numbers and dates, good enough to write varied French. Do not change it."""
    folder = tmp_path_factory.mktemp("models") / "tiny"
    settings = {"hidden": 48, "encoder_layers": 1, "decoder_layers": 1, "batch_tokens": 256, "dropout": 0.0}
    languages = {"source_lang": "en", "target_lang": "fr"}
    return train(
        model=folder, pairs=pairs(2000, seed=1), epochs=5, learning_rate=0.01, threads=1, **settings, **languages
    )
