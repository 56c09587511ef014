"""gettext catalogues: PO files, and the MO files compiled from them."""

import re
import struct
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from seq2seq.corpora.formats import po_syntax
from seq2seq.corpora.formats.bitext import Bitext, Dropped, Entry, MessagePair, Pair, Request
from seq2seq.corpora.formats.po_syntax import Catalogue, counts_by_form, header_fields, parse_catalogue
from seq2seq.corpora.lines import read_bytes, read_text, within_line_limit
from seq2seq.errors import Seq2SeqError

# A header as tools write it: comments, an empty msgid, and strings up to a blank line.
HEADER = re.compile(r'(?:\s*+#.*+)*+\s*+msgid ""\s++msgstr(?:[ \t]*+".*+\n)++\r?\n')
MO_BYTE_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}


def read_po(path: Path, request: Request) -> Bitext:
    """Only the header is parsed until the entries are asked for, since a folder may hold a hundred languages."""
    encoding = request.encoding or po_syntax.declared_encoding(next(read_bytes(path), b""))

    @cache
    def whole() -> Catalogue:
        return parse_catalogue("".join(within_line_limit(read_text(path, encoding), path)), str(path), encoding)

    def entries() -> Iterator[Entry]:
        forms = PluralForms(whole().header, str(path))
        for message in whole().messages:
            for pair in forms.pairs(message.source, message.plural, message.translations, message.context):
                if message.obsolete:
                    yield Dropped.OBSOLETE
                elif not (pair[0].strip() and pair[1].strip()):
                    yield Dropped.EMPTY
                else:
                    yield Dropped.UNREVIEWED if message.fuzzy else pair

    head = HEADER.match(next(read_text(path, encoding), ""))
    catalogue = parse_catalogue(head[0], str(path), encoding) if head else whole()
    return Bitext(str(path), entries(), catalogue.languages).directed(request.languages)


def read_mo(path: Path, request: Request) -> Bitext:
    messages = dict(_compiled_messages(path))
    header = messages.pop(b"", b"")
    encoding = request.encoding or po_syntax.declared_encoding(header)

    def decoded(text: bytes) -> str:
        try:
            return text.decode(encoding)
        except (UnicodeError, LookupError):
            raise Seq2SeqError(f"{path} is not valid {encoding}. Name its encoding with --encoding") from None

    catalogue = Catalogue("", None, header_fields(header.decode("latin-1")), [])

    def entries() -> Iterator[Entry]:
        forms = PluralForms(catalogue.header, str(path))
        for key, value in messages.items():
            context, has_context, sources = decoded(key).rpartition("\x04")
            source, _, plural = sources.partition("\0")
            yield from forms.pairs(source, plural or None, decoded(value).split("\0"), context if has_context else None)

    return Bitext(str(path), entries(), catalogue.languages).directed(request.languages)


def _compiled_messages(path: Path) -> Iterator[tuple[bytes, bytes]]:
    """An MO file has a table of originals and one of translations, whose rows are a length and an offset."""
    damaged = Seq2SeqError(f"cannot read {path}: it is damaged, or not a compiled gettext catalogue")
    blocks = read_bytes(path)
    data = next(blocks, b"")
    order = MO_BYTE_ORDERS.get(data[:4])
    if not order or len(data) < 20:
        raise damaged
    data += b"".join(blocks)
    count, *tables = struct.unpack_from(f"{order}3I", data, 8)
    if max(tables) + 8 * count > len(data):
        raise damaged
    sides = [list(struct.iter_unpack(f"{order}2I", data[table : table + 8 * count])) for table in tables]
    for rows in sides:
        if sum(length for length, _ in rows) > len(data) or max(map(sum, rows), default=0) > len(data):
            raise damaged
    originals, translations = ([data[offset : offset + length] for length, offset in rows] for rows in sides)
    return zip(originals, translations, strict=True)


class PluralForms:
    """Which of a message's translations go with its two sources, by the header's rule."""

    def __init__(self, header: dict[str, str], name: str) -> None:
        self._rule, self._name = header.get("plural-forms", ""), name

    @cached_property
    def _forms(self) -> list[int]:
        """The forms for one thing and for three. Arabic has others before them, for none and for two."""
        counts = counts_by_form(self._rule, self._name) or [[1], [3]]
        found = (form for count in (1, 3) for form, numbers in enumerate(counts) if count in numbers)
        return list(dict.fromkeys(found))

    def pairs(self, source: str, plural: str | None, translations: list[str], context: str | None) -> list[Pair]:
        if plural is None and context is None:
            return [(source, translations[0])]
        if plural is None:
            pairs = [MessagePair((source, translations[0]))]
        else:
            targets = (translations[form] if form < len(translations) else "" for form in self._forms)
            pairs = [MessagePair(pair) for pair in zip((source, plural), targets, strict=False)]
        for pair in pairs:
            pair.context = context
            if plural is not None:
                pair.plural, pair.forms = plural, translations
        return [*pairs]
