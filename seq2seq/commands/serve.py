"""`seq2seq serve`: a model behind LibreTranslate's API, with a page for trying it."""

from typing import Annotated

from typer import Option

from seq2seq.commands.console import show_messages
from seq2seq.commands.extras import require_extra
from seq2seq.commands.options import Beam, Device, Glossary, GlossaryColumns, Models, Precision, Quiet, Threads

NETWORK = "Network"


def serve(
    model: Models = None,
    glossary: Glossary = None,
    columns: GlossaryColumns = None,
    host: Annotated[
        str, Option(help="The address to listen on; 0.0.0.0 lets other machines in.", rich_help_panel=NETWORK)
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.", rich_help_panel=NETWORK)] = 5000,
    allow_origin: Annotated[
        list[str] | None,
        Option(metavar="URL", help="A web site whose scripts may call the server, or '*'.", rich_help_panel=NETWORK),
    ] = None,
    max_characters: Annotated[
        int, Option(min=1, help="The most text in one request.", rich_help_panel=NETWORK)
    ] = 50_000,
    beam: Beam = None,
    precision: Precision = "auto",
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Serve a model through LibreTranslate's API, with a page for trying it.

    Example: seq2seq serve --model runs/en-fr --port 5000
    """
    require_extra("serve", "fastapi", "uvicorn", "python_multipart")
    from seq2seq.serving.app import listen, make_app, run
    from seq2seq.translator import Translator

    show_messages(quiet)
    with listen(host, port) as listener:  # first, so that a port in use is reported at once
        translator = Translator(
            model, device=device, threads=threads, precision=precision, glossary=glossary, columns=columns
        )
        translator.translate(["Ready."], beam)  # loads the kernels
        run(make_app(translator, most_characters=max_characters, beam=beam, origins=allow_origin or ()), listener)
