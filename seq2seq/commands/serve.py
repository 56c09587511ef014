"""`seq2seq serve`: models behind LibreTranslate's API, with a page for using them."""

from pathlib import Path
from typing import Annotated

from typer import Option

from seq2seq.commands.console import show_messages
from seq2seq.commands.extras import require_extra
from seq2seq.commands.options import Beam, Device, GlossaryColumns, Precision, Quiet, Threads

NETWORK = "Network"
LIMITS = "Limits"


def serve(
    model: Annotated[
        list[Path] | None,
        Option(
            metavar="DIR",
            help="A model. Repeat it for more language pairs; models of one pair are an ensemble.",
            show_default="bundled: English to French",
        ),
    ] = None,
    source_lang: Annotated[
        str | None, Option(metavar="CODE", help="The source language of a model that names none.")
    ] = None,
    target_lang: Annotated[
        str | None, Option(metavar="CODE", help="The target language of a model that names none.")
    ] = None,
    glossary: Annotated[
        list[str] | None, Option(metavar="FILE", help="Terms to enforce. With several pairs, write en-fr=FILE.")
    ] = None,
    columns: GlossaryColumns = None,
    memory: Annotated[
        list[str] | None,
        Option(metavar="FILE_OR_FOLDER", help="Translations to reuse. With several pairs, write en-fr=FILE."),
    ] = None,
    host: Annotated[
        str, Option(help="The address to listen on; 0.0.0.0 lets other machines in.", rich_help_panel=NETWORK)
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.", rich_help_panel=NETWORK)] = 5000,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="URL", help="A web site whose scripts may call the server, or '*'.", rich_help_panel=NETWORK),
    ] = None,
    allow_host: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A name that the server answers to, such as its proxy's, or '*'.",
            show_default="on loopback, only localhost",
            rich_help_panel=NETWORK,
        ),
    ] = None,
    max_characters: Annotated[
        int, Option(min=1, help="The most text in one request or file.", rich_help_panel=LIMITS)
    ] = 50_000,
    max_file_mb: Annotated[float, Option(min=0, help="The largest file, in megabytes.", rich_help_panel=LIMITS)] = 10,
    beam: Beam = None,
    precision: Precision = "auto",
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Serve models through LibreTranslate's API, with a page for using them.

    Example: seq2seq serve --model runs/en-fr --model runs/fr-en --port 5000
    """
    require_extra("serve", "starlette", "pydantic", "uvicorn", "httptools", "python_multipart")
    from seq2seq.corpora.languages import Languages
    from seq2seq.serving.access import Access, is_loopback
    from seq2seq.serving.app import make_app
    from seq2seq.serving.forms import Limits
    from seq2seq.serving.pairs import load_pairs
    from seq2seq.serving.server import listen, run

    show_messages(quiet)
    with listen(host, port) as listener:  # first, so that a port in use is reported at once
        # Other machines may know this one by any name.
        names = allow_host or ([] if is_loopback(listener.getsockname()[0]) else ["*"])
        access = Access(allow_origin or (), [host, *names])
        pairs = load_pairs(
            model or (),
            Languages(source_lang, target_lang),
            glossary or (),
            memory or (),
            beam,
            columns=columns,
            device=device,
            threads=threads,
            precision=precision,
        )
        run(access.guard(make_app(pairs, Limits(max_characters, round(1e6 * max_file_mb)))), listener)
