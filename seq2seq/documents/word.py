"""Word's .docx: a zip of XML parts. A paragraph's runs are rebuilt around its translation, and the rest is copied."""

import io
import zipfile
import zlib
from collections.abc import Sequence
from textwrap import shorten

from lxml import etree

from seq2seq.corpora.formats.xml_stream import SEALED, Element, local_name
from seq2seq.corpora.languages import Languages, likely_locale
from seq2seq.documents.document import Document, Original
from seq2seq.documents.inline import has_words, text_of
from seq2seq.documents.languages import relabelled
from seq2seq.documents.word_runs import is_untranslated, pieces_of, rebuild
from seq2seq.documents.xml_editing import for_xml
from seq2seq.errors import Seq2SeqError, TooLarge
from seq2seq.text.items import TranslatedText, written

MAX_MEMBERS = 10_000

_TYPES = "[Content_Types].xml"
_WORD_PARTS = ("header", "footer", "footnotes", "endnotes", "styles")
_PARTS = (".main+xml", ".core-properties+xml", *(f".wordprocessingml.{name}+xml" for name in _WORD_PARTS))
# Word declares a language for each of three groups of scripts. The attribute for the third group is `val`.
_EAST_ASIAN = "Hans Hant Jpan Kore"
_COMPLEX = "Arab Hebr Syrc Thaa Thai Laoo Khmr Mymr Tibt Sinh Deva Beng Guru Gujr Orya Taml Telu Knda Mlym"
_SCRIPT_GROUPS = dict.fromkeys(_EAST_ASIAN.split(), "eastAsia") | dict.fromkeys(_COMPLEX.split(), "bidi")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, NotImplementedError, RuntimeError, ValueError)


class Word(Document):
    def __init__(self, original: Original) -> None:
        super().__init__()
        self._places: list[tuple[Element, str | None]] = []  # a paragraph, or an element and its attribute
        try:
            self._members = _unpacked(original)
            self._parts = _parts({info.filename: data for info, data in self._members}, original)
        except (*_DAMAGE, etree.XMLSyntaxError) as error:
            raise Seq2SeqError(
                f"{original.name} is damaged, has a password or is not a Word file ({error}). "
                "Open it in Word or LibreOffice and save it as .docx"
            ) from None
        for root in self._parts.values():
            _relabel(root, original.languages)
            for paragraph in list(root.iter(f"{{{etree.QName(root).namespace}}}p")):
                if has_words(pieces := pieces_of(paragraph)):
                    self.texts.append(text_of(pieces))
                    self._places.append((paragraph, None))
            for picture in root.iter("{*}docPr"):
                for name in ("title", "descr"):
                    if has_words([picture.get(name)]):
                        self.texts.append([picture.get(name)])
                        self._places.append((picture, name))

    def write(self, translations: Sequence[TranslatedText]) -> bytes:
        self.count(translations, lambda number: f'"{shorten(written(translations[number].text), 40)}"')
        for (element, attribute), text, translation in zip(self._places, self.texts, translations, strict=True):
            if attribute:
                element.set(attribute, for_xml(written(translation.text)))
            elif translation.text != text:
                rebuild(element, translation.text)
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w") as archive:
            for info, data in self._members:
                if info.filename in self._parts:
                    tree = self._parts[info.filename].getroottree()
                    data = etree.tostring(tree, xml_declaration=True, encoding="UTF-8", standalone=True)
                archive.writestr(info, data)
        return packed.getvalue()


def _relabel(root: Element, languages: Languages) -> None:
    """Declare the target language wherever the source's is declared: in styles, runs and the file's properties."""
    if not (languages.source and languages.target):
        return
    source, target = likely_locale(languages.source), likely_locale(languages.target)
    prefix = f"{{{etree.QName(root).namespace}}}"
    old, new = (prefix + _SCRIPT_GROUPS.get(each.script, "val") for each in (source, target))
    for setting in root.iter(f"{prefix}lang"):
        if relabelled(setting.get(old, ""), languages) and not is_untranslated(setting):
            setting.set(new, target.with_region("-"))
    for declared in root.iterchildren("{http://purl.org/dc/elements/1.1/}language"):
        if relabelled(declared.text or "", languages):
            declared.text = target.with_region("-")


def _unpacked(original: Original) -> list[tuple[zipfile.ZipInfo, bytes]]:
    with zipfile.ZipFile(io.BytesIO(original.data)) as archive:
        members = archive.infolist()
        if len(members) > MAX_MEMBERS or sum(info.file_size for info in members) > original.max_bytes:
            raise TooLarge(
                f"{original.name} unpacks to more than {original.max_bytes:,} bytes or {MAX_MEMBERS:,} parts, "
                "which are the limits"
            )
        if any(info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for info in members):
            raise ValueError("it is compressed as Word never does")
        # Asking for the stated size bounds the memory, even if the statement is false.
        return [(info, archive.open(info).read(info.file_size + 1)) for info in members]


def _parts(members: dict[str, bytes], original: Original) -> dict[str, Element]:
    """The body, headers, footers, notes, styles and properties, by their names in the archive."""
    parser = etree.XMLParser(**SEALED)
    original.check_markup(len(members[_TYPES]))
    types = etree.fromstring(members[_TYPES], parser)
    names = {each.get("PartName", "").lstrip("/") for each in types if each.get("ContentType", "").endswith(_PARTS)}
    names.add("word/document.xml")  # some programs give it the default type
    original.check_markup(sum(len(members.get(name, b"")) for name in {_TYPES, *names}))
    parts = {name: etree.fromstring(data, parser) for name, data in members.items() if name in names}
    if not any(local_name(root) == "document" for root in parts.values()):
        raise ValueError("it has no body")
    return parts
