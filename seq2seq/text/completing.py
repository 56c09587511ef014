"""A model that has read only whole sentences rambles on a fragment. So the fragment is completed for it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from seq2seq.text.casing import lower, with_capital
from seq2seq.text.characters import PAUSES, STOPS, is_unspaced
from seq2seq.text.lexicon import Lexicon
from seq2seq.text.masked import Masked
from seq2seq.text.settings import Settings
from seq2seq.text.splitting import ENDING
from seq2seq.text.tokenizer import MARK

_NEARLY_ALL = 0.99
_LAST_STOP = re.compile(rf"(?<=[^\s{STOPS}])\s?[{STOPS}]\Z")
_LAST_PAUSE = re.compile(rf"\s?(?:[{PAUSES}…]|\.\.\.)\Z")
_FIRST_WORD = re.compile(r"\w*")
_ELLIPSES = ("...", "…")


class Completion(NamedTuple):
    ending: str | None = None  # what was typed in the place of a stop: nothing, a comma or an ellipsis
    small: bool = False  # it starts with a small letter
    capital: bool = False  # which the model reads as a capital
    lowered: bool = False  # or the other way round


_NONE = Completion()


class Completing:
    def __init__(self, settings: Settings, lexicon: Lexicon, target_lexicon: Lexicon) -> None:
        self._settings, self._lexicon, self._target_lexicon = settings, lexicon, target_lexicon

    @staticmethod
    def fit(sample: Sequence[tuple[str, str]], settings: Settings) -> Settings:
        """The usual stop is the commonest, with any space before it; none if enough sources end without one."""
        sources = [source for source, _ in sample]
        stops = Counter(found[0] for source in sources if (found := _LAST_STOP.search(source[-3:])))
        nearly_all = sum(bool(ENDING.search(source)) for source in sources) >= _NEARLY_ALL * len(sources)
        return replace(
            settings,
            usual_stop=max(stops, key=stops.__getitem__, default="") if nearly_all else "",
            needs_capital=sum(source[0].islower() for source in sources) < (1 - _NEARLY_ALL) * len(sources),
        )

    def apply(self, masked: Masked) -> tuple[Masked, Completion]:
        text, settings = masked.text, self._settings
        if not text:
            return masked, _NONE
        ellipsis = next((each for each in _ELLIPSES if text.endswith(each)), None)
        if not settings.usual_stop:  # the model knows fragments, but it must still end one as it was typed
            ending = "" if _lacks_stop(text) else ellipsis
            return masked, Completion(ending) if settings.split_sentences else _NONE
        first = _FIRST_WORD.match(text)[0]  # type: ignore[index]
        language = settings.source_lang
        lowered, capitalised = lower(first, language), with_capital(first, language)
        prefers_small = first[1:].islower() and self._lexicon.prefers_small(capitalised, lowered)
        small = settings.needs_capital and first.islower()  # not `iPhone`
        # A lone word with a capital would be a name.
        adds_capital = small and " " in text and not prefers_small and capitalised[0] in settings.alphabet
        lowers = prefers_small and first != lowered and settings.recase_capitals and settings.needs_capital
        text = (capitalised if adds_capital else lowered if lowers else first) + text[len(first) :]
        ending = ellipsis
        if not ellipsis and (pause := _LAST_PAUSE.search(text[-2:])) and len(text) > len(pause[0]):
            text, ending = text[: -len(pause[0])] + settings.usual_stop, pause[0]
        elif _lacks_stop(text):
            text, ending = text + settings.usual_stop, ""
        return masked.with_text(text), Completion(ending, small, adds_capital, lowers)

    def undo(self, masked: Masked, completion: Completion) -> Masked:
        if completion is _NONE:
            return masked
        text = masked.text
        if completion.ending is not None:
            text = text if "¿" in text or "¡" in text else _LAST_PAUSE.sub("", _LAST_STOP.sub("", text))
            is_foreign = is_unspaced(completion.ending[-1:]) and not is_unspaced(text[-1:])  # `，` after English
            text += unicodedata.normalize("NFKC", completion.ending) if is_foreign else completion.ending
        if completion.lowered:
            text = with_capital(text, self._settings.target_lang)
        word = re.split(r"\W", text, maxsplit=1)[0]
        if completion.small and word.istitle():  # unless it is better known with its capital, as a name is
            lowered = lower(word, self._settings.target_lang)
            text = self._target_lexicon.usual_case(word, lowered) + text[len(word) :]
        return masked.with_text(text)


def _lacks_stop(text: str) -> bool:
    """Whether it ends in a word, or in a placeholder or a bracket that no stop comes before."""
    last = text.rstrip(MARK + ' ")]')[-1:]
    return last not in STOPS if text[-1] in MARK + '")]' else unicodedata.category(last)[0] in "LMN"
