"""The options that say which corpus to read."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

if TYPE_CHECKING:
    from seq2seq.corpora.data import Data

DATA = "Data"
VALIDATION = "Validation"


def _option(name: str, metavar: str, help: str, panel: str = DATA) -> object:
    return Option(name, metavar=metavar, help=help, rich_help_panel=panel)


Source = Annotated[list[Path] | None, _option("--source", "FILE", "Source text, a sentence a line. Repeatable.")]
Target = Annotated[list[Path] | None, _option("--target", "FILE", "Its translation, line for line. Repeatable.")]
Corpora = Annotated[
    list[str] | None,
    _option(
        "--corpus",
        "FILE_OR_FOLDER",
        "A TSV, CSV, Excel, JSON Lines, TMX, XLIFF, PO, MO or OPUS zip file; a folder of such files; "
        "or multi30k or opus:NAME/VERSION to download. Repeatable.",
    ),
]
SourceLang = Annotated[str | None, _option("--source-lang", "CODE", "The source language, such as en.")]
TargetLang = Annotated[str | None, _option("--target-lang", "CODE", "The target language, such as fr.")]
Columns = Annotated[str | None, _option("--columns", "A,B", "The source and target columns: names, or numbers from 1.")]
Encoding = Annotated[str | None, _option("--encoding", "NAME", "The files' encoding, if it is not UTF-8.")]
TrustAlignment = Annotated[
    bool,
    Option("--trust-alignment", help="Go on even if the two sides seem not to match.", rich_help_panel=DATA),
]
DropMisaligned = Annotated[
    bool,
    Option("--drop-misaligned", help="Leave out the stretches where the sides do not match.", rich_help_panel=DATA),
]
ValidSource = Annotated[
    list[Path] | None,
    _option("--valid-source", "FILE", "Source text to validate on. Default: hold some pairs out.", VALIDATION),
]
ValidTarget = Annotated[list[Path] | None, _option("--valid-target", "FILE", "Its translation.", VALIDATION)]
ValidCorpus = Annotated[
    list[str] | None, _option("--valid-corpus", "FILE", "Pairs to validate on, in any --corpus format.", VALIDATION)
]


def chosen_data(
    source: list[Path] | None,
    target: list[Path] | None,
    corpus: list[str] | None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    columns: str | None = None,
    encoding: str | None = None,
    valid_source: list[Path] | None = None,
    valid_target: list[Path] | None = None,
    valid_corpus: list[str] | None = None,
) -> "tuple[Data, Data | None]":
    """The training data that the options name, and the validation data if they name any."""
    from dataclasses import replace

    from seq2seq.corpora.data import Data

    if not (source or target or corpus):
        raise BadParameter("name the data with --source and --target, or with --corpus")
    if len(source or ()) != len(target or ()):
        raise BadParameter("give one --target for each --source")
    if len(valid_source or ()) != len(valid_target or ()):
        raise BadParameter("give one --valid-target for each --valid-source")
    reading = Data(source_lang=source_lang, target_lang=target_lang, columns=columns, encoding=encoding)
    training = replace(reading, source=source or (), target=target or (), corpus=corpus or ())
    validation = replace(reading, source=valid_source or (), target=valid_target or (), corpus=valid_corpus or ())
    return training, validation if valid_source or valid_corpus else None
