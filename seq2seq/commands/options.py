"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

MACHINE = "Machine"
SEARCH = "Search"

Models = Annotated[
    list[Path] | None,
    Option(
        "--model",
        metavar="DIR",
        help="A model folder. Repeat it for an ensemble.",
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
