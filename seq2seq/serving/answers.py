"""The answers to `POST /translate`."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, groupby, islice, zip_longest
from typing import Any

from seq2seq.corpora.languages import Languages
from seq2seq.decoding.attention_maps import AttentionMap, attention_maps, word_maps
from seq2seq.decoding.budget import current_budget
from seq2seq.documents.document import Original
from seq2seq.documents.html import Page
from seq2seq.serving.forms import Query
from seq2seq.serving.pairs import LanguagePair
from seq2seq.text.items import Text, TranslatedText, written
from seq2seq.text.memory import Memory
from seq2seq.translator import Sentence, Translation

Answer = dict[str, Any]

_LINE_BREAKS = re.compile(r"([\n\r\v\f\x1c-\x1e\x85\u2028\u2029]\s*)")
CLOSE_SECOND = 0.6  # a word is also linked to a source word that has this share of its greatest weight
LEAST_WEIGHT = 0.2  # with which a source word that is nobody's first choice gets a link


def answer_queries(pair: LanguagePair, queries: list[Query]) -> list[Answer]:
    """The plain queries share one search."""
    translations = _translate(pair, [query for query in queries if not query.detailed])

    def plain(query: Query) -> Answer:
        answer = {"translatedText": query.shaped(list(islice(translations, len(query.texts))))}
        return answer | {"alternatives": query.shaped([[]] * len(query.texts))} if query.versions > 1 else answer

    return [_detailed(pair, query) if query.detailed else plain(query) for query in queries]


def _translate(pair: LanguagePair, queries: list[Query]) -> Iterator[str]:
    memory = pair.translator.memory
    original = Original(b"", "the text", languages=Languages(pair.translator.source_lang, pair.translator.target_lang))
    sources = [
        Page(text, original) if query.format == "html" else _Plain(text, memory)
        for query in queries
        for text in query.texts
    ]
    found = iter(pair.translator.translate_texts([text for each in sources for text in each.texts], pair.beam))
    return (each.written(list(islice(found, len(each.texts)))) for each in sources)


class _Plain:
    """Kept whole, since syntax may span lines. Only the lines that the memory holds are set apart."""

    def __init__(self, text: str, memory: Memory | None) -> None:
        self.parts = [text]
        if memory and not memory.match(text):
            self.parts = []
            for is_held, group in groupby(_LINE_BREAKS.split(text), lambda part: bool(memory.match(part))):
                lines = list(group)
                self.parts += lines if is_held else ["".join(lines)]
        self.texts: list[Text] = [[part] for part in self.parts]

    def written(self, translations: Sequence[TranslatedText]) -> str:
        return "".join(written(each.text) for each in translations)


def _detailed(pair: LanguagePair, query: Query) -> Answer:
    texts = [_Plain(text, pair.translator.memory).parts for text in query.texts]
    aligned = query.attention or query.details == "words"
    if aligned and (budget := current_budget.get()):
        budget.alignments = query.versions
    beam = max(pair.beam, query.versions)
    found = iter(pair.translator.nbest(chain(*texts), query.versions, beam, alignments=aligned, keep_lines=True))
    versions = [_versions(list(islice(found, len(parts)))) for parts in texts]

    answer = {"translatedText": query.shaped([next(iter(each)) for each in versions])}
    if query.versions > 1:
        answer["alternatives"] = query.shaped([list(each)[1:] for each in versions])
    if query.attention:
        answer["attention"] = query.shaped([list(map(_maps, each.values())) for each in versions])
    if query.details:
        answer["details"] = query.shaped(
            [[_details(parts, query.details) for parts in each.values()] for each in versions]
        )
    return answer


def _versions(parts: list[list[Translation]]) -> dict[str, list[Translation]]:
    """A text's different translations, each with its parts. The nth takes the nth of each part."""
    versions: dict[str, list[Translation]] = {}
    for rank in range(max(map(len, parts))):
        chosen = [choices[min(rank, len(choices) - 1)] for choices in parts]
        versions.setdefault("".join(each.text for each in chosen), chosen)
    return versions


def _maps(parts: list[Translation]) -> list[Answer]:
    return [
        {"source": source, "target": target, "weights": [[round(weight, 2) for weight in row] for row in weights]}
        for part in parts
        for source, target, weights in attention_maps(part)
    ]


def _details(parts: list[Translation], depth: str) -> list[Answer]:
    def described(sentence: Sentence, words: AttentionMap | None) -> Answer:
        confidence = round(sentence.confidence, 3)
        answer = {"source": sentence.source, "text": sentence.text, "confidence": confidence, "doubts": sentence.doubts}
        if words:
            answer |= {"sourceWords": words.source, "words": words.target, "links": links(words.weights)}
        return answer

    return [
        described(sentence, words)
        for part in parts
        for sentence, words in zip_longest(part.sentences, word_maps(part) if depth == "words" else ())
    ]


def links(attention: list[list[float]]) -> list[tuple[int, int]]:
    """(source word, word), from weights by word and then by source word."""
    found = set()
    for j, row in enumerate(attention):
        least = CLOSE_SECOND * max(row, default=0)
        found |= {(i, j) for i, weight in enumerate(row) if weight >= least}
    linked = {i for i, _ in found}
    for i, column in enumerate(zip(*attention, strict=True)):
        if i not in linked and max(column) >= LEAST_WEIGHT:
            found.add((i, column.index(max(column))))
    return sorted(found)
