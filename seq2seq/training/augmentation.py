"""What training adds to a corpus, so that the model learns what the corpus may lack.

Stand-ins take the place of words, or enclose them. Rare names are left in the text now and then, to be copied.
Words, clauses and sentences without a stop become pairs of their own. Each choice depends on the pair's text alone.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

from seq2seq.text.characters import STOPS
from seq2seq.text.fitting import Pair, plain_pairs
from seq2seq.text.masked import Found, Masked
from seq2seq.text.parallel import MaskedPair, paired
from seq2seq.text.pipeline import Pipeline
from seq2seq.text.spacing import with_tags_apart
from seq2seq.text.splitting import ENDING
from seq2seq.text.tokenizer import STAND_INS
from seq2seq.training.dictionary import WORD, induce_dictionary

Range = tuple[int, int]
Link = tuple[Range, Range]  # in the source, and in the target. An empty range inserts a stand-in

_WITH_STAND_INS = 1500  # pairs wanted, within the shares below
_LEAST_SHARE, _GREATEST_SHARE = 0.04, 0.15
_WORDS_TAKEN = (1, 1, 1, 2, 2, 3, 4, len(STAND_INS))
_COPYING_SHARE = 0.2  # of the pairs whose names would be hidden
_FRAGMENT_SHARE = 0.02  # of the sample, for each kind of fragment
_FINAL_STOP = re.compile(rf"(?<=\w)\s?[{STOPS.replace('?', '').replace('？', '')}]\Z")


class Augmentation:
    def __init__(self, pipeline: Pipeline, sample: Sequence[Pair]) -> None:
        settings = pipeline.codec.settings
        self._pipeline = pipeline
        self._with_names = Pipeline(pipeline.codec.with_settings(copy_names=False))
        self._share = min(max(_WITH_STAND_INS / len(sample), _LEAST_SHARE), _GREATEST_SHARE)
        self._dictionary: dict[str, str] = {}
        self.fragments: list[Pair] = []  # to train on beside the corpus
        if not settings.reads_prose:
            self._share = 0
            return
        plain = plain_pairs(sample)
        self._dictionary = induce_dictionary(plain)
        self.fragments = _word_pairs(plain, self._dictionary)
        if settings.split_sentences and sum(bool(ENDING.search(source)) for source, _ in plain) > 0.8 * len(plain):
            self.fragments += _clauses(plain) + ([] if settings.usual_stop else _without_stops(plain))

    def mask_pair(self, source: str, target: str) -> MaskedPair:
        chance = _hash(source) / 2**32
        pair = (self._with_names if chance > 1 - _COPYING_SHARE else self._pipeline).mask_pair(source, target)
        if chance < self._share and not pair.order and pair.source and pair.target:
            return self._with_stand_ins(pair.source, pair.target)
        return pair

    def _with_stand_ins(self, source: str, target: str) -> MaskedPair:
        dice = _dice(source)
        words = self._links(source, target)
        phrase = _phrase(words, dice) if next(dice) % 4 == 0 else []
        words.sort(key=lambda _: next(dice))
        links = list(phrase)
        for link in [] if phrase else sorted(words[: _WORDS_TAKEN[next(dice) % len(_WORDS_TAKEN)]]):
            roll = next(dice) % 10  # as a pair of tags, as an emoji, or as a name, number or term
            links += [_before(link), _after(link)] if roll < 2 else [_after(link)] if roll == 2 else [link]
        whole = (0, len(source)), (0, len(target))
        roll = next(dice) % (24 if links else 3)  # around the sentence, before it, after it
        if roll in (0, 1):
            links.insert(0, _before(whole))
        if roll in (0, 2):
            links.append(_after(whole))
        links = links[: len(STAND_INS)]

        found = (Found(start, end, "sign" if end > start else "tag") for (start, end), _ in links)
        masked = with_tags_apart(Masked(source).hide(found))
        # Translation numbers stand-ins from the first, so the early ones need the most practice.
        first = next(dice) % len(STAND_INS) if next(dice) % 2 else 0
        return paired(masked, target, [place for _, place in links])._replace(first=first)

    def _links(self, source: str, target: str) -> list[Link]:
        """The words that occur once on each side and translate each other, in the source's order, without overlaps."""
        in_target = _single_words(target)
        links, taken, done = [], set[int](), 0
        for word, (start, end) in _single_words(source).items():
            place = in_target.get(self._dictionary.get(word, word))
            if place and start >= done and taken.isdisjoint(range(*place)):
                links.append(((start, end), place))
                taken.update(range(*place))
                done = end
        return links


def _before(link: Link) -> Link:
    (source, _), (target, _) = link
    return (source, source), (target, target)


def _after(link: Link) -> Link:
    (_, source), (_, target) = link
    return (source, source), (target, target)


def _phrase(words: list[Link], dice: Iterator[int]) -> list[Link]:
    """Tags around two or three linked words, if they stand about as close together in the target."""
    first = next(dice) % max(len(words) - 1, 1)
    inside = words[first : first + 2 + next(dice) % 2]
    if len(inside) < 2:
        return []
    start, end = inside[0][0][0], inside[-1][0][1]
    target_start, target_end = min(place[0] for _, place in inside), max(place[1] for _, place in inside)
    enclosed = sum(target_start <= place[0] < target_end for _, place in words)
    if enclosed > len(inside) or not 0.5 < (target_end - target_start) / (end - start) < 2:
        return []
    link = (start, end), (target_start, target_end)
    return [_before(link), _after(link)]


def _clauses(sample: list[Pair]) -> list[Pair]:
    """From the pairs that one comma divides alike on both sides."""
    clauses: list[Pair] = []
    for source, target in _shuffled(sample):
        if len(clauses) >= _FRAGMENT_SHARE * len(sample):
            break
        if source.count(", ") == 1 == target.count(", ") and not re.search(r'["(«“]', source + target):
            (first, second), (target_first, target_second) = source.split(", "), target.split(", ")
            if abs(len(first) / len(source) - len(target_first) / len(target)) < 0.08:
                ending = "," if _hash(source) % 2 else ""
                clauses += [(first + ending, target_first + ending), (second, target_second)]
    return clauses


def _without_stops(sample: list[Pair]) -> list[Pair]:
    chosen = _shuffled(sample)[::-1][: int(_FRAGMENT_SHARE * len(sample))]
    ended = [pair for pair in chosen if all(map(_FINAL_STOP.search, pair))]
    return [(_FINAL_STOP.sub("", source), _FINAL_STOP.sub("", target)) for source, target in ended]


def _shuffled(sample: list[Pair]) -> list[Pair]:
    return sorted(sample, key=lambda pair: _hash(pair[1]))


def _word_pairs(sample: list[Pair], dictionary: dict[str, str]) -> list[Pair]:
    """A model that has only ever written sentences answers one word with a made-up sentence."""
    if 100 * sum(len(source.split()) <= 2 for source, _ in sample) > len(sample):
        return []
    spellings = []  # for each side: the commonest case of each word, away from a sentence's start
    for texts in zip(*sample[:: 1 + len(sample) // 30_000], strict=True):
        counts = Counter(word for text in texts for word, _ in WORD.findall(text.partition(" ")[2]) if word)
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


def _single_words(text: str) -> dict[str, Range]:
    """The place of each word that occurs once, by its lower case."""
    places: dict[str, Range | None] = {}
    for match in WORD.finditer(text):
        word = (match[1] or match[2]).lower()
        places[word] = None if word in places else match.span(1 if match[1] else 2)
    return {word: place for word, place in places.items() if place}
