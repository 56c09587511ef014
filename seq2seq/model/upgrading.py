"""Bringing what an earlier release stored up to today's format, one version at a time.

`config.json` and the JSON in a weights file or a checkpoint are made of the same sections: `architecture`, `search`,
`text`, `recipe` and `progress`. Each holds the fields of a dataclass. To add, rename or redefine a field, say here
what older files mean by it. Nothing on disk is changed.
"""

from copy import deepcopy
from typing import Any

Stored = dict[str, Any]


def _fill(stored: Stored, section: str, **values: Any) -> None:
    """Give a section, if the file has it, the values that it lacks."""
    if section in stored:
        stored[section] = values | stored[section]


def _from_1_to_2(stored: Stored) -> None:
    _fill(stored, "text", target_subset=False, usual_stop="", needs_capital=False)
    _fill(stored, "recipe", mix_lengths=False, precision="16-bit", grain=1 / 256, r_drop=0.0)


def _from_2_to_3(stored: Stored) -> None:
    _fill(stored, "text", word_table=False, decompose=False, target_quotes="")
    # No corpus decided these, so the vocabulary will.
    _fill(stored, "text", carry_signs=None, copy_names=None, word_signs=None, character_ratio=None)
    _fill(stored, "recipe", heads=4, kind="sentences", text=None, extension=1, from_scratch=not stored.get("parent"))
    for section in "architecture", "recipe":
        _fill(stored, section, ensemble=1)
    _fill(stored, "progress", halfway_loss=None, extended=False)
    if stored.get("parent") == "cdff1658":  # the checksum of the weights that came with format 2
        stored["parent"] = "bundled"


UPGRADES = {1: _from_1_to_2, 2: _from_2_to_3}
FORMAT_VERSION = max(UPGRADES) + 1


def upgraded(stored: Stored) -> Stored:
    """Raises KeyError, TypeError or ValueError if `stored` is damaged, or is newer than this release.

    Before format 3, only `config.json` gave its version. So the step from 1 to 2 leaves a file of format 2 as it is.
    """
    stored, version = deepcopy(stored), stored.get("format_version", 1)
    if type(version) is not int or not 1 <= version <= FORMAT_VERSION:
        raise ValueError(f"its format is {version!r:.40}, and this release reads 1 to {FORMAT_VERSION}")
    for each in range(version, FORMAT_VERSION):
        UPGRADES[each](stored)
    return stored | {"format_version": FORMAT_VERSION}
