"""The Typer app. Commands import the engine inside their bodies, so that `--help` is quick."""

import errno
import io
import os
import sys
from typing import Annotated, NoReturn

import typer

from seq2seq.commands import corpus, evaluate, generate, info, report, score, serve, train, train_lm, translate
from seq2seq.commands.options import SeveralValues
from seq2seq.errors import Interrupted, Seq2SeqError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
app.command()(train.train)
app.command()(translate.translate)
app.command(cls=SeveralValues)(evaluate.evaluate)
app.command()(score.score)
app.command()(score.rescore)
app.command()(corpus.corpus)
app.command()(train_lm.train_lm)
app.command()(generate.generate)
app.command(cls=SeveralValues)(report.report)
app.command()(serve.serve)
app.command()(info.info)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("seq2seq", version("seq2seq-numba"))
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Train a translation model on your own parallel text, translate with it and measure BLEU."""


def _leave(status: int, message: str = "") -> NoReturn:
    """At once: other threads may be in the middle of a batch, or waiting for input."""
    if message:
        print(message, file=sys.stderr, flush=True)
    if mpi := sys.modules.get("mpi4py.MPI"):
        mpi.Finalize()  # or the launcher reports a crash, and kills the other ranks
    os._exit(status)


def _reopen_closed_streams() -> list[str]:
    """Fill the places of closed streams, or the next files opened would take them. Returns their names.

    Messages then go nowhere. stdin and stdout are opened the wrong way round, so that using them still fails.
    """
    streams = (("stdin", "r", os.O_WRONLY), ("stdout", "w", os.O_RDONLY), ("stderr", "w", os.O_WRONLY))
    closed = [stream for stream in streams if getattr(sys, stream[0]) is None]
    for name, mode, access in closed:
        descriptor = os.open(os.devnull, access)
        os.set_inheritable(descriptor, True)
        setattr(sys, name, os.fdopen(descriptor, mode, encoding="utf-8"))
    return [name for name, _, _ in closed]


def main() -> None:
    """Run a command, turning what users can mend into one line and exit status 1."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we never call it, and its pool slows the start
    closed = _reopen_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # results are UTF-8, whatever the locale
    try:
        try:
            app(prog_name="seq2seq")
        finally:
            sys.stdout.flush()
    except Interrupted as stop:
        _leave(128 + stop.signal, str(stop))
    except BrokenPipeError:
        _leave(0)
    except SystemExit as stop:  # how Typer ends, also on Ctrl-C and when the reader of stdout has had enough
        if stop.code:
            _leave(0 if isinstance(stop.__context__, BrokenPipeError) else int(stop.code))
    except MemoryError:
        _leave(1, "error: out of memory")
    except (Seq2SeqError, OSError) as error:
        if closed and isinstance(error, OSError) and error.errno == errno.EBADF:
            _leave(1, f"error: {' or '.join(closed)} is closed, and this command needs it")
        _leave(1, f"error: {error}")
