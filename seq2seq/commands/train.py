"""`seq2seq train`: from a parallel corpus to a model folder."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from seq2seq.commands import data_options as data
from seq2seq.commands import train_options as setting
from seq2seq.commands.console import progress_bar, show_messages
from seq2seq.commands.options import Device, Quiet, Threads

if TYPE_CHECKING:
    from seq2seq.training.loop import Status

log = logging.getLogger(__name__)

SECONDS_BETWEEN_LINES = 10


@setting.with_settings()
def train(
    model: setting.Folder,
    source: data.Source = None,
    target: data.Target = None,
    corpus: data.Corpora = None,
    source_lang: data.SourceLang = None,
    target_lang: data.TargetLang = None,
    columns: data.Columns = None,
    encoding: data.Encoding = None,
    trust_alignment: data.TrustAlignment = False,
    drop_misaligned: data.DropMisaligned = False,
    target_text: setting.TargetText = None,
    valid_source: data.ValidSource = None,
    valid_target: data.ValidTarget = None,
    valid_corpus: data.ValidCorpus = None,
    config: setting.Config = None,
    resume: setting.Resume = False,
    overwrite: setting.Overwrite = False,
    init_from: setting.InitFrom = None,
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
    **settings: Any,
) -> None:
    """Train a translation model on parallel text.

    Example: seq2seq train --source train.en --target train.fr --model runs/en-fr
    """
    arguments = {name: value for name, value in locals().items() if name not in ("quiet", "settings")}
    data.chosen_data(source, target, corpus, valid_source=valid_source, valid_target=valid_target)  # checks the usage
    from seq2seq.training import translation

    show_messages(quiet)
    with showing_progress(quiet) as show:
        translation.train(**arguments, **settings, on_step=show)


@contextmanager
def showing_progress(quiet: bool) -> "Iterator[Callable[[Status], None]]":
    """A bar on a terminal, and otherwise a plain line now and then."""
    bar: Callable[..., None] | None = None
    last_line = -float("inf")

    def show(status: "Status") -> None:
        nonlocal bar, last_line
        minutes, seconds = divmod(round(status.seconds_left), 60)
        text = (
            f"epoch {status.epoch:.2f}, loss {status.loss:.3f}, "
            f"{status.tokens_per_second:,.0f} tokens/s, {minutes}:{seconds:02} left"
        )
        if sys.stderr.isatty() and not quiet:
            bar = bar or stack.enter_context(progress_bar(1, estimate=False))
            bar(completed=status.done, description=text)
        elif time.monotonic() - last_line >= SECONDS_BETWEEN_LINES or status.done == 1:
            log.info("%3.0f%%  step %d, %s", 100 * status.done, status.step, text)
            last_line = time.monotonic()

    with ExitStack() as stack:
        yield show
