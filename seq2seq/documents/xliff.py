"""XLIFF 1.2 and 2.0, with the states that Trados and memoQ keep beside the standard's."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple
from xml.parsers import expat
from xml.sax.saxutils import escape

from lxml import etree

from seq2seq.corpora.formats import xliff
from seq2seq.corpora.formats.xliff import SEGMENTS, context_of, is_locked, languages_of, sentences_of
from seq2seq.corpora.formats.xml_stream import SEALED, XML_SPACE, Element, local_name
from seq2seq.documents.catalogues import AUTHOR, Catalogue, needs_review, note_on, weakest
from seq2seq.documents.document import Original
from seq2seq.documents.inline import text_of
from seq2seq.documents.messages import Message
from seq2seq.documents.xliff_inline import kept_at_starts, pieces_of, subflows, written
from seq2seq.documents.xml_editing import XmlEditor
from seq2seq.errors import Seq2SeqError
from seq2seq.text import items
from seq2seq.text.items import TranslatedText

MAX_ELEMENTS = 5000  # in a unit, whose sentences are each looked up among the others

# On <target> in XLIFF 1.2, and on <segment> in 2.0.
DRAFT_1 = {"state": "needs-review-translation", "state-qualifier": "mt-suggestion"}
MATCH_1 = {"state": "translated", "state-qualifier": "exact-match"}
DOUBTFUL_MATCH_1 = MATCH_1 | {"state": "needs-review-translation"}
DRAFT_2 = {"state": "initial", "subState": f"{AUTHOR}:needs-review"}
MATCH_2 = {"state": "translated", "subState": f"{AUTHOR}:memory"}

_DECLARED_ENCODING = re.compile(rb"""<\?xml[^>]*encoding\s*=\s*["']([\w.-]+)""")


class _Gap(NamedTuple):
    source: Element
    target: Element | None  # the element that awaits the translation, if there is one
    answer: tuple[Message, int] | TranslatedText  # its place among the model's translations, or what the memory has
    subflows: list["_Gap"]  # the texts within its codes


class Xliff(Catalogue):
    def __init__(self, original: Original) -> None:
        super().__init__(original)
        declared = _DECLARED_ENCODING.match(original.data)
        self._encoding = original.encoding or (declared[1].decode() if declared else "utf-8")
        text = original.decoded(self._encoding)
        try:
            root = etree.fromstring(text.encode(), etree.XMLParser(encoding="utf-8", **SEALED))
            self._editor = XmlEditor(text, root)
        except (etree.XMLSyntaxError, expat.ExpatError, ValueError) as error:
            raise Seq2SeqError(f"{original.name} is not well-formed XML: {' '.join(str(error).split())}") from None
        if local_name(root) != "xliff":
            raise Seq2SeqError(f"{original.name} is not XLIFF: its outermost element is <{local_name(root)}>")
        self._segments = list(root.iter(*(f"{{*}}{name}" for name in SEGMENTS)))
        for languages in dict.fromkeys(map(languages_of, self._segments)):
            self.check_languages(languages)
        if root.xpath(f"boolean(//*[local-name()='trans-unit' or local-name()='unit'][descendant::*[{MAX_ELEMENTS}]])"):
            raise Seq2SeqError(f"{original.name} has a unit of {MAX_ELEMENTS:,} elements or more, which is the limit")
        self._kept = kept_at_starts(root)
        self._gaps = {each: [self._gap(each, *pair) for pair in _untranslated(each)] for each in self._segments}
        self._new_notes: dict[Element, list[str]] = {}  # for each 2.0 unit that has no <notes>

    def sources(self) -> set[tuple[object, ...]]:
        return {(context_of(each), _words(source)) for each in self._segments for source in each.iterfind("{*}source")}

    def translations(self) -> set[tuple[object, ...]]:
        sides = [(each, each.find("{*}source"), each.find("{*}target")) for each in self._segments]
        return {
            (xliff.text_of(first), xliff.text_of(second), xliff.awaits_review(segment, first))
            for segment, source, target in sides
            if source is not None and target is not None
            for first, second in sentences_of(source, target)
            if not _is_open(segment, first, second)
        }

    def _gap(self, segment: Element, source: Element, target: Element | None) -> _Gap:
        text = text_of(pieces_of(self._editor, source, self._kept.get(source, set())))
        spacing = next(filter(None, (each.get(XML_SPACE) for each in (source, *source.iterancestors()))), None)
        flags = [f"{each.text}".strip() for each in segment.iterfind(".//{*}context[@context-type='x-po-flags']")]
        message = Message(text, " ".join(flags).replace(",", " ").split(), indented=spacing != "preserve")
        memory, inner = self.original.memory, [self._gap(segment, each, None) for each in subflows(source)]
        if memory and (match := memory.find(text, context_of(segment))):
            doubts = match.doubts + message.doubts_on(items.written(match.text))
            return _Gap(source, target, match._replace(doubts=doubts), inner)
        return _Gap(source, target, (message, self.ask(message)), inner)

    def _answer(self, gap: _Gap, translations: Sequence[TranslatedText]) -> TranslatedText:
        if isinstance(gap.answer, TranslatedText):
            answer = gap.answer
        else:
            message, number = gap.answer
            answer = translations[number]._replace(text=message.restored(translations[number].text))
        for subflow in gap.subflows:
            inner, place = self._answer(subflow, translations), self._editor.places[subflow.source]
            between = self._editor.between
            old, content = between(place.start, place.end), written(inner.text, self._editor.newline)
            new = between(place.start, place.inside) + content + between(place.closing, place.end)
            text = [
                replace(each, data=each.data.replace(old, new)) if isinstance(each, items.Item) and each.data else each
                for each in answer.text
            ]
            answer = weakest([answer, inner])._replace(text=text)
        return answer

    def write(self, translations: Sequence[TranslatedText]) -> bytes:
        for segment, gaps in self._gaps.items():
            filled = []
            for gap in gaps:
                if self.accepts(answer := self._answer(gap, translations)):
                    filled.append((gap, answer))
            if filled:
                self._fill(segment, filled)
        for unit, notes in self._new_notes.items():
            first = next(unit.iterchildren("{*}originalData", "{*}segment", "{*}ignorable"))
            self._editor.add_before(first, self._editor.element(unit, "notes", {}, "".join(notes)))
        return self.original.encoded(self._editor.text(), self._encoding, "xmlcharrefreplace")

    def _fill(self, segment: Element, filled: list[tuple[_Gap, TranslatedText]]) -> None:
        editor, target, verdict = self._editor, segment.find("{*}target"), weakest([each for _, each in filled])
        # A match vouches for its own sentence only.
        is_whole = target is None or len(filled) == len(sentences_of(segment.find("{*}source"), target))
        is_done, is_second_version = is_whole and not needs_review(verdict), local_name(segment) == "segment"
        marks = MATCH_1 if is_done else DOUBTFUL_MATCH_1 if verdict.from_memory else DRAFT_1
        if is_second_version:
            editor.set(segment, MATCH_2 if is_done else DRAFT_2)
            marks = {}
        for gap, answer in filled:
            if gap.target is None:
                spacing = {"xml:space": "preserve"} if gap.source.get(XML_SPACE) == "preserve" else {}
                content = written(answer.text, editor.newline)
                editor.add_after(gap.source, editor.element(gap.source, "target", spacing | marks, content))
            else:
                comments = "".join(f"<!--{each.text}-->" for each in gap.target.iter(etree.Comment))
                editor.set(target, marks)
                editor.fill(gap.target, comments + written(answer.text, editor.newline))
            self._mark_for_tools(segment, gap.source, answer)
        for gap, answer in filled:
            self._add_note(segment, gap.source if target is None else target, gap.source.get("mid"), answer)
        if (language := self.original.languages.target) and not languages_of(segment).target:
            holder, name = ("xliff", "trgLang") if is_second_version else ("file", "target-language")
            for element in segment.iterancestors(f"{{*}}{holder}"):
                editor.set(element, {name: language.replace("_", "-")})

    def _mark_for_tools(self, segment: Element, source: Element, answer: TranslatedText) -> None:
        origin = {"origin": "tm", "percent": "100"} if answer.from_memory else {"origin": "mt", "origin-system": AUTHOR}
        for state in xliff.trados_states(segment, source):
            self._editor.set(state, {"conf": "Draft" if needs_review(answer) else "Translated"} | origin)
        if segment.get(f"{xliff.MEMOQ}status"):
            prefix = next(prefix for prefix, name in segment.nsmap.items() if f"{{{name}}}" == xliff.MEMOQ)
            self._editor.set(
                segment, {f"{prefix}:status": "PreTranslated" if answer.from_memory else "MachineTranslated"}
            )

    def _add_note(self, segment: Element, after: Element, sentence: str | None, answer: TranslatedText) -> None:
        editor, note = self._editor, escape(note_on(answer))
        if local_name(segment) != "segment":
            note = f"sentence {escape(sentence)}: {note}" if sentence else note
            editor.add_after(after, editor.element(segment, "note", {"from": AUTHOR}, note))
            return
        unit = segment.getparent()
        if len(segments := unit.findall("{*}segment")) > 1:
            note = f"segment {escape(segment.get('id') or str(segments.index(segment) + 1))}: {note}"
        markup = editor.element(unit, "note", {"category": AUTHOR, "appliesTo": "target"}, note)
        if others := unit.findall("{*}notes/{*}note"):
            editor.add_after(others[-1], markup)
        else:
            self._new_notes.setdefault(unit, []).append(markup)


def _untranslated(segment: Element) -> Iterator[tuple[Element, Element | None]]:
    """What is still to be translated, each with the element that awaits it, if there is one."""
    source, segmented, target = (segment.find(f"{{*}}{name}") for name in ("source", "seg-source", "target"))
    if source is None or segment.get("approved") == "yes" or _state(segment) in ("final", "signed-off"):
        return
    pairs = [(source, target)] if target is None else sentences_of(source, target)
    if pairs[0][0] is source and segmented is not None:
        pairs = [(segmented, target)]
    for first, second in pairs:
        if _words(first) and not is_locked(segment, first) and (second is None or _is_open(segment, first, second)):
            yield first, second


def _state(segment: Element) -> str:
    target = segment.find("{*}target")
    return str((None if target is None else target.get("state")) or segment.get("state") or "").lower()


def _is_open(segment: Element, source: Element, target: Element) -> bool:
    """Whether a target awaits its translation. Many tools start one with its source's codes, or with all of it."""
    is_new = (
        _state(segment) in ("new", "needs-translation", "initial") and segment.get("subState") != DRAFT_2["subState"]
    )
    if is_new:
        return _words(target) in ("", _words(source))
    return not _words(target) and all(each.get("mtype") == "seg" for each in target.iterdescendants("*"))


def _words(element: Element) -> str:
    return str(element.xpath("string()")).strip()
