"""The options of a training run. Those that are settings come from their declarations in `Recipe`."""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, get_origin

from typer import Option

from seq2seq.commands.data_options import DATA
from seq2seq.settings import GREATEST, Setting, declared
from seq2seq.training.recipe import RUN, Recipe

Command = Callable[..., None]

Folder = Annotated[Path, Option(metavar="DIR", help="The folder to save the model in.")]
Config = Annotated[
    Path | None, Option(metavar="FILE", help="Settings in TOML, named as these options are.", rich_help_panel=RUN)
]
Resume = Annotated[bool, Option("--resume", help="Go on from the folder's checkpoint.", rich_help_panel=RUN)]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace the run in the folder.", rich_help_panel=RUN)]
InitFrom = Annotated[
    Path | None,
    Option(
        metavar="DIR",
        help="Start from this model, or `bundled`. With its own languages, this is fine-tuning.",
        rich_help_panel=RUN,
    ),
]
TargetText = Annotated[
    list[Path] | None,
    Option(
        metavar="FILE", help="Text in the target language alone, to back-translate. Repeatable.", rich_help_panel=DATA
    ),
]


def with_settings(without: Collection[str] = (), **defaults: Any) -> Callable[[Command], Command]:
    """Give a command an option for each setting that has a panel, in the place of its `**settings`.

    Each is None unless given, so that a preset or a file can set it. `defaults` are only shown.
    """

    def decorate(command: Command) -> Command:
        own = [each for each in inspect.signature(command).parameters.values() if each.kind != each.VAR_KEYWORD]
        options = [
            inspect.Parameter(
                name,
                inspect.Parameter.KEYWORD_ONLY,
                default=None,
                annotation=_option(kind, defaults.get(name, default), declaration),
            )
            for name, (kind, default, declaration) in declared(Recipe).items()
            if declaration.panel and name not in without
        ]
        command.__signature__ = inspect.Signature([*own, *options])  # type: ignore[attr-defined]
        return command

    return decorate


def _option(kind: Any, default: Any, declaration: Setting) -> Any:
    is_list = get_origin(kind) is tuple
    option = Option(
        help=declaration.help,
        metavar="N[,N...]" if is_list else None,
        min=declaration.least,
        max=None if declaration.most == GREATEST else declaration.most,
        show_default=declaration.shown or _shown(default),
        rich_help_panel=declaration.panel,
    )
    return Annotated[(str if is_list else kind) | None, option]


def _shown(default: Any) -> str | bool:
    if isinstance(default, bool):
        return "on" if default else "off"
    if isinstance(default, tuple):
        return ",".join(map(str, default))
    return False if default is None else str(default)
