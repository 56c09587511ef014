"""The model reads plain spelling in its own alphabet. A word that it cannot spell goes around it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Literal

from seq2seq.text.characters import in_word, normalise, one_line
from seq2seq.text.masked import Found, Masked
from seq2seq.text.settings import Settings
from seq2seq.text.tokenizer import MARK

_RARE = 1 / 2000  # a character's occurrences in a pair
_APOSTROPHES = "ʼ´`′"
_APOSTROPHE = re.compile(rf"(?<=[^\W\d_])[{_APOSTROPHES}](?=[^\W\d_])")
# What a model reads for a sign that it never saw: the first of these that it did.
_ALIKE = {"…": ["..."], "—": [" – ", " - "], "―": [" – ", " - "], "–": ["-"], "«": ['"'], "»": ['"'], "ʼ": ["'"]}


class Spelling:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        alphabet = set(settings.alphabet) | {" ", MARK}
        # A capital that the model never saw is read as its small letter.
        self._folded = {
            ord(letter.upper()): letter
            for letter in sorted(alphabet, reverse=True)
            if len(letter.upper()) == 1 and letter.upper() not in alphabet
        }
        for sign, alike in _ALIKE.items():
            if sign not in alphabet and (known := [each for each in alike if alphabet.issuperset(each)]):
                self._folded[ord(sign)] = known[0]
        self._form: Literal["NFC", "NFD"] = "NFD" if settings.decompose else "NFC"
        self._known = alphabet | set(map(chr, self._folded))
        self._reads_apostrophes = "'" in alphabet and not set(_APOSTROPHES) & set(settings.word_signs or "")
        plain = alphabet - set(_APOSTROPHES)
        self._unusual = re.compile(f"[^{re.escape(''.join(sorted(plain)))}]")

    @staticmethod
    def fit(sample: Sequence[tuple[str, str]], settings: Settings) -> Settings:
        """The alphabet is the sources' characters, less emoji and rare ones that the corpus merely copies."""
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
        alphabet = "".join(sorted(character for character in counts if copied[character] <= 0 and character != "▁"))
        return replace(settings, alphabet=alphabet)

    def apply(self, masked: Masked) -> tuple[Masked, bool]:
        """Notes whether an ellipsis was typed as one character."""
        text = masked.text
        if not self._unusual.search(text) and "  " not in text and unicodedata.is_normalized(self._form, text):
            return masked, False
        text = self.plain(text)
        masked = masked.with_text(_APOSTROPHE.sub("'", text) if self._reads_apostrophes else text)
        if not self._known.issuperset(masked.text):
            masked = masked.hide(self._find_unspellable(masked.text))
        return masked.with_text(" ".join(masked.text.translate(self._folded).split())), "…" in text

    def plain(self, text: str) -> str:
        return unicodedata.normalize(self._form, normalise(MARK.join(map(one_line, text.split(MARK)))))

    def undo(self, masked: Masked, ellipsis: bool) -> Masked:
        return masked.with_text(masked.text.replace("...", "…")) if ellipsis else masked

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
            yield Found(start, end)
