"""Declaring a setting once, as a dataclass field with its type, range and help, and checking its values.

    @dataclass(frozen=True)
    class Recipe(Checked):
        dropout: float = setting(0.1, "The share of units to drop.", least=0, below=1)

The commands make their options from these declarations, so nothing here may be slow to import.
"""

import operator
from collections.abc import Collection, Iterable
from dataclasses import MISSING, dataclass, field, fields, replace
from difflib import get_close_matches
from functools import cache
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

from seq2seq.errors import Seq2SeqError

GREATEST = 2**63 - 1  # of any number: the kernels count in 64 bits


class SettingError(Seq2SeqError, ValueError):
    """A value of the wrong type, out of range, or at odds with another."""


@dataclass(frozen=True)
class Setting:
    """The bounds are on a number, or on each number of a list."""

    help: str = ""
    least: float | None = None
    above: float | None = None
    most: float = GREATEST
    below: float | None = None
    panel: str | None = None  # where --help lists it; without one it is not an option
    shown: str | None = None  # what --help gives as the default, if not the value itself


def setting(default: Any = MISSING, help: str = "", **more: Any) -> Any:
    """A dataclass field. `more` are the fields of `Setting`."""
    return field(default=default, metadata={Setting: Setting(help, **more)})


def setting_like(owner: type, name: str, **changes: Any) -> Any:
    """A field with the default, range and help of another class's."""
    original = next(each for each in fields(owner) if each.name == name)
    default = changes.pop("default", original.default)
    return field(default=default, metadata={Setting: replace(original.metadata[Setting], **changes)})


@cache
def declared(owner: type) -> dict[str, tuple[Any, Any, Setting]]:
    """Each field's type, default and declaration. A plain field has only its type checked."""
    return {each.name: (each.type, each.default, each.metadata.get(Setting, Setting())) for each in fields(owner)}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


class Checked:
    """A dataclass that checks its fields when it is made. Rules between fields extend `__post_init__`."""

    @staticmethod
    def label(name: str) -> str:
        """What a message calls a field."""
        return name

    def __post_init__(self) -> None:
        owner: type = type(self)
        for name, (kind, _, declaration) in declared(owner).items():
            object.__setattr__(self, name, _checked(self.label(name), getattr(self, name), kind, declaration))


def _checked(label: str, value: Any, kind: Any, declaration: Setting) -> Any:
    """The value as plain Python: JSON's lists become tuples where those are declared, and NumPy's numbers ours."""
    container, inner = get_origin(kind), get_args(kind)
    if container in (Union, UnionType):  # X | None
        return None if value is None else _checked(label, value, inner[0], declaration)
    if container is Literal:
        if not isinstance(value, str) or value not in inner:
            raise SettingError(f"{label} must be one of {', '.join(inner)}, not {value!r:.40}")
        return value
    if container in (tuple, list) and isinstance(value, tuple | list):
        return container(_checked(label, each, inner[0], declaration) for each in value)
    if container is dict and isinstance(value, dict):
        return {key: _checked(label, each, inner[1], declaration) for key, each in value.items()}
    if kind in (int, float) and isinstance(value, Integral) and not isinstance(value, bool):
        return _within(label, int(value), declaration)
    if kind is float and isinstance(value, Real) and not isinstance(value, bool):
        return _within(label, float(value), declaration)
    if kind is Any or (container is None and kind not in (int, float) and isinstance(value, kind)):
        return value
    raise SettingError(f"{label} cannot be {value!r:.40}: it takes {kind.__name__} values")


def _within(label: str, number: float, declaration: Setting) -> float:
    for words, holds, bound in (
        ("at least", operator.ge, declaration.least),
        ("above", operator.gt, declaration.above),
        ("below", operator.lt, declaration.below),
        ("at most", operator.le, declaration.most),
    ):
        if bound is not None and not holds(number, bound):
            raise SettingError(f"{label} must be {words} {bound}, not {number!r:.40}")
    return number


def refuse_unknown(names: Iterable[str], known: Collection[str], kind: str) -> None:
    for name in names:
        if name not in known:
            hint = "".join(f" Did you mean {match}?" for match in get_close_matches(name, known, 1))
            raise Seq2SeqError(f"{name} is not a {kind} setting.{hint}")
