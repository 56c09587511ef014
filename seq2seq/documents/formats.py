"""Which format a file has: by its name, and failing that, by how it starts."""

import re
from pathlib import PurePath
from typing import NamedTuple

import webencodings

from seq2seq.corpora.formats.bitext import PO_SUFFIXES, XLIFF_SUFFIXES
from seq2seq.documents import Format
from seq2seq.errors import Seq2SeqError

_SUFFIXES: dict[Format, tuple[str, ...]] = {
    "text": (".txt",),
    "po": PO_SUFFIXES,
    "xliff": XLIFF_SUFFIXES,
    "html": (".html", ".htm", ".xhtml"),
    "markdown": (".md", ".markdown", ".mdown", ".mkd"),
    "srt": (".srt",),
    "vtt": (".vtt",),
    "docx": (".docx",),
}
SUFFIXES = {suffix: format for format, suffixes in _SUFFIXES.items() for suffix in suffixes}
CATALOGUES = ("po", "xliff")
NAMES: dict[Format, str] = {
    "text": "plain text",
    "po": "PO",
    "xliff": "XLIFF",
    "html": "HTML",
    "markdown": "Markdown",
    "srt": "SubRip",
    "vtt": "WebVTT",
    "docx": "Word",
}

_TO_CATALOGUE = "Convert it to PO or XLIFF, translate that and convert it back: {} can"
_JSON = _TO_CATALOGUE.format("Translate Toolkit's json2po and po2json")
_XML = _TO_CATALOGUE.format("Translate Toolkit (android2po, ts2po, resx2po) or Okapi's tikal")
_FROM_CODE = "Extract its messages with xgettext or pybabel, and translate that catalogue"
_TO_WORD = "Save it as .docx, with Word or LibreOffice, and translate that"
_FROM_PDF = "Translate the document that it was made from, or take its text out with pdftotext"
_ENDINGS_REFUSED = {
    ".json .jsonl .ndjson .json5 .arb .ipynb": _JSON,
    ".xml .resx .tmx .tbx .svg .plist .stringsdict .xcstrings": _XML,
    ".yaml .yml .toml .ini .properties .strings .ftl .csv": _TO_CATALOGUE.format("Translate Toolkit"),
    ".rst .tex .adoc": _TO_CATALOGUE.format("po4a"),
    ".pptx .xlsx .xls .ppt .ods .odp .epub .idml": _TO_CATALOGUE.format("Okapi's tikal"),
    ".doc .odt .rtf": _TO_WORD,
    ".pdf": _FROM_PDF,
    ".py .js .jsx .tsx .vue .php .java .cpp .css": _FROM_CODE,
    ".mdx .rmd .qmd": "If it is mostly Markdown, add --input-format markdown",
    ".ass .ssa .sub .ttml .sbv": "Convert it to .srt or .vtt, as ffmpeg can, and translate that",
}
_REFUSED = {suffix: way for suffixes, way in _ENDINGS_REFUSED.items() for suffix in suffixes.split()}


class Kind(NamedTuple):
    """Something other than plain text."""

    what: str
    start: bytes  # a pattern
    way: str = ""  # to translate it, if that is not to name its format
    formats: tuple[Format, ...] = ()  # which may start so


_PROLOGUE = rb"(?s:<\?[^>]*+>\s*+|<!--.*?-->\s*+)*+"
_MARKUP: tuple[Format, ...] = ("html", "markdown")
_KINDS = [
    Kind("a PDF file", rb"%PDF-\d", _FROM_PDF),
    Kind("an RTF or old Office file", rb"\{\\rtf|\xd0\xcf\x11\xe0", _TO_WORD),
    Kind("a zip archive", rb"PK\x03\x04", "If it is a Word file, add --input-format docx", ("docx",)),
    Kind("compressed", rb"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ", "Unpack it, or give it as --input with its usual ending"),
    Kind("a compiled catalogue", rb"\xde\x12\x04\x95|\x95\x04\x12\xde", "Translate its PO file, or use msgunfmt"),
    Kind("a PO catalogue", rb'(?:#.*+\s*+)*+(?:msgctxt\s*+".*+\s*+)?msgid\s*+"', formats=("po",)),
    Kind("a program", rb"<\?php\s|#!/", _FROM_CODE, ("html",)),
    Kind("XLIFF", _PROLOGUE + rb"(?:<![^>]*+>\s*+)?<(?:\w++:)?xliff\b", formats=("xliff",)),
    Kind("an HTML page", rb"(?i)" + _PROLOGUE + rb"<(?:!doctype\s++)?(?:html|head|body)[\s>]", formats=_MARKUP),
    Kind(
        "XML", rb"<\?xml\s|" + _PROLOGUE + rb"<(?:resources\b|!DOCTYPE\s|[\w:]++\s++xmlns)", _XML, ("xliff", *_MARKUP)
    ),
    Kind("Markdown with front matter", rb"(?:---|\+\+\+)[ \r]*+\n\s*+[\w-]++ ?[:=]\s", formats=("markdown", "html")),
    Kind("WebVTT", rb"WEBVTT\b", formats=("vtt",)),
    Kind("SubRip", rb"\d++\s++\d++:\d\d:[\d,.]++ -->", formats=("srt",)),
    Kind("JSON", rb'(?:\[\s*+)?\{\s*+"[^"\n]*+"\s*+:|[\[{][ \t\r]*+\n\s*+(?:"|//|\w++:)|\["[^"\n]*+", ?"', _JSON),
    Kind("Markdown with a block of code", rb"(?ms)(?>.*?^```[\w+-]*+ *+\r?\n).*?^```", formats=("markdown", "html")),
    Kind("HTML with a block of code", rb"(?ms)(?>.*?^<pre\b)(?>.*?\n).*?</pre>", formats=_MARKUP),
]
_BINARY = Kind("binary", b"", "Only text can be translated")
_CONTROLS = re.compile("[\0-\x08\x0e-\x1a\x1c-\x1f]")
_AS_TEXT = "To translate its lines as they are, add --input-format text"


def format_named(name: PurePath) -> Format | None:
    return SUFFIXES.get(name.suffix.lower())


def way_round(name: PurePath) -> str | None:
    """How to translate a file whose ending names a format that is not read."""
    return _REFUSED.get(name.suffix.lower())


def choose_format(name: PurePath) -> Format:
    if way := way_round(name):
        raise Seq2SeqError(f"cannot translate {name}: {name.suffix} files are not read. {way}. {_AS_TEXT}")
    return format_named(name) or "text"


def recognise(start: bytes, encoding: str | None = None) -> Kind | None:
    """What a file is, if its first bytes are not those of plain text."""
    start = start[:65_536]
    text, _ = webencodings.decode(start, webencodings.lookup(encoding or "") or "utf-8")
    plain = text.lstrip().encode()
    for kind in _KINDS:
        if re.match(kind.start, start) or re.match(kind.start, plain):
            return kind
    # Text that is full of NUL may be UTF-16 or UTF-32, and has a message of its own.
    is_binary = len(_CONTROLS.findall(text)) > max(len(text) / 20, 8) and text.count("\0") <= len(text) / 4
    return _BINARY if is_binary else None


def refuse_unless(format: Format, start: bytes, name: object, encoding: str | None = None) -> None:
    """Any text parses as lines, HTML or Markdown, so only its start can show that it is something else."""
    kind = recognise(start, encoding)
    if kind and format not in kind.formats:
        way = kind.way or f"Add --input-format {kind.formats[0]}"
        raise Seq2SeqError(f"{name} seems to be {kind.what}, not {NAMES[format]}. {way}. {_AS_TEXT}")
