"""A model that has read only whole sentences rambles on one without a stop. So it is given one, and a capital."""

import re
import unicodedata
from collections import Counter

from seq2seq.text.masking import usual_case
from seq2seq.text.sentences import ENDING, STOPS
from seq2seq.text.tokenizer import MARK, Tokenizer

_NEARLY_ALL = 0.99
_LAST_STOP = re.compile(rf"(?<=[^\s{STOPS}])\s?[{STOPS}]\Z")


def usual_stop(sources: list[str]) -> str:
    """The commonest, with any space before it. Empty if enough of the sources end without one."""
    if sum(bool(ENDING.search(source)) for source in sources) < _NEARLY_ALL * len(sources):
        return ""
    stops = Counter(found[0] for source in sources if (found := _LAST_STOP.search(source[-3:])))
    return max(stops, key=stops.__getitem__, default="")


def lacks_stop(text: str) -> bool:
    """Whether it ends in a word, or in a span that no stop comes before."""
    last = text.rstrip(MARK + " ")[-1:]
    return last not in STOPS if text[-1] == MARK else unicodedata.category(last)[0] in "LMN"


def without_stop(text: str) -> str:
    return text if "¿" in text or "¡" in text else _LAST_STOP.sub("", text)


def without_capital(text: str, tokenizer: Tokenizer) -> str:
    """Unless the first word is better known with it, as a name is."""
    word = re.split(r"\W", text, maxsplit=1)[0]
    return text[0].lower() + text[1:] if word.istitle() and usual_case([word], tokenizer) != [word] else text
