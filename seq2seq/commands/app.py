"""The Typer app. Commands import the engine inside their bodies, so that `--help` is quick."""

import errno
import gc
import io
import os
import stat
import sys
from typing import Annotated, NoReturn

import typer

from seq2seq.commands import corpus, evaluate, export, generate, info, report, score, serve, train, train_lm, translate
from seq2seq.commands.options import SeveralValues
from seq2seq.errors import Interrupted, Seq2SeqError

COLLECT_EVERY = 50_000  # new objects. We make few cycles, and a collection stops every thread
SWITCH_SECONDS = 0.0003  # a thread that needs the GIL between two kernels waits this long, rather than 5 ms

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
app.command()(export.export)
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


def _reader_has_left(error: BaseException | None) -> bool:
    """Whether we wrote to a closed pipe. Windows calls that an invalid argument, and names no file."""
    if sys.platform == "win32" and isinstance(error, OSError) and error.errno == errno.EINVAL:
        return error.filename is None and stat.S_ISFIFO(os.fstat(sys.stdout.fileno()).st_mode)
    return isinstance(error, BrokenPipeError)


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
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # we seldom call it, and its pool slows the start
    gc.set_threshold(COLLECT_EVERY)
    sys.setswitchinterval(SWITCH_SECONDS)
    closed = _reopen_closed_streams()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", newline="\n")  # results are the same on every system
    if sys.platform == "win32" and isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        try:
            app(prog_name="seq2seq", windows_expand_args=False)  # or --allow-origin '*' would list the folder
        finally:
            sys.stdout.flush()
    except Interrupted as stop:
        _leave(128 + stop.signal, str(stop))
    except SystemExit as stop:  # how Typer ends, also on Ctrl-C and when the reader of stdout has had enough
        if stop.code:
            _leave(0 if _reader_has_left(stop.__context__) else int(stop.code))
    except MemoryError:
        _leave(1, "error: out of memory")
    except (Seq2SeqError, OSError) as error:
        if _reader_has_left(error):
            _leave(0)
        if closed and isinstance(error, OSError) and error.errno == errno.EBADF:
            _leave(1, f"error: {' or '.join(closed)} is closed, and this command needs it")
        _leave(1, f"error: {error}")
