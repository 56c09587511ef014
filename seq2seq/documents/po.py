"""gettext catalogues. polib reads them; it would rewrap what it writes, so the text is edited in place."""

import gettext
import logging
import re
from collections.abc import Iterator
from pathlib import Path

import polib

from seq2seq.corpora.formats.po import declared_encoding, languages_of, load_catalogue
from seq2seq.corpora.languages import Languages, base
from seq2seq.corpora.lines import read_text
from seq2seq.documents.editing import Filled, check_languages, encoded_like, newline_of, spliced
from seq2seq.documents.passages import Code, Passage, Translate, translate_passages
from seq2seq.documents.placeholders import with_codes
from seq2seq.errors import Seq2SeqError

log = logging.getLogger(__name__)

_LINE_START = r"(?<![^\r\n])[ \t]*+"
_STRINGS = r'"(?:[^"\\\r\n]|\\.)*+"(?:\s*+"(?:[^"\\\r\n]|\\.)*+")*+'
_MSGSTR = re.compile(rf"{_LINE_START}(msgstr(?:\[(\d+)\])?\s*+{_STRINGS})")
_NEXT_MSGSTR = re.compile(rf"\s*+(msgstr\[(\d+)\]\s*+{_STRINGS})")
_HEADER = re.compile(rf'{_LINE_START}msgid\s++""\s++msgstr\s*+({_STRINGS})')
_FLAGS = re.compile(rf"{_LINE_START}#,(?=[ \t]*+\S)")
_AFTER_FLAGS = re.compile(rf"{_LINE_START}(?:#\||msgctxt|msgid)")
_PLURAL_FORMS = re.compile(r"nplurals\s*=\s*([1-9])\s*;\s*plural\s*=([^;]+)")
_PRINTF_FLAGS = {f"{name}-format" for name in ("c", "objc", "python", "php", "perl", "awk", "javascript", "ruby")}
_NOT_MESSAGES = ("translator-credits", "translator_credits")


def fill_po(path: Path, encoding: str | None, model: Languages, translate: Translate) -> Filled:
    encoding = encoding or declared_encoding(path)
    catalogue, text = load_catalogue(path, encoding), "".join(read_text(path, encoding))
    declared = languages_of(catalogue)
    check_languages(path, declared, model)
    header = {name.lower(): value for name, value in catalogue.metadata.items()}
    messages = list(filter(_is_untranslated, catalogue))

    missing = {}  # the header's fields that a template leaves open
    if not declared.target and model.target:
        missing["Language"] = model.target.replace("-", "_")
    if not re.search(r"charset=(?!CHARSET)", header.get("content-type", "")):
        missing["Content-Type"] = f"text/plain; charset={encoding.upper()}"
    counts: list[list[int]] = []
    if any(message.msgid_plural for message in messages):
        if not _PLURAL_FORMS.search(rule := header.get("plural-forms", "")):
            rule = missing["Plural-Forms"] = _usual_plurals(path, declared.target or model.target)
        counts = _counts_by_form(path, rule)

    sources = [_sources(message, counts) for message in messages]
    passages = [
        _passage(source, message) for message, forms in zip(messages, sources, strict=True) for source in forms.values()
    ]
    translations = iter(translate_passages(passages, translate))
    newline, line_starts = newline_of(text), [0, 0, *(end.end() for end in re.finditer("\r\n|\r|\n", text))]
    edits: list[tuple[int, int, str]] = []
    for message, forms in zip(messages, sources, strict=True):
        filled = {form: next(translations) for form in forms}
        edits += _edits(text, line_starts[message.linenum], message, filled, newline)
    text = _with_fields(spliced(text, edits), missing, newline) if messages else text
    try:
        return Filled(encoded_like(path, text, encoding), len(messages))
    except UnicodeEncodeError:
        log.warning("%s cannot spell the translations, so the catalogue is now in UTF-8", encoding)
        text = _with_fields(text, {"Content-Type": "text/plain; charset=UTF-8"}, newline)
        return Filled(text.encode(), len(messages))


def _is_untranslated(message: polib.POEntry) -> bool:
    if message.obsolete or not message.msgid.strip() or message.msgid in _NOT_MESSAGES:
        return False
    return not all(message.msgstr_plural.values()) if message.msgstr_plural else not message.msgstr


def _usual_plurals(path: Path, language: str | None) -> str:
    from babel.messages.plurals import PLURALS, get_plural

    if not language:
        raise Seq2SeqError(f"{path} has plurals, but no language to choose their forms. Set Language in its header")
    rule = str(get_plural(base(language) if base(language) in PLURALS else "en"))
    singular, *others = _counts_by_form(path, rule)
    if len(others) == 2 and not all(others):  # CLDR gives French and its kin a form for millions, which gettext omits
        return f"nplurals=2; plural=({'n > 1' if 0 in singular else 'n != 1'});"
    return rule


def _counts_by_form(path: Path, rule: str) -> list[list[int]]:
    """For each plural form, the small numbers that take it."""
    forms, expression = _PLURAL_FORMS.findall(rule)[0]
    try:
        form_of = gettext.c2py(" ".join(expression.split()))
        return [[count for count in range(200) if form_of(count) == form] for form in range(int(forms))]
    except (ValueError, ArithmeticError) as error:
        raise Seq2SeqError(f"{path} has a faulty Plural-Forms in its header: {error}") from None


def _sources(message: polib.POEntry, counts: list[list[int]]) -> dict[int, str]:
    """The text to translate for each empty form."""
    if not message.msgid_plural:
        return {0: message.msgid}
    one, many = (
        {piece for piece in with_codes(text) if isinstance(piece, Code)}
        for text in (message.msgid, message.msgid_plural)
    )

    def is_singular(numbers: list[int]) -> bool:  # Russian uses it for 21 too, where "One file" would not do
        return len(counts) > 1 and 1 in numbers and (max(numbers) == 1 or one == many)

    return {
        form: message.msgid if is_singular(numbers) else message.msgid_plural
        for form, numbers in enumerate(counts)
        if not message.msgstr_plural.get(form)
    }


def _passage(source: str, message: polib.POEntry) -> Passage:
    """In a format string, a sign that the model writes of its own accord must not open a placeholder."""
    printf = not _PRINTF_FLAGS.isdisjoint(message.flags)
    signs = "%" * printf + "{}" * ("python-brace-format" in message.flags)
    if not signs:
        return Passage(with_codes(source))
    return Passage(with_codes(source, printf), lambda text: re.sub(rf"([{signs}])\1?", r"\1\1", text))


def _edits(
    text: str, start: int, message: polib.POEntry, filled: dict[int, str], newline: str
) -> Iterator[tuple[int, int, str]]:
    """Write the forms of the message that begins at `start`, and mark it fuzzy."""
    found, body = _MSGSTR.search(text, start), _AFTER_FLAGS.search(text, start)
    if not found or not body:
        raise Seq2SeqError(f"the message on line {message.linenum} has no msgstr")
    if not message.fuzzy:
        flags = list(_FLAGS.finditer(text, start, found.start()))
        at, mark = (flags[-1].end(), " fuzzy,") if flags else (body.start(), "#, fuzzy" + newline)
        yield at, at, mark

    # polib leaves an escape such as \033 as it is, so its backslash must not be escaped again.
    backslash = r"\\" if r"\\" in text[body.start() : found.start()] else "\\"

    def field(form: int) -> str:
        lines = re.findall(r"[^\n]*\n|[^\n]+", filled.pop(form))
        strings = [f'"{polib.escape(line)}"'.replace(r"\\", backslash) for line in [""] * (len(lines) != 1) + lines]
        return (f"msgstr[{form}] " if message.msgid_plural else "msgstr ") + newline.join(strings)

    while found:
        if (form := int(found[2] or 0)) in filled:
            yield *found.span(1), field(form)
        elif form and not message.msgstr_plural.get(form):  # more forms than the language has
            yield *found.span(), ""
        end, found = found.end(), _NEXT_MSGSTR.match(text, found.end())
    yield end, end, "".join(newline + field(form) for form in list(filled))  # a template has only two forms


def _with_fields(text: str, fields: dict[str, str], newline: str) -> str:
    """Set fields of the header, which is added if there is none."""
    if not fields:
        return text
    header = _HEADER.search(text)
    if not header:
        return _with_fields(f'msgid ""{newline}msgstr ""{newline * 2}{text}', fields, newline)
    strings = header[1]
    for name, value in fields.items():
        line = f"{name}: {value}\\n"
        old = re.search(rf'(?i)(?:(?<=")|(?<=\\n)){name}:[^\\]*\\n', strings)
        strings = spliced(strings, [(*old.span(), line)]) if old else f'{strings}{newline}"{line}"'
    return spliced(text, [(*header.span(1), strings)])
