"""Plain spellings, and the kinds of character that the other steps ask about."""

import re
import unicodedata

# Scripts that put no spaces between words: Thai, Lao, Tibetan, Burmese, Khmer, kana, Han, full-width forms.
UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef\U00020000-\U0003ffff"
_UNSPACED_RANGES = [(UNSPACED[start], UNSPACED[start + 2]) for start in range(0, len(UNSPACED), 3)]

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]")
_SURROGATES = re.compile("[\ud800-\udfff]")
# Soft hyphen, zero-width space, direction marks, word joiner, byte-order mark. The zero-width joiner and
# non-joiner stay: they are part of the spelling of Persian, Hindi and emoji.
INVISIBLE = "\xad\u061c\u200b\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2060\u2066\u2067\u2068\u2069\ufeff"
_PLAIN = dict.fromkeys(INVISIBLE, "") | dict(zip("‘’“”„\u2010\u2011", '\'\'"""--', strict=True))
_FANCY = re.compile(f"[{''.join(_PLAIN)}]")

# What ends a sentence, in any script.
STOPS = ".!?…。！？｡؟۔।॥։።፧။។៕།༎\u037e᙮᠃꓿꘎"
PAUSES = ",;:،؛、，；：፣፤"  # and what ends a clause

LETTER = re.compile(r"[^\W\d_]")


def one_line(text: str) -> str:
    """Control characters and line breaks become spaces."""
    return text if text.isprintable() else _SURROGATES.sub("\ufffd", _CONTROLS.sub(" ", text))


def as_line(text: str) -> str:
    """A line as it is translated: without its line end, and with no control characters but tabs and escapes."""
    if not text.strip().strip(INVISIBLE + " "):
        return ""
    if text.isprintable():
        return text
    return "".join(each if each in "\t\x1b" else one_line(each) for each in re.split("([\t\x1b])", text.strip("\r\n")))


def single_spaced(text: str) -> str:
    return (re.sub("  +", " ", text) if "  " in text else text).strip()


def normalise(text: str) -> str:
    """The plain spelling of a source text. Unlike NFKC, it keeps the meaning of `10⁶` and `m²`."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _FANCY.sub(lambda match: _PLAIN[match[0]], text))
    return " ".join(text.split())


def is_unspaced(character: str) -> bool:
    return character >= "\u0e00" and any(low <= character <= high for low, high in _UNSPACED_RANGES)


def in_word(character: str) -> bool:
    """Whether this is part of a word in a script that sets words apart by spaces. "" is not."""
    return bool(character) and unicodedata.category(character)[0] in "LMN" and not is_unspaced(character)


def script(character: str) -> str:
    """As Unicode's names give it: LATIN, CYRILLIC, CJK."""
    return unicodedata.name(character, "").partition(" ")[0]
