from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np
import pytest

from seq2seq.architecture import Cell
from seq2seq.kernels.cells import CELLS
from seq2seq.settings import Checked, SettingError, setting


@dataclass(frozen=True)
class Example(Checked):
    count: int = setting(1, least=1, most=9)
    share: float | None = setting(None, above=0, below=1)
    sizes: tuple[int, ...] = setting((), least=1)
    kind: Literal["a", "b"] = "a"
    switch: bool = False


def test_values_become_plain_python():
    example = Example(np.int64(3), np.float32(0.5), [1, 2])
    assert repr(example) == repr(Example(3, 0.5, (1, 2)))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"count": 0}, "count must be at least 1, not 0"),
        ({"count": 10}, "at most 9"),
        ({"count": True}, "takes int values"),
        ({"count": 1.0}, "takes int values"),
        ({"count": None}, "takes int values"),
        ({"share": 0}, "above 0"),
        ({"share": 1}, "below 1"),
        ({"share": float("nan")}, "above 0"),
        ({"sizes": [1, 0]}, "at least 1"),
        ({"sizes": 1}, "takes tuple values"),
        ({"kind": "c"}, "one of a, b"),
        ({"switch": 1}, "takes bool values"),
    ],
)
def test_a_wrong_value_is_named(values, message):
    with pytest.raises(SettingError, match=message):
        Example(**values)


def test_every_cell_can_be_chosen():
    assert get_args(Cell) == tuple(CELLS)
