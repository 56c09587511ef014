"""The syntax of PO files, as gettext reads it. Each message knows where it stands, so that it can be edited there."""

import codecs
import gettext
import re
from dataclasses import dataclass
from typing import NamedTuple

from seq2seq.corpora.languages import Languages
from seq2seq.errors import Seq2SeqError

_GAP = r"\s*+(?:\#~(?!\|)\s*+)*+"  # each line of an obsolete message starts with #~
_STRING = r'"[^"\\\n]*+(?:\\(?:\r\n|[\s\S])[^"\\\n]*+)*+"'
_STRINGS = rf"{_STRING}(?:{_GAP}{_STRING})*+"
_COMMENTS = rf"(?:(?:\#(?!~\s*+msg)[^\r\n]*+|domain\s*+{_STRING})\s*+)*+"
_FORM = re.compile(rf"{_GAP}(?P<field>msgstr\s*+(?:\[\s*+\d++\s*+\])?{_GAP}(?P<strings>{_STRINGS}))")
_MESSAGE = re.compile(
    rf"""\s*+ (?P<comments> {_COMMENTS} ) (?P<obsolete> \#~\s*+ )?
         (?: msgctxt {_GAP} (?P<context>{_STRINGS}) {_GAP} )?
         msgid {_GAP} (?P<source>{_STRINGS}) {_GAP}
         (?: msgid_plural {_GAP} (?P<plural>{_STRINGS}) {_GAP} )?
         (?P<fields> (?(plural) (?:{_GAP} msgstr \s*+ \[\s*+\d++\s*+\] {_GAP} {_STRINGS})++
                              | msgstr {_GAP} (?P<translation>{_STRINGS}) ) )""",
    re.VERBOSE,
)
_ONE_STRING = re.compile(_STRING)
_TRAILER = re.compile(rf"\s*+{_COMMENTS}")
_FLAGS = re.compile(r"(?<![^\r\n])[ \t]*+#[,=!]([^\r\n]*)")
_ESCAPE = re.compile(r"(?P<bytes>(?:\\[0-7]{1,3}|\\x[0-9A-Fa-f]{1,2})+)|\\(?P<sign>\r\n|[\s\S])")
_NAMED = dict(zip('abfnrtv"\\', '\a\b\f\n\r\t\v"\\', strict=True))
_UNESCAPED = _NAMED | {"\n": "", "\r\n": ""}  # a backslash may also join two lines
_ESCAPED = {code: f"\\{code:03o}" for code in range(32)} | {ord(sign): f"\\{name}" for name, sign in _NAMED.items()}
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")


class Message(NamedTuple):
    context: str | None
    source: str
    plural: str | None
    translations: list[str]  # one, or one for each plural form
    flags: list[str]
    obsolete: bool
    # Offsets into the text: start <comments> body <msgctxt, msgid> translations_start <each msgstr> end
    start: int
    body: int
    translations_start: int
    end: int

    @property
    def fuzzy(self) -> bool:
        return "fuzzy" in self.flags


@dataclass(frozen=True)
class Catalogue:
    text: str
    header_message: Message | None
    header: dict[str, str]  # by names in lower case
    messages: list[Message]  # without the header

    @property
    def languages(self) -> Languages:
        codes = (self.header.get(name, "").partition("@")[0].strip() for name in ("x-source-language", "language"))
        return Languages(*(code or None for code in codes))

    def fields(self, message: Message) -> list[tuple[int, int]]:
        """Where each msgstr of a message starts and ends."""
        return [form.span("field") for form in _FORM.finditer(self.text, message.translations_start, message.end)]


def declared_encoding(start: bytes) -> str:
    """The charset that the header names in a file's first bytes. A template names none, and is taken as UTF-8."""
    declared = re.search(rb'(?:^|["\n]|\\n)Content-Type:[^"\n]*charset=\s*([\w:.-]+)', start, re.IGNORECASE)
    try:
        return codecs.lookup(declared[1].decode()).name if declared else "utf-8"
    except LookupError:
        return "utf-8"


def parse_catalogue(text: str, name: str, encoding: str = "utf-8") -> Catalogue:
    """`encoding` is that of the bytes which a string spells as numbers."""

    def character(escape: re.Match[str]) -> str:
        if escape["sign"]:
            return _UNESCAPED.get(escape["sign"], escape[0])
        numbers = (int(each[1:], 16) if each[0] == "x" else int(each, 8) for each in escape[0].split("\\")[1:])
        return bytes(number % 256 for number in numbers).decode(encoding, "replace")

    def unquoted(strings: str) -> str:
        if strings.count('"') == 2 and "\\" not in strings:
            return strings[1:-1]
        escaped = "".join([string[1:-1] for string in _ONE_STRING.findall(strings)])
        usual = escaped.replace('\\"', '"').replace("\\n", "\n")  # right unless a backslash is left
        return _ESCAPE.sub(character, escaped) if "\\" in usual else usual

    messages, done = [], 0
    while found := _MESSAGE.match(text, done):
        comments, obsolete, context, source, plural, fields, translation = found.groups()
        done = found.end()
        messages.append(
            Message(
                context and unquoted(context),
                unquoted(source),
                plural and unquoted(plural),
                [unquoted(form["strings"]) for form in _FORM.finditer(fields)] if plural else [unquoted(translation)],
                " ".join(_FLAGS.findall(comments)).replace(",", " ").split() if comments else [],
                obsolete is not None,
                *found.span("comments"),
                *found.span("fields"),
            )
        )
    trailer = _TRAILER.match(text, done)
    if trailer and trailer.end() < len(text):
        line = text.count("\n", 0, trailer.end()) + 1
        raise Seq2SeqError(f"cannot read {name}: the entry at line {line} is not in the syntax of a PO file")
    header = next((each for each in messages if not each.source and each.context is None and not each.obsolete), None)
    fields = header_fields(header.translations[0]) if header else {}
    return Catalogue(text, header, fields, [each for each in messages if each is not header])


def header_fields(header: str) -> dict[str, str]:
    lines = (line.partition(":") for line in header.split("\n"))
    return {name.strip().lower(): value.strip() for name, colon, value in lines if colon}


def quoted(text: str) -> str:
    return f'"{text.translate(_ESCAPED)}"'


def counts_by_form(rule: str, name: str) -> list[list[int]] | None:
    """For each plural form, the small numbers that take it. None if `rule` is not a Plural-Forms."""
    found = _PLURAL_FORMS.search(rule)
    if not found:
        return None
    try:
        form_of = gettext.c2py(" ".join(found[2].split()))
        return [[count for count in range(200) if form_of(count) == form] for form in range(int(found[1]))]
    except (ValueError, ArithmeticError) as error:
        raise Seq2SeqError(f"{name} has a faulty Plural-Forms in its header: {error}") from None
