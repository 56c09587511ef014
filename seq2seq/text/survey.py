"""Read a corpus's habits from a sample, so that protection never undoes the model's job."""

import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace

from seq2seq.text import fragments, markup, numbers
from seq2seq.text.characters import LETTER, in_capitals, normalise
from seq2seq.text.pairs import Target
from seq2seq.text.sentences import ENDING, split_sentences
from seq2seq.text.settings import Settings
from seq2seq.text.spans import Found

Pairs = list[tuple[str, str]]

_SHORT_NUMBERS = frozenset(map(str, range(13)))  # translators often spell these out, so they tell nothing
_RARE = 1 / 2000  # a character's occurrences in a pair
_ENOUGH_PAIRS = 20_000  # to measure a share


def survey(sample: Pairs, settings: Settings) -> Settings:
    """`sample` has normalised sources and tidied targets."""
    sources = [source for source, _ in sample]
    source_signs = numbers.separators(settings.source_lang, sources)
    target_signs = numbers.separators(settings.target_lang, (target for _, target in sample))
    # Where nothing shows how the target language writes numbers, they stay as they are.
    source_signs = source_signs or ",."
    target_signs = target_signs or source_signs

    def find_numbers(text: str) -> Iterable[Found]:
        found = numbers.find_numbers(text, source_signs, target_signs)
        return (each for each in found if each[2].source not in _SHORT_NUMBERS)

    few = sample[:: len(sample) // _ENOUGH_PAIRS + 1]

    def share(test: Callable[[str, str], object]) -> float:
        return sum(bool(test(*pair)) for pair in few) / len(few)

    several = share(lambda source, _: len(split_sentences(source, settings.source_lang)) > 1)
    return replace(
        settings,
        split_sentences=several <= 1 / 3 and share(lambda source, _: ENDING.search(source)) >= 0.1,
        recase_capitals=share(lambda source, _: in_capitals(source)) < 0.2,
        usual_stop=fragments.usual_stop(sources),
        needs_capital=share(lambda source, _: source[0].islower()) < 0.01,
        copy_wordless=share(lambda source, target: not LETTER.search(source) and source != normalise(target)) < 0.1,
        carry_markup=_carries(few, markup.find_markup, 0.1),
        carry_numbers=_carries(few, find_numbers, 0.02),
        source_separators=source_signs,
        target_separators=target_signs,
        alphabet=_alphabet(sample),
    )


def _carries(sample: Pairs, find: Callable[[str], Iterable[Found]], telling_share: float) -> bool:
    """False if the corpus shows that changing such spans is part of the job."""
    holding = carried = 0
    for source, target in sample:
        if spans := [span for *_, span in find(source)]:
            holding += 1
            carried += all(map(Target(target).claim, spans))
    if holding >= len(sample) / 2:
        return carried >= 0.8 * holding
    return holding < max(20, telling_share * len(sample)) or carried >= 0.4 * holding


def _alphabet(sample: Pairs) -> str:
    """The source characters, less emoji and rare signs or letters that the corpus merely copies."""
    counts = Counter("".join(source for source, _ in sample))
    doubtful = {
        character
        for character, count in counts.items()
        if unicodedata.category(character) == "So"
        or (count < _RARE * len(sample) and not (character.isascii() and character.isalnum()))
    } - set(" .,;:!?'\"-")
    copied: Counter[str] = Counter()
    for source, target in sample:
        for character in doubtful.intersection(source):
            copied[character] += 1 if character in target else -1
    return "".join(sorted(character for character in counts if copied[character] <= 0 and character != "▁"))
