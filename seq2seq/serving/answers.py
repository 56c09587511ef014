"""What LibreTranslate's `POST /translate` asks for, and its answers."""

from itertools import islice
from typing import Any, Literal

from pydantic import BaseModel, Field

from seq2seq.decoding.attention_maps import attention_maps
from seq2seq.documents.passages import Passage, translate_passages
from seq2seq.serving.html_text import html_passage
from seq2seq.translator import Translation, Translator

MOST_ALTERNATIVES = 10
_LINE_WEIGHT = 20  # what a line costs beyond its characters

Answer = dict[str, Any]


class Text(BaseModel):
    q: str | list[str]

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q

    def shaped(self, values: list[Any]) -> Any:
        """One value for a string, and a list for a list."""
        return values[0] if isinstance(self.q, str) else values


class Query(Text):
    source: str
    target: str
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(0, le=MOST_ALTERNATIVES)
    attention: bool = False  # our own addition

    @property
    def detailed(self) -> bool:
        return self.format == "text" and (self.alternatives > 0 or self.attention)

    @property
    def weight(self) -> int:
        """About the work that it takes, in characters."""
        characters = sum(len(text) + _LINE_WEIGHT * (1 + text.count("\n")) for text in self.texts)
        return characters * (3 if self.detailed else 1)


def answer_all(translator: Translator, beam: int | None, queries: list[Query]) -> list[Answer]:
    """The plain queries share one search."""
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
    return answer


def _maps(lines: list[Translation]) -> list[Answer]:
    return [
        {"source": source, "target": target, "weights": [[round(weight, 2) for weight in row] for row in weights]}
        for line in lines
        for source, target, weights in attention_maps(line)
    ]
