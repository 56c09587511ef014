"""Terms that must be translated in one given way."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from seq2seq.errors import Seq2SeqError
from seq2seq.text.characters import UNSPACED, normalise, one_line
from seq2seq.text.masked import Found


class Glossary:
    """Finds whole terms, the longest first, in a time that does not grow with their number.

    A term in lower case matches in any case. One with capitals matches as written or all in capitals,
    so that `US` leaves `us` alone. Of two entries for one term, the first counts.
    """

    def __init__(self, terms: Mapping[str, str] | Iterable[tuple[str, str]]) -> None:
        import regex  # unlike re, it keeps combining marks within a word

        self._token = regex.compile(rf"(?:[^\W{UNSPACED}]|(?<=\d)[.,](?=\d))+|\S")
        self._terms: dict[str, dict[str, str]] = {}  # by lower case, then as written
        self._beginnings: set[str] = set()  # each term up to the end of each of its tokens, in lower case
        for entry in terms.items() if isinstance(terms, Mapping) else terms:
            if not isinstance(entry, tuple | list) or [type(each) for each in entry] != [str, str]:
                raise Seq2SeqError(f"a glossary's entry is a term and its translation, not {entry!r:.60}")
            source, target = normalise(one_line(entry[0])), one_line(entry[1]).strip()
            if source and target:
                self._terms.setdefault(source.lower(), {}).setdefault(source, target)
                self._beginnings.update(source[: token.end()].lower() for token in self._token.finditer(source))

    @classmethod
    def read(
        cls, path: Path, source_lang: str | None = None, target_lang: str | None = None, columns: str | None = None
    ) -> "Glossary":
        """From a file in any of the formats that a corpus may have."""
        from seq2seq.corpora.data import Data, read_pairs
        from seq2seq.corpora.languages import for_a_model

        data = Data(corpus=[str(path)], source_lang=source_lang, target_lang=target_lang, columns=columns)
        with for_a_model(data.languages):
            glossary = cls(read_pairs(data))
        if not len(glossary):
            raise Seq2SeqError(f"{path} holds no terms. Write a term, a tab and its translation on each line.")
        return glossary

    def __len__(self) -> int:
        return sum(map(len, self._terms.values()))

    def may_match(self, text: str) -> bool:
        """A quick test: does any word of this text, in plain spelling, begin a term?"""
        return not self._beginnings.isdisjoint(map(str.lower, self._token.findall(text)))

    def find(self, text: str) -> Iterator[Found]:
        tokens = [token.span() for token in self._token.finditer(text)]
        done = 0
        for first, (start, _) in enumerate(tokens):
            longest = None
            for last in range(first, len(tokens) if start >= done else 0):
                phrase = normalise(text[start : tokens[last][1]])
                if phrase.lower() not in self._beginnings:
                    break
                if translation := self.translation(phrase):
                    longest = Found(start, tokens[last][1], "term", translation)
            if longest:
                done = longest.end
                yield longest

    def translation(self, phrase: str) -> str | None:
        entries = self._terms.get(phrase.lower(), {})
        fitting = (
            translation
            for term, translation in entries.items()
            if term.islower() or phrase in (term.upper(), term[0].upper() + term[1:])
        )
        return entries.get(phrase) or next(fitting, None)
