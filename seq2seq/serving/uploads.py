"""The answers to `POST /translate_file`."""

import re
from pathlib import PurePath
from typing import NamedTuple

from seq2seq.documents.document import Summary
from seq2seq.documents.formats import SUFFIXES, way_round
from seq2seq.documents.translating import read_document
from seq2seq.errors import Seq2SeqError, TooLarge
from seq2seq.serving.forms import File, Limits
from seq2seq.serving.pairs import UNNAMED, LanguagePair

# Bytes that may be parsed, for each character of text that is allowed. With the usual limit, the densest markup of
# each format then takes up to 200 MB. Word's are those of its XML, unpacked.
_MARKUP_BYTES = {"markdown": 4, "html": 8, "docx": 60}
_OTHER_MARKUP_BYTES = 20


class Translated(NamedTuple):
    file: File
    summary: Summary


def check_format(name: str) -> None:
    """By the name alone, so that the refusal need not wait for a turn."""
    path = PurePath(name)
    if path.suffix.lower() not in SUFFIXES:
        way = way_round(path) or f"The server takes {', '.join(SUFFIXES)}"
        raise Seq2SeqError(f"Invalid request: file format not supported. {way}")


def translate_files(pair: LanguagePair, limits: Limits, files: list[File]) -> list[Translated]:
    return [_translate(pair, limits, file) for file in files]


def _translate(pair: LanguagePair, limits: Limits, file: File) -> Translated:
    share = _MARKUP_BYTES.get(SUFFIXES[PurePath(file.name).suffix.lower()], _OTHER_MARKUP_BYTES)
    try:
        document = read_document(
            file.content,
            file.name,
            pair.translator,
            max_bytes=2 * limits.file_bytes,
            max_markup=share * limits.characters,
        )
    except Seq2SeqError as error:
        raise type(error)(_without_options(str(error))) from None
    characters = sum(len(each) if isinstance(each, str) else 1 for text in document.texts for each in text)
    if characters > limits.characters:
        raise TooLarge(f"the file has {characters:,} characters of text, and the limit is {limits.characters:,}")
    found = pair.translator.translate_texts(document.texts, pair.beam, use_memory=not document.consulted_memory)
    content = document.write(found)
    return Translated(File(name=_translated_name(file.name, pair.target), content=content), document.summary)


def _without_options(message: str) -> str:
    """A visitor has no command line, so advice about its options is left out."""
    first, *advice = re.split(r"(?<=[.;]) ", message)
    kept = " ".join([first, *(each for each in advice if " --" not in f" {each}")]).rstrip(".;")
    return kept + ". Save it as UTF-8" if "--encoding" in message else kept


def _translated_name(name: str, language: str) -> str:
    """`guide.fr.md` for `guide.md`, so that saving it beside the original replaces nothing."""
    path = PurePath(name)
    suffix = ".po" if path.suffix.lower() == ".pot" else path.suffix
    return f"{path.stem}.{'translated' if language == UNNAMED else language}{suffix}"
