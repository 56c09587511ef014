import json
import signal
import subprocess
import time
from contextlib import contextmanager

import pytest

from seq2seq import storage
from seq2seq.errors import Interrupted
from seq2seq.training.workspace import Workspace
from tests.support import environment

TINY = {"hidden": 16, "encoder_layers": 1, "decoder_layers": 1, "batch_tokens": 128, "dropout": 0.2, "threads": 1}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def records(folder):
    return [json.loads(line) for line in (folder / storage.METRICS).read_text().splitlines()]


def checkpoint(folder):
    return Workspace(folder).load()


def state(folder):
    """The best weights, the last ones and the optimiser's moments, bit for bit."""
    arrays = {name: array.tobytes() for name, array in checkpoint(folder).arrays.items()}
    return (folder / storage.WEIGHTS).read_bytes(), arrays


def stop(fit, folder, step, **settings):
    def on_step(status):
        if status.step == step:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(Interrupted, match=f"step {step} saved"):
        fit(folder, on_step=on_step, **settings)
    return folder


def only_error(done):
    [line] = [line for line in done.stderr.decode().splitlines() if line.startswith("error: ")]
    return line


@contextmanager
def running(command, folder):
    """A training process that has logged some steps."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, env=environment()) as process:
        try:
            while not (folder / storage.METRICS).exists() or not (folder / storage.METRICS).stat().st_size:
                assert process.poll() is None, process.stderr.read().decode()
                time.sleep(0.02)
            yield process
        finally:
            process.terminate()
