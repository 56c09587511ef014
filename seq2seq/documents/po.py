"""gettext catalogues. The text is edited in place, so that nothing else is rewrapped or respelt."""

import logging
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from seq2seq.corpora.formats import po_syntax
from seq2seq.corpora.formats.po_syntax import counts_by_form, declared_encoding, parse_catalogue, quoted
from seq2seq.corpora.languages import base
from seq2seq.documents.catalogues import AUTHOR, Catalogue, needs_review, note_on, weakest
from seq2seq.documents.document import Original
from seq2seq.documents.editing import newline_of, spliced
from seq2seq.documents.messages import Message
from seq2seq.errors import Seq2SeqError
from seq2seq.text.items import TranslatedText, written

log = logging.getLogger(__name__)

_LINE_START = r"(?<![^\r\n])[ \t]*+"
_FLAGS = re.compile(rf"{_LINE_START}#,(?=[ \t]*+\S)")
_PREVIOUS = re.compile(rf"{_LINE_START}#\|")
_NOT_BY_TRANSLATORS = re.compile(rf"{_LINE_START}#[.:,=|]")
_OUR_NOTE = re.compile(rf"{_LINE_START}# {AUTHOR}: [^\r\n]*+\s*+")
_NOT_MESSAGES = ("translator-credits", "translator_credits")


class _Form(NamedTuple):
    message: Message
    answer: int | TranslatedText  # its place among the model's translations, or what the memory has


class Po(Catalogue):
    def __init__(self, original: Original) -> None:
        super().__init__(original)
        self._encoding = original.encoding or declared_encoding(original.data)
        self._file = parse_catalogue(original.decoded(self._encoding), original.name, self._encoding)
        self._newline = newline_of(self._file.text)
        untranslated = list(filter(_is_untranslated, self._file.messages))
        self._fields = self._missing_fields(any(entry.plural for entry in untranslated))
        rule = self._fields.get("Plural-Forms") or self._file.header.get("plural-forms", "")
        self._counts = (any(entry.plural for entry in untranslated) and counts_by_form(rule, original.name)) or []
        self._gaps = [(entry, self._forms(entry)) for entry in untranslated]

    def sources(self) -> set[tuple[object, ...]]:
        return {(each.context, each.source) for each in self._file.messages if each.source}

    def translations(self) -> set[tuple[object, ...]]:
        entries = self._file.messages
        return {(each.context, each.source, text, each.fuzzy) for each in entries for text in each.translations if text}

    def _missing_fields(self, has_plurals: bool) -> dict[str, str]:
        """The fields of the header that a template leaves open. An empty catalogue of the source language is one."""
        header, declared, model = self._file.header, self._file.languages, self.original.languages
        is_source = declared.target and model.source and base(declared.target) == base(model.source)
        is_template = not self.translations() and (is_source or not declared.target)
        if is_template and model.target and base(model.target) != base(model.source or ""):
            declared = declared._replace(target=None)
        self.check_languages(declared)

        fields, rule = {}, header.get("plural-forms", "")
        if not declared.target and model.target:
            fields["Language"] = model.target.replace("-", "_")
        if not re.search(r"charset=(?!CHARSET)", header.get("content-type", "")):
            fields["Content-Type"] = f"text/plain; charset={self._encoding.upper()}"
        is_english = is_template and "Language" in fields and re.search(r"plural=\(?n ?!= ?1\)?;?$", rule)
        if is_english or (has_plurals and not counts_by_form(rule, self.original.name)):
            fields["Plural-Forms"] = _usual_plurals(self.original.name, declared.target or model.target)
        return fields

    def _forms(self, entry: po_syntax.Message) -> dict[int, _Form]:
        """Each empty form, from the memory if that has it."""
        memory, context, forms = self.original.memory, entry.context or "", {}
        whole = memory and entry.plural and memory.match_plural(entry.source, entry.plural, len(self._counts), context)
        for form, source in _sources(entry, self._counts).items():
            message = Message([source], entry.flags)
            if whole:
                forms[form] = _Form(message, TranslatedText([whole.forms[form]], 1.0, whole.doubts, True))
            elif memory and (match := memory.match(source, context)):
                doubts = match.doubts + message.doubts_on(match.forms[0])
                if entry.plural and len(self._counts) > 2:
                    doubts.append("the memory lacks some plural forms")
                forms[form] = _Form(message, TranslatedText(list(match.forms), 1.0, doubts, True))
            else:
                forms[form] = _Form(message, self.ask(message))
        return forms

    def write(self, translations: Sequence[TranslatedText]) -> bytes:
        edits: list[tuple[int, int, str]] = []
        for entry, forms in self._gaps:
            answers, strings, is_sound = [], {}, True
            for form, (message, answer) in forms.items():
                if isinstance(answer, int):
                    answer = translations[answer]._replace(text=message.restored(translations[answer].text))
                    is_sound = is_sound and message.fits(written(answer.text))
                answers.append(answer)
                strings[form] = written(answer.text)
            if not is_sound:  # it could make the program fail
                self.summary.left += 1
            elif answers and self.accepts(verdict := weakest(answers)):
                edits += [*self._marks(entry, verdict), *self._fillings(entry, strings)]
        text = self._with_fields(spliced(self._file.text, edits), self._fields) if edits else self._file.text
        try:
            return self.original.encoded(text, self._encoding)
        except UnicodeEncodeError:
            log.warning("%s cannot spell the translations, so the catalogue is now in UTF-8", self._encoding)
            return self._with_fields(text, {"Content-Type": "text/plain; charset=UTF-8"}).encode()

    def _marks(self, entry: po_syntax.Message, verdict: TranslatedText) -> Iterator[tuple[int, int, str]]:
        """A translator's comment, which Poedit and Weblate show, and the fuzzy flag."""
        text, comments = self._file.text, (entry.start, entry.body)
        yield from ((*old.span(), "") for old in _OUR_NOTE.finditer(text, *comments))
        other = _NOT_BY_TRANSLATORS.search(text, *comments)
        at = other.start() if other else entry.body
        yield at, at, f"# {AUTHOR}: {note_on(verdict)}{self._newline}"
        if needs_review(verdict) and not entry.fuzzy:
            flags, previous = list(_FLAGS.finditer(text, *comments)), _PREVIOUS.search(text, *comments)
            at = flags[-1].end() if flags else previous.start() if previous else entry.body
            yield at, at, " fuzzy," if flags else "#, fuzzy" + self._newline

    def _fillings(self, entry: po_syntax.Message, strings: dict[int, str]) -> Iterator[tuple[int, int, str]]:
        def field(form: int) -> str:
            lines = re.findall(r"[^\n]*\n|[^\n]+", strings[form])
            name = f"msgstr[{form}] " if entry.plural else "msgstr "
            return name + self._newline.join(map(quoted, lines if len(lines) == 1 else ["", *lines]))

        places = self._file.fields(entry)
        for form, (start, end) in enumerate(places):
            if form in strings:
                yield start, end, field(form)
            elif not entry.translations[form]:  # more forms than the language has
                yield places[form - 1][1], end, ""
        # A template has only two forms.
        yield entry.end, entry.end, "".join(self._newline + field(form) for form in strings if form >= len(places))

    def _with_fields(self, text: str, fields: dict[str, str]) -> str:
        """Set fields of the header, which is added if there is none."""
        if not fields:
            return text
        header, newline = parse_catalogue(text, self.original.name).header_message, self._newline
        if not header:
            return self._with_fields(f'msgid ""{newline}msgstr ""{newline * 2}{text}', fields)
        strings = text[header.translations_start : header.end]
        for name, value in fields.items():
            line = f"{name}: {value}\\n"
            old = re.search(rf'(?i)(?:(?<=")|(?<=\\n)){name}:[^\\]*\\n', strings)
            strings = spliced(strings, [(*old.span(), line)]) if old else f'{strings}{newline}"{line}"'
        return spliced(text, [(header.translations_start, header.end, strings)])


def _is_untranslated(entry: po_syntax.Message) -> bool:
    is_message = not entry.obsolete and entry.source.strip() and entry.source not in _NOT_MESSAGES
    return bool(is_message) and not all(entry.translations)


def _usual_plurals(name: str, language: str | None) -> str:
    from babel.messages.plurals import PLURALS, get_plural

    if not language:
        raise Seq2SeqError(f"{name} has plurals, but no language to choose their forms. Set Language in its header")
    rule = str(get_plural(base(language) if base(language) in PLURALS else "en"))
    singular, *others = counts_by_form(rule, name) or [[]]
    if len(others) == 2 and not all(others):  # CLDR gives French and its kin a form for millions, which gettext omits
        return f"nplurals=2; plural=({'n > 1' if 0 in singular else 'n != 1'});"
    return rule


def _sources(entry: po_syntax.Message, counts: list[list[int]]) -> dict[int, str]:
    """The text to translate for each empty form."""
    if not entry.plural:
        return {0: entry.source}
    one, many = (set(re.findall(r"[%{$]\S{0,80}?[A-Za-z\d}](?!\w|\))", text)) for text in (entry.source, entry.plural))

    def is_singular(numbers: list[int]) -> bool:  # Russian uses it for 21 too, where "One file" would not do
        return len(counts) > 1 and 1 in numbers and (max(numbers) == 1 or one == many)

    return {
        form: entry.source if is_singular(numbers) else entry.plural
        for form, numbers in enumerate(counts)
        if not any(entry.translations[form : form + 1])
    }
