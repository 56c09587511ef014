"""The files that one stage leaves for the next: compressed lines, and pairs as two such files."""

import bz2
from collections.abc import Iterable, Iterator
from pathlib import Path

Pair = tuple[str, str]


def write_lines(path: Path, lines: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(bz2.compress("".join(line + "\n" for line in lines).encode()))


def read_lines(path: Path) -> list[str]:
    return bz2.decompress(path.read_bytes()).decode().split("\n")[:-1]


def sides(stem: Path) -> tuple[Path, Path]:
    return stem.with_name(f"{stem.name}.en.bz2"), stem.with_name(f"{stem.name}.fr.bz2")


def write_pairs(stem: Path, pairs: list[Pair]) -> None:
    for side, path in enumerate(sides(stem)):
        write_lines(path, (pair[side] for pair in pairs))


def read_pairs(stem: Path) -> Iterator[Pair]:
    english, french = sides(stem)
    return zip(read_lines(english), read_lines(french), strict=True)


def stems(folder: Path) -> list[Path]:
    """The sets of pairs in a folder."""
    return sorted(path.with_name(path.name.removesuffix(".fr.bz2")) for path in folder.glob("*.fr.bz2"))
