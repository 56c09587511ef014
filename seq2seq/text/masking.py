"""Turn a line into what the model should read: plain spelling, with a MARK for each span."""

import re
import unicodedata
from collections.abc import Iterator

from seq2seq.text import markup
from seq2seq.text.characters import LETTER, in_capitals, in_word, normalise, one_line
from seq2seq.text.glossary import Glossary
from seq2seq.text.numbers import DIGIT, find_numbers
from seq2seq.text.sentences import STOPS
from seq2seq.text.settings import Settings
from seq2seq.text.spans import Found, Masked, Span
from seq2seq.text.tokenizer import MARK, Tokenizer


class Masker:
    def __init__(self, settings: Settings, tokenizer: Tokenizer) -> None:
        self._settings = settings
        self._tokenizer = tokenizer
        alphabet = set(settings.alphabet) | {" "}
        # A capital that the model never saw is read as its small letter.
        self._folded = {
            ord(letter.upper()): letter
            for letter in sorted(alphabet, reverse=True)
            if len(letter.upper()) == 1 and letter.upper() not in alphabet
        }
        self._known = alphabet | set(map(chr, self._folded)) | {MARK}
        ordinary = alphabet - set(markup.SIGNS + STOPS) - set(DIGIT.findall(settings.alphabet))
        unusual = f"[^{re.escape(''.join(sorted(ordinary)))}]"
        stop = f"[ {re.escape(''.join(sorted(alphabet & set(STOPS))))}]"
        self._unusual_in_sentence = re.compile(rf"{unusual}(?<!{stop}\Z)")
        self._unusual_in_paragraph = re.compile(rf"{unusual}(?<!{stop}(?= |\Z))")

    def is_ordinary(self, line: str, split: bool) -> bool:
        """A quick test for plain text, which neither splitting nor the steps below would change."""
        return (
            not (self._unusual_in_sentence if split else self._unusual_in_paragraph).search(line)
            and line[:1].isalpha()
            and line[-1] != " "
            and "  " not in line
            and not line.isupper()
            and unicodedata.is_normalized("NFC", line)
        )

    def line(self, line: str, glossary: Glossary | None = None) -> Masked:
        """The steps before a line is split. Markup comes first, so that normalising leaves it alone."""
        masked = Masked(one_line(line))
        if self._settings.carry_markup:
            masked = masked.hide(markup.find_markup(masked.text))
        masked = Masked(normalise(masked.text), masked.spans)
        return masked.hide(glossary.find(masked.text)) if glossary else masked

    def sentence(self, masked: Masked) -> tuple[Masked, bool]:
        """The steps for each sentence. Also says whether it was in capitals."""
        settings = self._settings
        if settings.carry_numbers:
            signs = settings.source_separators, settings.target_separators
            masked = masked.hide(find_numbers(masked.text, *signs))
        if not self._known.issuperset(masked.text):
            masked = masked.hide(self._find_unspellable(masked.text))
        text, spans = masked.settled()
        capitals = settings.recase_capitals and in_capitals(text)
        if capitals:
            text = recase(text, self._tokenizer)
        if self._folded and not self._folded.keys().isdisjoint(map(ord, set(text))):
            text = text.translate(self._folded)
        return Masked(text, spans), capitals

    def needs_model(self, masked: Masked) -> bool:
        if not self._settings.copy_wordless:
            return bool(masked.text.strip(MARK + " "))
        return bool(LETTER.search(masked.text) or (not self._settings.carry_numbers and DIGIT.search(masked.text)))

    def _find_unspellable(self, text: str) -> Iterator[Found]:
        """Unknown characters, each with the word around it unless the model works letter by letter."""
        whole_words = self._settings.unit != "character"
        done = 0
        for start, character in enumerate(text):
            if start < done or character in self._known:
                continue
            end = start + 1
            if whole_words and in_word(character):
                while start > done and in_word(text[start - 1]):
                    start -= 1
                while in_word(text[end : end + 1]):
                    end += 1
            done = end
            yield start, end, Span(text[start:end], text[start:end])


def recase(text: str, tokenizer: Tokenizer) -> str:
    """A text in capitals, in ordinary case."""
    return LETTER.sub(lambda letter: letter[0].upper(), " ".join(usual_case(text.split(" "), tokenizer)), count=1)


def usual_case(words: list[str], tokenizer: Tokenizer) -> list[str]:
    """Each word in small letters, or with a capital if it is better known so."""
    lowered, titled = [word.lower() for word in words], [word.lower().capitalize() for word in words]
    for index, (lower, title) in enumerate(zip(*map(tokenizer.encode, (lowered, titled)), strict=True)):
        # One letter is one piece either way, so frequency tells `I` from `i` and `a` from `A`.
        letter = len(lowered[index]) == 1 and len(title) == len(lower)
        if len(title) < len(lower) or (letter and tokenizer.rarity(title) < tokenizer.rarity(lower)):
            lowered[index] = titled[index]
    return lowered
