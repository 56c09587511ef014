"""Lessons that a corpus may lack: carrying stand-ins to the right place, and translating a single word."""

import zlib
from collections import Counter
from collections.abc import Iterator

import numpy as np
import regex

from seq2seq.text.characters import UNSPACED
from seq2seq.text.pairs import MaskedPair, Target
from seq2seq.text.spans import Masked, Span, join_marked
from seq2seq.text.tokenizer import MARK, STAND_INS

_LESSONS = 1500  # pairs wanted, within the shares below
_LEAST_SHARE, _GREATEST_SHARE = 0.02, 0.15
_FUNCTION_WORDS = 12  # the most frequent words of a language, which a stand-in should not replace
_MEETINGS = 3_000_000  # pairs of words counted for the dictionary
_WORDS_TAKEN = (1, 1, 1, 2, 2, 3, 4, len(STAND_INS))

# Where a script has no spaces, every two neighbouring characters count as a word.
_WORD = regex.compile(rf"([^\W{UNSPACED}]{{3,}}+)|(?=([^\W\0-\u0dff\u10a0-\u177f\u1800-\u2e7f]{{2}})).")


class Teacher:
    def __init__(self, sample: list[tuple[str, str]]) -> None:
        share = min(max(_LESSONS / len(sample), _LEAST_SHARE), _GREATEST_SHARE) if sample else _LEAST_SHARE
        self._threshold = int(share * 2**32)
        self._dictionary = _dictionary(sample)
        self.word_pairs = _word_pairs(sample, self._dictionary)

    def chooses(self, source: str) -> bool:
        return _hash(source) < self._threshold

    def lesson(self, source: str, target: str) -> tuple[MaskedPair, int]:
        """The pair with stand-ins, and the number of its first one. It depends on the text alone."""
        dice = _dice(source)
        matches = self._matches(source, target)
        matches.sort(key=lambda _: next(dice))
        matches = sorted(matches[: _WORDS_TAKEN[next(dice) % len(_WORDS_TAKEN)]])
        # (place in the source, place in the target): an empty place inserts a stand-in.
        places = []
        for (start, end), (target_start, target_end) in matches:
            before = (start, start), (target_start, target_start)
            after = (end, end), (target_end, target_end)
            roll = next(dice) % 10  # as a pair of tags, as an emoji, or as a name, number or term
            places += (
                [before, after] if roll == 0 else [after] if roll == 1 else [((start, end), (target_start, target_end))]
            )
        roll = next(dice) % (12 if matches else 3)  # around the sentence, before it, after it
        if roll in (0, 1):
            places.insert(0, ((0, 0), (0, 0)))
        if roll in (0, 2):
            places.append(((len(source), len(source)), (len(target), len(target))))
        places = places[: len(STAND_INS)]

        inserted, replaced = Span("", "", "tag"), Span("", "")  # a tag is set apart from its neighbours
        marked = Target(target)
        for _, (start, end) in places:
            marked.take(start, end, replaced if end > start else inserted)
        masked = Masked(source).hide((start, end, replaced if end > start else inserted) for (start, end), _ in places)
        # Translation numbers stand-ins from the first, so the early ones need the most practice.
        first = next(dice) % len(STAND_INS) if next(dice) % 2 else 0
        return marked.paired_with(join_marked(masked.text.split(MARK), masked.spans)), first

    def _matches(self, source: str, target: str) -> list[tuple[tuple[int, int], tuple[int, int]]]:
        """The places of words that occur once on each side and translate each other, without overlaps."""
        in_target = _single_words(target)
        matches, taken, done = [], set[int](), 0
        for word, (start, end) in _single_words(source).items():
            place = in_target.get(self._dictionary.get(word, word))
            if place and start >= done and taken.isdisjoint(range(*place)):
                matches.append(((start, end), place))
                taken.update(range(*place))
                done = end
        return matches


def _word_pairs(sample: list[tuple[str, str]], dictionary: dict[str, str]) -> list[tuple[str, str]]:
    """A model that has only ever written sentences answers one word with a made-up sentence."""
    if 100 * sum(len(source.split()) <= 2 for source, _ in sample) > len(sample):
        return []
    spellings = []  # for each side: the commonest case of each word, away from a sentence's start
    for texts in zip(*sample[:: 1 + len(sample) // 30_000], strict=True):
        counts = Counter(word for text in texts for word, _ in _WORD.findall(text.partition(" ")[2]) if word)
        spellings.append({word.lower(): word for word, _ in reversed(counts.most_common())})
    words = [(spellings[0].get(source), spellings[1].get(target)) for source, target in dictionary.items()]
    pairs = [(source, target) for source, target in words if source and target and source.isalpha()]
    pairs = pairs[: len(sample) // 10]
    return pairs + [(s[0].upper() + s[1:], t[0].upper() + t[1:]) for s, t in pairs if s[0].islower()]


def _hash(text: str) -> int:
    return zlib.crc32(text.encode())


def _dice(text: str) -> Iterator[int]:
    state = _hash(text[::-1])
    while True:
        state = (state * 6364136223846793005 + 1442695040888963407) % 2**64  # Knuth's generator
        yield state >> 33


def _single_words(text: str) -> dict[str, tuple[int, int]]:
    """The place of each word that occurs once, by its lower case."""
    places: dict[str, tuple[int, int] | None] = {}
    for match in _WORD.finditer(text):
        word = (match[1] or match[2]).lower()
        places[word] = None if word in places else match.span(1 if match[1] else 2)
    return {word: place for word, place in places.items() if place}


def _dictionary(sample: list[tuple[str, str]]) -> dict[str, str]:
    """Source words with the target words that they mostly meet, by Dice's coefficient."""
    ids: tuple[dict[str, int], dict[str, int]] = ({}, {})
    counts: tuple[Counter[int], Counter[int]] = (Counter(), Counter())
    meetings, total = [], 0
    for pair in sorted(sample, key=lambda pair: _hash(pair[0])):
        if total > _MEETINGS:
            break
        if max(map(len, pair)) > 500:
            continue
        rows = []
        for text, known, count in zip(pair, ids, counts, strict=True):
            words = dict.fromkeys(whole or part for whole, part in _WORD.findall(text.lower()))
            rows.append([known.setdefault(word, len(known)) for word in words])
            count.update(rows[-1])
        meetings.append((np.array(rows[0], np.int64)[:, None] << 32 | np.array(rows[1], np.int64)).ravel())
        total += len(meetings[-1]) + 10
    codes, together = np.unique(np.concatenate([np.empty(0, np.int64), *meetings]), return_counts=True)
    sources, targets = codes >> 32, codes & 0xFFFFFFFF
    source_counts, target_counts = (np.array([count[id] for id in range(len(count))]) for count in counts)
    dice = 2 * together / (source_counts[sources] + target_counts[targets])

    source_words, target_words = map(list, ids)
    dictionary = {source_words[id]: "" for id, _ in counts[0].most_common(_FUNCTION_WORDS)}
    used = set()
    likely = np.flatnonzero((dice >= 0.4) & (together >= 3))
    for index in likely[np.argsort(-dice[likely], kind="stable")]:
        source, target = source_words[sources[index]], target_words[targets[index]]
        if target not in used and not dictionary.get(source):
            dictionary.setdefault(source, target)
            used.add(target)
    return dictionary
