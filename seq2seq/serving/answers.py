"""The answers to `POST /translate`."""

from itertools import islice
from typing import Any

from seq2seq.decoding.attention_maps import attention_maps
from seq2seq.documents.passages import Passage, translate_passages
from seq2seq.serving.forms import Query
from seq2seq.serving.html_text import html_passage
from seq2seq.serving.pairs import Pair
from seq2seq.translator import Translation, Translator

Answer = dict[str, Any]


def answer_queries(pair: Pair, queries: list[Query]) -> list[Answer]:
    """The plain queries share one search."""
    translator, beam = pair.translator, pair.beam
    passages = [
        html_passage(text) if query.format == "html" else Passage([text])
        for query in queries
        if not query.detailed
        for text in query.texts
    ]
    translations = iter(translate_passages(passages, lambda lines: translator.translate(lines, beam)))

    def plain(query: Query) -> Answer:
        answer = {"translatedText": query.shaped(list(islice(translations, len(query.texts))))}
        return answer | {"alternatives": query.shaped([[]] * len(query.texts))} if query.alternatives > 0 else answer

    return [_detailed(translator, beam, query) if query.detailed else plain(query) for query in queries]


def _detailed(translator: Translator, beam: int | None, query: Query) -> Answer:
    """A text's nth alternative takes the nth of each of its lines."""
    wanted = max(query.alternatives, 0) + 1
    found: dict[str, list[Translation]] = {}

    def search(lines: list[str]) -> list[str]:
        results = translator.nbest(lines, wanted, beam and max(beam, wanted), alignments=query.attention)
        found.update(zip(lines, results, strict=True))
        return lines

    def version(text: str, rank: int) -> tuple[str, list[Translation]]:
        chosen: list[Translation] = []

        def choose(lines: list[str]) -> list[str]:
            chosen.extend(found[line][min(rank, len(found[line]) - 1)] for line in lines)
            return [each.text for each in chosen]

        return translate_passages([Passage([text])], choose)[0], chosen

    translate_passages([Passage([text]) for text in query.texts], search)
    versions = [dict[str, list[Translation]]() for _ in query.texts]
    for text, distinct in zip(query.texts, versions, strict=True):
        for rank in range(wanted):
            distinct.setdefault(*version(text, rank))
    answer = {"translatedText": query.shaped([next(iter(each)) for each in versions])}
    if query.alternatives > 0:
        answer["alternatives"] = query.shaped([list(each)[1:] for each in versions])
    if query.attention:
        answer["attention"] = query.shaped([list(map(_maps, each.values())) for each in versions])
    if query.details:
        answer["details"] = query.shaped([[[] for _ in each] for each in versions])
    return answer


def _maps(lines: list[Translation]) -> list[Answer]:
    return [
        {"source": source, "target": target, "weights": [[round(weight, 2) for weight in row] for row in weights]}
        for line in lines
        for source, target, weights in attention_maps(line)
    ]
