"""`seq2seq train-lm`: from any text to a language model."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from seq2seq.commands import train_options as setting
from seq2seq.commands.console import show_messages
from seq2seq.commands.data_options import DATA, Encoding
from seq2seq.commands.options import Device, Quiet, Threads
from seq2seq.commands.train import showing_progress
from seq2seq.training.recipe import FOR_TRANSLATION

Text = Annotated[list[Path], Option(metavar="FILE", help="The text to learn. Repeatable.", rich_help_panel=DATA)]
ValidText = Annotated[
    Path | None,
    Option(metavar="FILE", help="Text to validate on.", show_default="the end of the text", rich_help_panel=DATA),
]


@setting.with_settings(without=("preset", "from_scratch", *FOR_TRANSLATION), unit="character", label_smoothing=0)
def train_lm(
    model: setting.Folder,
    text: Text,
    valid_text: ValidText = None,
    encoding: Encoding = None,
    config: setting.Config = None,
    resume: setting.Resume = False,
    overwrite: setting.Overwrite = False,
    init_from: setting.InitFrom = None,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    **settings: Any,
) -> None:
    """Train a language model on any text, and report its bits per character.

    Example: seq2seq train-lm --text novel.txt --model runs/novel
    """
    arguments = {name: value for name, value in locals().items() if name not in ("quiet", "settings")}
    from seq2seq.training import language

    show_messages(quiet)
    with showing_progress(quiet) as show:
        language.train_lm(**arguments, **settings, on_step=show)
