"""The reader for each kind of file."""

from pathlib import Path

from seq2seq.corpora.formats.bitext import PO_SUFFIXES, XLIFF_SUFFIXES, Bitext, Request
from seq2seq.corpora.lines import plain_name
from seq2seq.errors import Seq2SeqError

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
UNREAD = {".xls", ".ods", ".docx", ".pdf", ".parquet", ".xml", ".tbx", ".tar", ".tgz", ".zst"}


def suffix_of(path: Path) -> str:
    return plain_name(path).suffix.lower()


def open_file(path: Path, request: Request) -> list[Bitext]:
    """A file is one input, and a workbook one for each sheet. A reader's libraries are imported only with it."""
    match suffix_of(path):
        case ".xlsx":
            from seq2seq.corpora.formats.xlsx import read_xlsx

            return read_xlsx(path, request)
        case ".tmx":
            from seq2seq.corpora.formats.tmx import read_tmx as read
        case suffix if suffix in XLIFF_SUFFIXES:
            from seq2seq.corpora.formats.xliff import read_xliff as read
        case suffix if suffix in PO_SUFFIXES:
            from seq2seq.corpora.formats.po import read_po as read
        case ".mo":
            from seq2seq.corpora.formats.po import read_mo as read
        case suffix if suffix in JSON_SUFFIXES:
            from seq2seq.corpora.formats.jsonl import read_json as read
        case ".zip":
            from seq2seq.corpora.formats.aligned import read_zip as read
        case suffix if suffix in UNREAD:
            raise Seq2SeqError(
                f"cannot read {path}: {suffix} files are not supported. "
                "Give the pairs as a .csv, .tsv, .xlsx, .jsonl, .tmx, .xlf or .po file"
            )
        case _:
            from seq2seq.corpora.formats.delimited import read_delimited as read
    return [read(path, request)]
