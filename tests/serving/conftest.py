import pytest

pytest.importorskip("starlette")
pytest.importorskip("uvicorn")

from seq2seq.corpora.languages import Languages
from seq2seq.serving.pairs import load_pairs
from tests.serving.support import serving


@pytest.fixture(scope="session")
def pair(tiny_model):
    return load_pairs([tiny_model], Languages(), threads=1)[0]


@pytest.fixture(scope="session")
def translator(pair):
    return pair.translator


@pytest.fixture(scope="module")
def port(pair):
    with serving(pair, origins=["http://app.test"]) as port:
        yield port
