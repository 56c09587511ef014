"""Numbers keep their digits and their value; their separators follow the target language."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from seq2seq.text.spans import Found, Span

DIGIT = re.compile(r"\d")

_SPACES = " \xa0\u202f\u2009"
_NUMBER = re.compile(
    r"""(?: (?<![^ (])[-−+] | (?<![^ (])\. | (?<![A-Za-z\xc0-\u024f])(?:[A-Z]{2,}-|[A-Za-z]++) )?  # -5 A380
        (?: \d{1,3}(?:[ ]\d{3}(?!\d))++ | \d++ )
        (?: [-–]\d{1,3}(?:[ ]\d{3}(?!\d))++              # 10-11 000
          | [-–/:.,'٫٬]\d++ | [A-Za-z]{1,3}\d++ )*+      # 1,306.55  10:30  2020-03-01  H1N1""",
    re.VERBOSE,
)
_WORD_WITH_DIGIT = re.compile(r"\d(?:[^ ]| \d)*")
_IP_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)(?:\.|$)){4}")
# `version 2.10` is a name, not a quantity.
_LABEL = re.compile(r"(?:\b(?:version|section|chapter|article|paragraph|figure|table)|§) ?$", re.IGNORECASE)
# So is a short decimal after a name, as in `Python 3.11` or `iOS 15.4`, but not after a currency's code.
# Any word with a capital may be one: a quantity left as `3.5` is still understood, while `Python 3,11` is wrong.
_LEADS_QUANTITY = "About|Almost|An?|Approximately|Around|At|By|Just|Nearly|Only|Over|Roughly|Some|The|Under"
_NAME = re.compile(rf"\b(?!(?:{_LEADS_QUANTITY}|[A-Z]{{3}}) )(?:[A-Z][a-z]+|[A-Za-z]+[A-Z][A-Za-z]*) $")
_UNITS = (
    "per ?cent|[mb]illion|[kcm]?m|[km]?g|m?l|(?:kilo|centi|milli)?(?:met(?:re|er)|lit(?:re|er)|gram)s"
    "|miles|inches|feet|tons|tonnes|cups|degrees|seconds|minutes|hours|days|years|euros|dollars|pounds"
)
_SHORT_DECIMAL = re.compile(rf"[1-9]\d?\.\d{{1,2}}(?!\d|\S?%| ?(?:%|(?:{_UNITS})\b))", re.IGNORECASE)
_QUANTITY = re.compile(r"(?:^|(?<=[-–−+/])|(?<=^[A-Z]{3}))[0-9.][0-9.,' ]*+(?=$|[-–/A-Za-z])")
# Groups of three, or of two before the last as in India.
_WHOLE = re.compile(r"\d*|[1-9]\d{0,2}([.,' ])(?:(?:\d{3}\1)*|(?:\d\d\1)*)\d{3}")
_FUSED = re.compile(rf"(?<=\d)([.,])(?=\d)|(?<=\d)(?<!\d{{4}})[{_SPACES}](?=\d{{3}}(?!\d))")


def find_numbers(text: str, source: str, target: str) -> Iterator[Found]:
    """`source` and `target` are the two languages' separators: the group sign, then the decimal sign."""
    for match in _matches(text):
        start, end = match.span()
        number = output = match[0]
        if not number.isdecimal() and not _is_name(number, text[max(start - 24, 0) : start], text[end : end + 16]):
            output = _QUANTITY.sub(lambda quantity: _restyle(quantity[0], source, target), number)
        yield start, end, Span(number, output, "number")


def _is_name(number: str, before: str, after: str) -> bool:
    short = _SHORT_DECIMAL.match(number + after)
    versioned = short and short[0] == number and _NAME.search(before)
    return bool(versioned or _LABEL.search(before) or _IP_ADDRESS.fullmatch(number))


def _matches(text: str) -> Iterator[re.Match[str]]:
    """Look only at words that hold a digit: the full pattern is slow on prose."""
    done = 0
    for digits in _WORD_WITH_DIGIT.finditer(text):
        yield from _NUMBER.finditer(text, max(text.rfind(" ", done, digits.start()), done), digits.end())
        done = digits.end()


def _restyle(number: str, source: str, target: str) -> str:
    """Change the separators of a number that is well formed in the source language. Leave any other."""
    whole, point, fraction = number.partition(source[1])
    if not _WHOLE.fullmatch(whole) or (point and not fraction.isdecimal()):
        return number
    # Where the language does not group by spaces, `12 100` may be two numbers, so the space stays.
    group = " " if " " in whole and source[0] not in _SPACES else target[0]
    return group.join(re.split("[.,' ]", whole)) + (target[1] + fraction if point else "")


def keep_apart(left: str, right: str) -> str:
    """Join two texts so that no number forms across the join, as `57,` and `45` would."""
    text = left + right
    if left[-1:].isdecimal() and right[:1].isdecimal():
        return keep_apart(left + " ", right)
    for match in _FUSED.finditer(text, max(len(left) - 1, 0), len(left) + 5):
        if len(left) in (match.end() - 1, match.end()):
            return text[: match.end() - 1] + (", " if match[1] is None else match[1] + " ") + text[match.end() :]
    return text


def spellings(number: Span) -> list[str]:
    """How a translator may have written this number, with plain spaces."""
    spelt = [plain_spaces(number.output), number.source]
    grouped = re.compile(r"(?<=\d)[ .,'](?=\d{3}(?!\d))")
    return spelt if number.source.isdecimal() else [*spelt, *(grouped.sub(sign, spelt[0]) for sign in ("", " ", "."))]


def plain_spaces(text: str) -> str:
    for space in _SPACES[1:]:
        text = text.replace(space, " ")
    return text


def separators(language: str | None, lines: Iterable[str]) -> str | None:
    """The group sign and the decimal sign: the language's, or else those of the lines, if they show any."""
    if language:
        from babel import Locale, UnknownLocaleError
        from babel.numbers import get_decimal_symbol, get_group_symbol

        for code in (language.replace("-", "_"), re.split("[-_]", language)[0]):
            try:
                locale = Locale.parse(code)
            except (UnknownLocaleError, ValueError):
                continue
            return get_group_symbol(locale) + get_decimal_symbol(locale)

    text = "\n".join(line for line in lines if DIGIT.search(line))
    groups = Counter(re.findall(rf"(?<![\d.,])[1-9]\d{{0,2}}([.,'{_SPACES}])\d{{3}}(?!\d)", text))
    points = Counter(re.findall(r"(?<![\d.,])\d++([.,])\d{1,2}(?![.,:]?\d)", text))
    if not groups and not points:
        return None
    for_comma = points[","] + groups["."] + sum(groups[space] for space in _SPACES) / 2
    point, other = (",", ".") if for_comma > points["."] + groups[","] else (".", ",")
    del groups[point]
    # A space cannot be misread, so it serves where a comma marks decimals and no group was seen.
    return max(groups, key=groups.__getitem__, default="\u202f" if point == "," else other) + point
