"""`fill_catalogue`: from a file with gaps to one without."""

import logging
from pathlib import Path

from seq2seq.corpora.formats.bitext import PO_SUFFIXES, XLIFF_SUFFIXES, Pair
from seq2seq.corpora.languages import Languages
from seq2seq.corpora.lines import plain_name
from seq2seq.documents.accelerators import keeping_accelerators
from seq2seq.documents.passages import Translate
from seq2seq.errors import Seq2SeqError
from seq2seq.files import open_output

log = logging.getLogger(__name__)


def catalogue_format(path: Path) -> str | None:
    suffix = plain_name(path).suffix.lower()
    return "PO" if suffix in PO_SUFFIXES else "XLIFF" if suffix in XLIFF_SUFFIXES else None


def fill_catalogue(
    path: Path, output: Path | None, languages: Languages, translate: Translate, encoding: str | None = None
) -> None:
    """Translate what is untranslated and mark it for review. `output` may be `path`; None is stdout."""
    if catalogue_format(path) == "PO":
        from seq2seq.documents.po import fill_po as fill
    else:
        from seq2seq.documents.xliff import fill_xliff as fill

    if output and catalogue_format(output) not in (None, catalogue_format(path)):
        raise Seq2SeqError(f"{path} is {catalogue_format(path)} and stays so; give --output the same ending")
    if output and output.is_file() and catalogue_format(output) and not output.samefile(path):
        theirs = _finished(output, None)
        if theirs and (lost := theirs - _finished(path, encoding)):
            raise Seq2SeqError(
                f"{output} holds translations that {path} lacks ({len(lost):,} of them), and they would be lost. "
                f"To fill its gaps, use --input {output}; to start afresh, delete it"
            )
    content, entries = fill(path, encoding, languages, keeping_accelerators(translate))
    with open_output(output) as file:
        file.write(content)
    log.info("Entries translated and marked for review: %s", f"{entries:,}")


def _finished(path: Path, encoding: str | None) -> set[Pair]:
    """The translations that await no review."""
    from seq2seq.corpora.data import Data, open_inputs

    if not path.stat().st_size:
        return set()
    (catalogue,) = open_inputs(Data(corpus=[str(path)], encoding=encoding))
    return {entry for entry in catalogue.entries if isinstance(entry, tuple)}
