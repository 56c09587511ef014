"""Where a line divides into sentences, and where a sentence that is too long is best cut."""

import re

from seq2seq.text.characters import in_word
from seq2seq.text.tokenizer import MARK

STOPS = ".!?…。！？｡؟۔।॥։።။។"

ENDING = re.compile(rf"""[{STOPS}][ "'»」』)\]]*$""")

_INNER_STOP = re.compile(rf"[{STOPS}][^\w{STOPS}]*+\w")
_TRAILER = re.compile(f"{MARK}+(?= |$)|[»”’」』)]+")
_CUTS = [rf"[{STOPS}] |[。！？]", r"[;:] |[；：]", r", |[，、،]", " "]


def split_sentences(text: str, language: str | None) -> list[str]:
    """Parts that join to give `text`."""
    if not _INNER_STOP.search(text):
        return [text]
    import sentencex

    # To the splitter a span is one neutral sign. It only supplies the places, so it can lose nothing.
    shown = text.replace(MARK, "\ufffc")
    ends, end = [0], 0
    for sentence in sentencex.segment(re.split("[-_]", language or "en")[0].lower(), shown):
        if (start := shown.find(sentence, end)) < 0:
            break
        end = start + len(sentence)
        trailer = _TRAILER.match(text, end) if text[end - 1 : end] != " " else None  # as in `Go.</b> Now`
        cut = trailer.end() if trailer else end
        # `Yahoo!Mail` is not two sentences.
        if ends[-1] < cut < len(text) and not (text[cut - 1] in ".!?" and in_word(text[cut])):
            ends.append(cut)
    return [text[start:end] for start, end in zip(ends, [*ends[1:], len(text)], strict=True)]


def halve(text: str) -> tuple[str, str]:
    """Cut at the strongest boundary in the middle half: of a sentence, a clause, a word or a character."""
    middle = len(text) // 2
    for pattern in _CUTS:
        cuts = [match.end() for match in re.compile(pattern).finditer(text, middle // 2, middle * 3 // 2)]
        if cuts:
            middle = min(cuts, key=lambda cut: abs(2 * cut - len(text)))
            break
    return text[:middle], text[middle:]
