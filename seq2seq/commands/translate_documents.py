"""`seq2seq translate` on a document, a catalogue or a folder of them."""

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from seq2seq.commands.console import progress_bar
from seq2seq.commands.pipe import stdin_blocks
from seq2seq.corpora.folders import listed
from seq2seq.corpora.lines import plain_name, read_bytes
from seq2seq.documents import Format
from seq2seq.documents.catalogues import Catalogue, WrongModel
from seq2seq.documents.document import Document, Summary, read_whole
from seq2seq.documents.formats import CATALOGUES, format_named, recognise, way_round
from seq2seq.documents.outputs import (
    check_catalogue_output,
    check_document_output,
    check_output,
    is_in_place,
    remember_draft,
)
from seq2seq.documents.translating import read_document, translate_document
from seq2seq.errors import Seq2SeqError
from seq2seq.files import open_output, writing
from seq2seq.translator import Translator

log = logging.getLogger(__name__)


Bar = Callable[..., None]


@dataclass
class Job:
    translator: Translator
    search: dict[str, Any]
    resources: list[Path]  # the models, the memories and the glossary
    encoding: str | None
    min_confidence: float
    shows_bar: bool

    def file(self, input: Path | None, output: Path | None, format: Format) -> None:
        if format == "docx" and output is None and os.isatty(1):
            raise Seq2SeqError("a Word file cannot be shown in a terminal. Name an --output")
        document = self._read(input, output, format)
        with self._bar(1, shown=output is not None or not os.isatty(1)) as bar:
            self._write(document, output, lambda share: bar(completed=share))
        log.info("%s: %s", document.unit.capitalize(), document.summary)
        if document.doubtful:
            log.info("The first doubtful ones: %s", ", ".join(dict.fromkeys(document.doubtful)))

    def folder(self, input: Path, output: Path | None, only: Format | None) -> None:
        """Mirror a tree. A file that fails does not stop the others."""
        if output is None or (output.exists() and not output.is_dir()):
            raise Seq2SeqError(f"{input} is a folder, so --output must name a folder too")
        if input.resolve().is_relative_to(output.resolve()) and not is_in_place(input, output):
            raise Seq2SeqError(f"{output} holds {input}, whose files could be replaced. Name a folder outside it")
        chosen, skipped = {}, dict[str, list[Path]]()
        for path in _files(input, output):
            format = format_named(plain_name(path))
            if reason := _reason_to_skip(path, format, only, is_in_place(input, output)):
                skipped.setdefault(reason, []).append(path.relative_to(input))
            elif format:
                chosen[path] = format

        summaries, written, failed, done = dict[str, Summary](), 0, 0, 0
        with self._bar(sum(path.stat().st_size for path in chosen)) as bar:
            for path, format in chosen.items():
                name, size = path.relative_to(input), path.stat().st_size
                bar(completed=done, description=path.name)
                try:
                    document = self._read(path, output / name, format)
                    with writing(output / name):
                        (output / name).parent.mkdir(parents=True, exist_ok=True)
                    self._write(document, output / name, _share_of(bar, done, size))
                    summaries[document.unit] = summaries.get(document.unit, Summary()) + document.summary
                    written += 1
                except WrongModel:
                    skipped.setdefault("for other languages", []).append(name)
                except Seq2SeqError as error:
                    log.warning("skipped %s: %s", name, error)
                    failed += 1
                done += size

        for reason, names in skipped.items():
            log.info("Skipped, %s: %s", reason, listed(list(map(str, names))))
        log.info("Files written to %s: %s", output, f"{written:,}")
        for unit, summary in summaries.items():
            log.info("%s: %s", unit.capitalize(), summary)
        if failed:
            raise Seq2SeqError(f"{failed:,} of the files in {input} could not be translated, and {written:,} were")
        if not written:
            raise Seq2SeqError(f"{input} holds no document or catalogue that this model can translate to {output}")

    def _read(self, input: Path | None, output: Path | None, format: Format) -> Document:
        check_output(input, output, format, self.resources)
        name = str(input or "the input")
        data = read_whole(read_bytes(input) if input else stdin_blocks(), name)
        document = read_document(
            data, name, self.translator, format=format, encoding=self.encoding, min_confidence=self.min_confidence
        )
        if isinstance(document, Catalogue):
            check_catalogue_output(document, format, input, output)
        else:
            check_document_output(output)
        return document

    def _write(self, document: Document, output: Path | None, progress: Callable[[float], None]) -> None:
        with open_output(output) as file:
            data = translate_document(document, self.translator, progress, **self.search)
            file.write(data)
        if not isinstance(document, Catalogue):
            remember_draft(data)

    def _bar(self, total: float, shown: bool = True) -> AbstractContextManager[Bar]:
        return progress_bar(total) if self.shows_bar and shown else nullcontext(lambda **_: None)


def _share_of(bar: Bar, start: int, size: int) -> Callable[[float], None]:
    return lambda share: bar(completed=start + share * size)


def _files(input: Path, output: Path) -> Iterator[Path]:
    """Every file, in order. A hidden folder or a link to one is given whole, and the output folder not at all."""
    for path in sorted(input.iterdir()):
        if not path.is_dir() or path.is_symlink() or path.name.startswith("."):
            yield path
        elif not is_in_place(path, output):
            yield from _files(path, output)


def _reason_to_skip(path: Path, format: Format | None, only: Format | None, in_place: bool) -> str | None:
    if path.name.startswith((".", "~$")):  # the second is Word's lock
        return "hidden"
    if not path.is_file():
        return "links to folders, and special files"
    if not format or way_round(plain_name(path)):
        return "in formats that are not read"
    if only and format != only:
        return f"not {only}"
    if in_place and (format not in CATALOGUES or plain_name(path).suffix.lower() == ".pot"):
        return "since only catalogues are filled in place"
    with suppress(Seq2SeqError):  # a file that cannot be read fails in its turn
        if format == "text" and recognise(next(read_bytes(path), b"")):
            return "not plain text"
    return None
