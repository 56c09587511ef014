"""Chooses how BLEU finds words. sacreBLEU's default splits at spaces, so it scores Chinese near 0."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from sacrebleu import BLEU

from seq2seq.text.characters import script

logger = logging.getLogger(__name__)

_LANGUAGES = {
    **dict.fromkeys(["zh", "zho", "chi", "cmn", "yue", "chinese"], "zh"),
    **dict.fromkeys(["ja", "jp", "jpn", "japanese"], "ja"),
    **dict.fromkeys(["ko", "kor", "korean"], "ko"),
}
_OTHER_UNSPACED_SCRIPTS = ("THAI", "LAO", "KHMER", "MYANMAR", "TIBETAN")
_TELLING_SHARE = 0.2  # of all letters: low, because a Latin name among Han characters takes many


def choose_tokenizer(reference: Sequence[str], target_lang: str | None, systems: Sequence[Sequence[str]] = ()) -> str:
    """The sacreBLEU tokenizer for the language or, failing that, for the reference's script."""
    code = re.split("[-_]", (target_lang or "").strip().lower())[0]  # zh-CN, zho_Hans
    language = _LANGUAGES.get(code) or _language_from_script(reference)
    if language is None:
        return "13a"
    if language == "zh":
        return "zh"
    if language in ("ja", "ko") and _is_installed(f"{language}-mecab"):
        return f"{language}-mecab"
    if language == "ja" and all(map(_is_split_into_words, [reference, *systems])):
        return "13a"
    if language in ("ja", "ko") and systems:
        logger.warning(
            "BLEU counts characters (tok:char). For BLEU on words, run: pip install 'sacrebleu[%s]'", language
        )
    return "char"


def _language_from_script(lines: Sequence[str]) -> str | None:
    """`zh`, `ja`, `ko`, `unspaced` for another script without spaces between words, or None."""
    letters: Counter[str] = Counter()
    for character, count in Counter("".join(lines)).items():
        if character.isalpha():
            letters[script(character)] += count
    enough = _TELLING_SHARE * letters.total()
    han, kana, hangul = letters["CJK"], letters["HIRAGANA"] + letters["KATAKANA"], letters["HANGUL"]
    if han + kana + hangul > enough:
        return "ko" if hangul > han + kana else "ja" if kana > _TELLING_SHARE * han else "zh"
    return "unspaced" if sum(letters[name] for name in _OTHER_UNSPACED_SCRIPTS) > enough else None


def _is_installed(tokenizer: str) -> bool:
    try:
        BLEU(tokenize=tokenizer)
    except RuntimeError:  # how sacreBLEU reports a missing extra
        return False
    return True


def _is_split_into_words(lines: Sequence[str]) -> bool:
    """Japanese words average under two characters; text that was never split has far longer runs."""
    words = " ".join(lines).split()
    return sum(map(len, words)) <= 3 * len(words)
