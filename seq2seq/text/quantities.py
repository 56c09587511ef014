"""Numbers and amounts. A quantity keeps its digits, sign, currency and unit; only its separators change."""

import re
from collections import Counter
from collections.abc import Iterable

from seq2seq.text import cldr
from seq2seq.text.lexicon import Lexicon
from seq2seq.text.masked import Found
from seq2seq.text.settings import Settings

DIGIT = re.compile(r"\d")
SPACES = " \xa0\u202f\u2009"

_CURRENCY = "$¢-¥֏؋৳฿៛\u20a0-\u20c0"
_FIGURE = rf"\.?\d++(?:[.,'’٫٬]\d++|[{SPACES}]\d{{3}}(?!\d))*+"
_AMOUNT = re.compile(
    rf"""(?P<sign>[-−–+±~≈<>≤≥]?) (?P<currency>(?:[A-Z]{{0,3}}[{_CURRENCY}][{SPACES}]?|[A-Z]{{3}}(?=\d))?) -?
         (?P<figures> {_FIGURE} (?:[-–/][{_CURRENCY}]?{_FIGURE})? )
         (?P<suffix> [%‰{_CURRENCY}] | °?[^\W\d_]{{0,4}}[23]?(?:/[a-z]{{1,3}})? )""",
    re.VERBOSE,
)
_IP_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.|$)){4}")
_FIGURES = re.compile(_FIGURE)
# Groups of three, or of two before the last as in India.
_WHOLE = re.compile(r"\d+|[1-9]\d{0,2}([.,' ])(?:(?:\d{3}\1)*|(?:\d\d\1)*)\d{3}")
_NEXT_WORD = re.compile(rf"[{SPACES}]?([%‰{_CURRENCY}]|°?[^\W\d_]++(?:[/.][^\W\d_]{{1,3}}\b\.?+)?+[23]?)(?![\w'’-])")
_LAST_WORD = re.compile(rf"([^\W\d_]+\.?|§)[{SPACES}]$")


class Quantities:
    def __init__(self, settings: Settings, lexicon: Lexicon) -> None:
        self._settings, self._lexicon = settings, lexicon

    def find(self, text: str, start: int, end: int, after_label: bool) -> Found:
        """What to hide for `text[start:end]`, a word with digits in it. A label, such as a version, has role `sign`."""
        amount = _AMOUNT.fullmatch(text, start, end)
        following = _NEXT_WORD.match(text, end)
        if following and _is_hour(text[start:end]) and self._is_day_period(following[1]):
            return Found(start, _unit_end(text, following), "number")
        if not amount or _IP_ADDRESS.fullmatch(text, start, end):
            return Found(start, end, "number")
        suffix = amount["suffix"]
        if suffix.isalpha() and not amount["currency"] and self._is_ending(amount["figures"], suffix):
            return Found(start, amount.start("suffix"), "number")
        if not suffix and following and self._is_symbol(following[1]):
            suffix, end = following[1], _unit_end(text, following)
        if amount["figures"].isdecimal() or (suffix.isalpha() and self._is_day_period(suffix)):
            restyled = amount["figures"]
        elif self._is_quantity(text, amount, suffix, following, after_label):
            restyled = _FIGURES.sub(lambda figure: self._restyle(figure[0]), amount["figures"])
        else:
            return Found(start, end, "sign")
        after = self._percent() if suffix == "%" else text[amount.end("figures") : end]
        if not suffix and following and (scale := self._scale(amount, following[1])):
            after, end = " " + scale, following.end()
        return Found(start, end, "number", text[start : amount.start("figures")] + restyled + after)

    def is_unit(self, word: str) -> bool:
        return len(word) <= 4 and self._is_symbol(word)

    def _measures(self) -> cldr.Measures:
        return cldr.measures(self._settings.source_lang)

    def _is_day_period(self, word: str) -> bool:
        return len(word) <= 5 and word.lower().replace(".", "") in cldr.day_periods(self._settings.source_lang)

    def _scale(self, amount: re.Match[str], word: str) -> str | None:
        """The target's word for `billion`. A model that reads `□ billion` of a hidden `$2` makes up a currency."""
        size = cldr.scales(self._settings.source_lang, "other").get(word.lower())
        if not size or (self._lexicon.can_write(word.lower()) and not amount["currency"]):
            return None
        language = self._settings.target_lang
        form, locale = "other", cldr.locale_of(language)
        if locale and re.match(r"1(?![\d-])", amount["figures"]):
            form = locale.plural_form(1 if amount["figures"] == "1" else 1.5)
        return next((each for each, value in cldr.scales(language, form).items() if value == size), None)

    def _percent(self) -> str:
        locale = cldr.locale_of(self._settings.target_lang)
        return "\xa0%" if locale and locale.percent_formats[None].pattern.endswith(("\xa0%", "\u202f%")) else "%"

    def _is_ending(self, figures: str, suffix: str) -> bool:
        """Whether the corpus shows letters to be grammar, as in `3rd` and `1990s`, and not a unit, as in `3s`."""
        is_decade = len(figures) == 4 and figures.endswith("0")
        is_bound = self._lexicon.count("0" + suffix) > self._lexicon.count(suffix) and len(suffix) > 1
        # The first ordinals are irregular in most languages, and the model cannot see which number it has.
        is_regular = figures.isdecimal() and (figures[-1] not in "123" or figures[-2:-1] == "1")
        is_time = self._is_day_period(suffix)
        return is_regular and (is_decade or is_bound) and not is_time and self._lexicon.translates("0" + suffix)

    def _is_symbol(self, word: str) -> bool:
        if not word[0].isalpha():
            return True
        if len(word) > 6 or (len(word) > 1 and self._lexicon.is_function_word(word)):
            return False
        if len(word) > 2 and word.islower() and re.search("[aeiou]", word) and self._lexicon.can_write(word):  # `days`
            return False
        return word.replace("µ", "μ").partition("/")[0] in self._measures().symbols

    def _is_quantity(
        self, text: str, amount: re.Match[str], suffix: str, following: re.Match[str] | None, after_label: bool
    ) -> bool:
        """`2.10` may be a version, a section or a time. Left as it is, a quantity is still understood."""
        figures, point = amount["figures"], self._settings.source_separators[1]
        if amount["currency"] or (suffix and (not suffix.isalpha() or self.is_unit(suffix))):
            return True
        if after_label and text.endswith(", ", 0, amount.start()):  # in a list
            return False
        if point != "." or "." not in figures or "," in figures or amount["sign"]:
            return not suffix
        if following and following[1].lower() in self._measures().names:
            return True
        before = _LAST_WORD.search(text, max(amount.start() - 24, 0), amount.start())
        if before and len(before[1]) == 3 and before[1] in cldr.currency_codes():
            return True
        # But where a point groups digits, `1.250` would be read as a thousand times more. `Section 1.250` stays.
        looks_grouped = self._settings.target_separators[0] == "." and len(figures.rpartition(".")[2]) == 3
        is_named = before and not self._lexicon.is_function_word(before[1])
        return looks_grouped and not (suffix or after_label or is_named)

    def _restyle(self, number: str) -> str:
        """Change the separators of a number that is well formed in the source language. Leave any other."""
        source, target = self._settings.source_separators, self._settings.target_separators
        whole, point, fraction = plain_spaces(number).replace("’", "'").partition(source[1])
        if len(whole) > 40 or not _WHOLE.fullmatch(whole) or (point and not fraction.isdecimal()):
            return number
        # Where the language does not group by spaces, `12 100` may be two numbers, so the space stays.
        group = " " if " " in whole and source[0] not in SPACES else target[0]
        if not whole.isdecimal():
            whole = re.sub(r"(?<=\d)(?=(?:\d{3})+\Z)", group, re.sub(r"\D", "", whole))
        return whole + (target[1] + fraction if point else "")


def _is_hour(figures: str) -> bool:
    return bool(re.fullmatch(r"(?:(?:0?[1-9]|1\d|2[0-4])(?:[.:]\d\d)?[-–]?){1,2}", figures))


def _unit_end(text: str, unit: re.Match[str]) -> int:
    """The last stop of `p.m.` is its own, unless it ends the sentence too."""
    ends_sentence = unit[1].endswith(".") and not text[unit.end() : unit.end() + 2].strip(" ").islower()
    return unit.end() - 1 if ends_sentence and text[unit.end() : unit.end() + 1] in ("", " ") else unit.end()


def keep_apart(before: str, between: str, after: str) -> str:
    """`between`, changed if it must be so that no number forms across its ends, as of `57`, `,` and `45`."""
    if before[-1:].isdecimal():
        joint = between[:1] if between[:1] in (".", ",", *SPACES) else ""
        between = _separator(before, joint, between[len(joint) :] or after) + between[len(joint) :]
    if after[:1].isdecimal() and len(rest := between.rstrip(".," + SPACES)) >= max(len(between) - 1, 1):
        between = rest + _separator(rest, between[len(rest) :], after)
    return between


def _separator(left: str, joint: str, right: str) -> str:
    if not (left[-1:].isdecimal() and right[:1].isdecimal()):
        return joint
    if joint in (".", ","):
        return joint + " "
    looks_grouped = not (len(left) > 3 and left[-4:].isdecimal()) and re.match(r"\d{3}(?!\d)", right)
    return ", " if looks_grouped else joint or " "


def plain_spaces(text: str) -> str:
    for space in SPACES[1:]:
        text = text.replace(space, " ")
    return text


def separators(language: str | None, lines: Iterable[str]) -> str | None:
    """The group sign and the decimal sign: the language's, or else those of the lines, if they show any."""
    if locale := cldr.locale_of(language):
        from babel.numbers import get_decimal_symbol, get_group_symbol

        return get_group_symbol(locale) + get_decimal_symbol(locale)

    text = "\n".join(line for line in lines if DIGIT.search(line))
    groups = Counter(re.findall(rf"(?<![\d.,])[1-9]\d{{0,2}}([.,'{SPACES}])\d{{3}}(?!\d)", text))
    points = Counter(re.findall(r"(?<![\d.,])\d++([.,])\d{1,2}(?![.,:]?\d)", text))
    if not groups and not points:
        return None
    for_comma = points[","] + groups["."] + sum(groups[space] for space in SPACES) / 2
    point, other = (",", ".") if for_comma > points["."] + groups[","] else (".", ",")
    del groups[point]
    # A space cannot be misread, so it serves where a comma marks decimals and no group was seen.
    return max(groups, key=groups.__getitem__, default="\u202f" if point == "," else other) + point
