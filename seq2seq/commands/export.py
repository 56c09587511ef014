"""`seq2seq export`: a model as one file."""

import logging
from pathlib import Path
from typing import Annotated

from typer import Option

from seq2seq.commands.console import show_messages
from seq2seq.commands.options import Quiet

log = logging.getLogger(__name__)


def export(
    model: Annotated[Path, Option(metavar="DIR", help="A model folder, or `bundled`.")],
    output: Annotated[Path, Option(metavar="FILE.zip", help="The file to write. --model takes it.")],
    quiet: Quiet = False,
) -> None:
    """Write a model as one file to pass on: what translating needs, and a model card.

    Example: seq2seq export --model runs/en-fr --output en-fr.zip
    """
    from seq2seq.sharing import export

    show_messages(quiet)
    export.export(model, output)
    log.info("Wrote %s (%.1f MB). Its card is the %s inside.", output, output.stat().st_size / 1e6, export.CARD)
