"""Options that several commands share."""

import sys
from glob import glob
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option
from typer.core import TyperCommand

MACHINE = "Machine"
SEARCH = "Search"

Models = Annotated[
    list[Path] | None,
    Option(
        "--model",
        metavar="DIR",
        help="A model folder, or an exported file. Repeat it for an ensemble.",
        show_default="bundled: English to French",
    ),
]
Glossary = Annotated[
    Path | None, Option(metavar="FILE", help="Terms to enforce: a term, a tab and its translation on each line.")
]
GlossaryColumns = Annotated[str | None, Option(metavar="A,B", help="The glossary's two columns, if it has more.")]
Beam = Annotated[
    int | None,
    Option(
        min=1,
        max=1000,
        help="Hypotheses kept at each step; 1 is greedy.",
        show_default="the model's, usually 5",
        rich_help_panel=SEARCH,
    ),
]
Precision = Annotated[
    Literal["auto", "int8", "float32"],
    Option(help="Number format of the products; auto takes the faster.", rich_help_panel=MACHINE),
]
Device = Annotated[Literal["auto", "cpu", "cuda"], Option(help="Where to compute.", rich_help_panel=MACHINE)]
Threads = Annotated[
    int | None,
    Option(min=1, help="CPU threads.", show_default="every available core", rich_help_panel=MACHINE),
]
Quiet = Annotated[bool, Option("--quiet", help="Print only results and warnings.", rich_help_panel=MACHINE)]


def _expanded(pattern: str) -> list[str]:
    """Windows leaves it to each program to match a pattern with files."""
    if sys.platform != "win32" or Path(pattern).exists():
        return [pattern]
    return sorted(glob(pattern)) or [pattern]  # noqa: PTH207


class SeveralValues(TyperCommand):
    """Reads `--hypotheses a b`, as a shell pattern writes it, as `--hypotheses a --hypotheses b`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        repeatable = {name for each in self.params if each.multiple for name in each.opts}
        spread: list[str] = []
        flag = ""
        for arg in chain.from_iterable(map(_expanded, args)):
            if arg.startswith("-"):
                flag = arg.partition("=")[0]
            elif flag in repeatable and spread[-1] != flag:
                spread.append(flag)
            spread.append(arg)
        return super().parse_args(ctx, spread)
