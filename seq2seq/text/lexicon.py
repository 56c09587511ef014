"""Which source words a model knows: by a stored table of its corpus's words, or else by the pieces that spell them."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import islice

from seq2seq.text.characters import normalise
from seq2seq.text.tokenizer import Tokenizer

_MOST_WORDS = 60_000
_MOST_CHARACTERS = 20_000_000  # of the sources that are counted
# How many of a language's most frequent words are of a kind, and the least log-probability of such a word's piece.
_FUNCTION, _COMMON = (50, -7.0), (400, -9.0)
_WELL_KNOWN = 25  # occurrences, after which a model can be trusted to copy a name
_DIGITS = re.compile(r"\d+")


def count_words(sample: Sequence[tuple[str, str]]) -> bytes:
    """The table. Each line has a word, how often it occurs in the sources, and how often their targets copy it.

    Digits count as 0, so `0th` is a word. A sentence's first word counts in its usual case, and again as `^Word`.
    """
    import regex  # unlike re, it keeps combining marks within a word

    word = regex.compile(r"[\p{Cased}\d][\p{Cased}\p{M}\d]*+")
    counts, firsts, copies = Counter[str](), Counter[str](), Counter[str]()
    for source, target in sample[:: 1 + sum(len(source) for source, _ in sample) // _MOST_CHARACTERS]:
        if words := word.findall(source):
            firsts[words[0]] += 1
            counts.update(words[1:])
            copies.update([each for each in words if not each[0].islower() and each in target])
    for first, count in firsts.items():
        usual = first.lower() if counts[first.lower()] > counts[first] + copies[first] else first
        counts[usual] += count
        if usual != first:
            counts["^" + first] = count
    for tally in counts, copies:
        for numbered in [each for each in tally if not each.isalpha()]:
            count = tally.pop(numbered)
            tally[_DIGITS.sub("0", numbered)] += count
    ranked = sorted(counts.items(), key=lambda entry: (-entry[1], entry[0]))[:_MOST_WORDS]
    return "".join(f"{each}\t{count}\t{min(count, copies[each])}\n" for each, count in ranked if count > 1).encode()


def merge_tables(*tables: bytes) -> bytes:
    counts, copies = Counter[str](), Counter[str]()
    for table in tables:
        cells = table.decode().split()
        counts.update(dict(zip(cells[::3], map(int, cells[1::3]), strict=True)))
        copies.update(dict(zip(cells[::3], map(int, cells[2::3]), strict=True)))
    return "".join(f"{word}\t{count}\t{copies[word]}\n" for word, count in counts.most_common(_MOST_WORDS)).encode()


class Lexicon:
    """Words are asked about as they are written: case matters."""

    def __init__(self, tokenizer: Tokenizer, table: bytes | None = None) -> None:
        self.table = table
        self._tokenizer = tokenizer
        self._pieces = lru_cache(maxsize=1 << 16)(lambda word: tokenizer.encode([normalise(word)])[0])

    @cached_property
    def _cells(self) -> list[str]:
        return (self.table or b"").decode().split()

    @cached_property
    def _entries(self) -> dict[str, int]:
        """Each word's place among the cells. Its numbers are read when asked for, so that a first line is quick."""
        return dict(zip(self._cells[::3], range(0, len(self._cells), 3), strict=True))

    @cached_property
    def _ranks(self) -> dict[str, int]:
        """Of the commonest words, from 0."""
        return {word: rank for rank, word in enumerate(islice(filter(str.isalpha, self._entries), _COMMON[0]))}

    @cached_property
    def _endings(self) -> Counter[str]:
        return Counter(word[-4:] for word in self._entries if word.islower())

    def _entry(self, word: str) -> tuple[int, int]:
        place = self._entries.get(word if word.isascii() else normalise(word))
        return (0, 0) if place is None else (int(self._cells[place + 1]), int(self._cells[place + 2]))

    def count(self, word: str) -> int:
        return self._entry(word)[0]

    def knows(self, word: str) -> bool:
        if self.table is not None:
            return self.count(word) > 0
        pieces = self._pieces(word)  # a frequent word has likelier pieces than its length would give it
        if not word.islower():
            return len(pieces) == 1
        return len(pieces) <= 2 or -self._tokenizer.log_probability(pieces) < 1.5 * len(word) + 8

    def looks_derived(self, word: str) -> bool:
        """Whether a long word ends as many ordinary ones do, which a name seldom does: `authentication`."""
        return len(word) > 8 and self._endings[word[-4:]] >= 30

    def can_write(self, word: str) -> bool:
        """Whether the model can be trusted with a word that has capitals, to translate it or to copy it."""
        if self.table is not None:
            count, copied = self._entry(word)
            return count >= _WELL_KNOWN or count - copied >= max(2, copied)
        pieces = self._pieces(word)  # few and long, above all the first, as in `Russia n`
        if len(pieces) == 1 or not word.istitle():
            return len(pieces) == 1
        return 6 * len(pieces) < len(word) + len(self._tokenizer.pieces(pieces[:1])[0]) + 2

    def is_seldom_seen(self, word: str) -> bool:
        return 0 < self.count(word) < _WELL_KNOWN

    def translates(self, word: str) -> bool:
        """Whether the corpus shows that a word is translated, and not copied."""
        count, copied = self._entry(word)
        return count >= 5 and 3 * copied < count

    def copies(self, word: str) -> bool:
        count, copied = self._entry(word)
        return 2 * copied > count

    def is_function_word(self, word: str) -> bool:
        return self._is_among(word.lower(), *_FUNCTION)

    def is_common(self, word: str) -> bool:
        return self._is_among(word.lower(), *_COMMON)

    def _is_among(self, word: str, words: int, log_probability: float) -> bool:
        if self.table is not None:
            return self._ranks.get(word, words) < words
        pieces = self._pieces(word)
        return len(pieces) == 1 and self._tokenizer.log_probability(pieces) > log_probability

    def is_usual(self, word: str, lowered: str) -> bool:
        """Whether a word has its capital a good share of the time."""
        if self.table is not None:
            return 2 * self.count(word) >= self.count(lowered)
        with_capital, without = (self._tokenizer.log_probability(self._pieces(each)) for each in (word, lowered))
        return with_capital > without - 1

    def prefers_small(self, word: str, lowered: str) -> bool:
        """Whether a first word is well known in small letters, but seldom opens a sentence: `buy`, `B u y`."""
        if word == lowered or len(self._pieces(lowered)) > 1:
            return False
        if self.table is not None:
            return len(self._pieces(word)) > 1 and self.count("^" + word) + self.count(word) < _WELL_KNOWN
        return len(self._pieces(word)) > 2

    def usual_case(self, word: str, lowered: str) -> str:
        """The word in small letters, unless it is better known with a first capital or as an acronym."""
        spellings = [lowered, word[0] + lowered[1:], *([word] if word.isupper() else [])]
        if self.table is not None:
            return max(spellings, key=self.count)
        if len(word) == 1:  # one piece either way, so frequency tells `I` from `i` and `a` from `A`
            return max(spellings, key=lambda spelling: self._tokenizer.log_probability(self._pieces(spelling)))
        return min(spellings, key=lambda spelling: len(self._pieces(spelling)))
