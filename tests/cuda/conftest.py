import os
from importlib.util import find_spec

import pytest

from seq2seq.kernels.cuda.device import Gpu
from seq2seq.kernels.devices import open_device
from tests.cuda.devices import simulated

collect_ignore_glob = [] if find_spec("numba_cuda") else ["*"]


@pytest.fixture(scope="session")
def gpu():
    """The real one under `make gpu`."""
    return open_device("cuda") if os.environ.get("SEQ2SEQ_TEST_DEVICE") == "cuda" else Gpu(simulated(), 1)
