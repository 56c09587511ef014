"""Refusing an output that would cost the user something, before any work is done."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from seq2seq.corpora.downloads import cache_folder
from seq2seq.corpora.languages import base, is_code
from seq2seq.corpora.lines import plain_name, read_bytes
from seq2seq.documents.catalogues import Catalogue, WrongModel
from seq2seq.documents.document import Original, read_whole
from seq2seq.documents.formats import CATALOGUES, NAMES, Format, format_named, recognise, way_round
from seq2seq.documents.translating import parse
from seq2seq.errors import Seq2SeqError
from seq2seq.files import STDIN, descriptor_named, refuse_overwriting


def is_in_place(input: Path | None, output: Path | None) -> bool:
    return bool(input and output and input.exists() and output.exists() and input.samefile(output))


def check_output(input: Path | None, output: Path | None, format: Format, resources: Sequence[Path] = ()) -> None:
    """`resources` are the other files being read: those of the models and the memory, and the glossary."""
    if output is None or descriptor_named(output) == sys.stdout.fileno():
        if input and input.is_file() and os.path.samestat(input.stat(), os.fstat(sys.stdout.fileno())):
            raise Seq2SeqError(f"the translation would be added to its original, {input}. Name another file")
        return
    if output.is_dir():
        raise Seq2SeqError(f"{output} is a folder. Give --output the name of a file")
    if format in CATALOGUES and is_in_place(input, output):
        return
    if is_in_place(input, output):
        raise Seq2SeqError(
            f"the translation would replace its original, {input}. Name another --output: "
            "only PO and XLIFF files are filled in place"
        )
    refuse_overwriting(output, input or STDIN, *resources)
    if descriptor_named(output) is not None:  # it is appended to
        return

    name, start = plain_name(output), _start(output) if output.is_file() else b""
    if start.startswith(b'{"line": '):  # our own JSON Lines, which may be replaced
        start = b""
    named = format_named(name)
    if format == "text":  # lines may be saved under most names, but not over a document
        is_document = named not in (None, "text") or bool(way_round(name))
        misnamed = named in (*CATALOGUES, "docx") or (is_document and bool(start))
    else:
        misnamed = bool(way_round(name)) or named not in (None, format, "docx" if format == "docx" else "text")
    if misnamed:
        raise Seq2SeqError(
            f"the input is read as {NAMES[format]} and stays so, which the name {output} would hide. "
            "Give --output another ending, or name the input's format with --input-format"
        )
    found = recognise(start)
    if found and format not in found.formats:
        raise Seq2SeqError(f"{output} seems to be {found.what}, and would be lost. Name another file, or delete it")


def _start(path: Path) -> bytes:
    return next(read_bytes(path), b"")


def check_document_output(output: Path | None) -> None:
    """A document cannot show whether someone has worked on it, so only an untouched draft of ours is replaced."""
    if output is None or descriptor_named(output) is not None or not output.is_file() or not _start(output):
        return
    if not _receipt(read_bytes(output)).exists():
        raise Seq2SeqError(
            f"{output} was not written by seq2seq on this computer, or has been edited since, and would be lost. "
            "Name another file, or delete it"
        )


def remember_draft(data: bytes) -> None:
    receipt = _receipt([data])
    with suppress(OSError):  # without its receipt, a draft is only refused the next time
        receipt.parent.mkdir(parents=True, exist_ok=True)
        receipt.touch()


def _receipt(blocks: Iterable[bytes]) -> Path:
    """An empty file in the cache, named by the digest of a document that we wrote."""
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return cache_folder().with_name("drafts") / digest.hexdigest()


def check_catalogue_output(catalogue: Catalogue, format: Format, input: Path | None, output: Path | None) -> None:
    if output is None or descriptor_named(output) is not None:
        return
    source, wanted = catalogue.original.languages
    keeps_name = input is not None and input.name == output.name and plain_name(output).stem != source
    language = _language_named(output, by_name=output.is_file() or keeps_name)
    if language and wanted and base(language) != base(wanted):
        raise WrongModel(f"{output} is the place of a catalogue in {language}, but the model writes {wanted}")
    if not output.is_file() or is_in_place(input, output) or not _start(output).strip():
        return
    try:
        data = read_whole(read_bytes(output), output)
        existing = parse(Original(data, str(output), languages=catalogue.original.languages), format)
    except Seq2SeqError as error:
        raise Seq2SeqError(f"{error}. It is not replaced: name another file, or delete it") from None
    assert isinstance(existing, Catalogue)
    if lost := existing.translations() - catalogue.translations():
        raise Seq2SeqError(
            f"{output} holds translations or drafts that {catalogue.original.name} lacks ({len(lost):,} of them), and "
            f"they would be lost. To fill its gaps, use --input {output}; to start afresh, delete it"
        )
    if lost := existing.sources() - catalogue.sources():
        raise Seq2SeqError(
            f"{output} holds messages that {catalogue.original.name} lacks ({len(lost):,} of them), and they would "
            "be lost. Name another file, or delete it"
        )


def _language_named(path: Path, by_name: bool) -> str | None:
    """gettext's two layouts are `de/LC_MESSAGES/app.po` and `de.po`. A name that the user has just chosen says less."""
    folder, stem = path.absolute().parent, plain_name(path).stem
    if folder.name == "LC_MESSAGES":
        code = folder.parent.name.partition("@")[0]
        return code if is_code(code) else None
    return stem if by_name and re.fullmatch("[a-z]{2}(_[A-Z]{2})?", stem) and is_code(stem) else None
