import pytest

from tests.text.support import fitted


@pytest.fixture(scope="session")
def pipeline():
    return fitted()
