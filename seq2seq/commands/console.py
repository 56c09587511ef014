"""Messages for people. They go to stderr, so that stdout holds only results."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


class _Stderr(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        # Looked up at each message, because a progress bar replaces sys.stderr while it shows.
        prefix = "warning: " if record.levelno >= logging.WARNING else ""
        print(prefix + record.getMessage(), file=sys.stderr, flush=True)


def show_messages(quiet: bool = False) -> None:
    """Print what the library logs: everything, or when `quiet` only warnings."""
    logger = logging.getLogger("seq2seq")
    logger.handlers = [_Stderr()]
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


@contextmanager
def progress_bar(total: float, estimate: bool = True) -> Iterator[Callable[..., None]]:
    """Yields a function that takes `advance`, `completed` or `description`. Messages print above the bar."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    columns = [BarColumn(20), TaskProgressColumn(), TextColumn("{task.description}")]
    if estimate:
        columns.append(TimeRemainingColumn())
    console = Console(stderr=True, markup=False, highlight=False, emoji=False)
    with Progress(*columns, console=console, redirect_stdout=False, refresh_per_second=2, transient=True) as bar:
        yield partial(bar.update, bar.add_task("", total=total))
