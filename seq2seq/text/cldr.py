"""Facts about languages, from Unicode's CLDR by way of Babel, which is loaded only when one is needed."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from seq2seq.corpora.languages import base

if TYPE_CHECKING:
    from babel import Locale


class Measures(NamedTuple):
    """What a language writes after a number."""

    symbols: frozenset[str]  # kg, mph
    names: frozenset[str]  # kilograms, million, euros


@cache
def locale_of(language: str | None) -> "Locale | None":
    from babel import Locale, UnknownLocaleError

    for code in (language.replace("-", "_"), base(language)) if language else ():
        try:
            return Locale.parse(code)
        except (UnknownLocaleError, ValueError):
            continue
    return None


@cache
def scales(language: str | None, form: str) -> dict[str, str]:
    """The words for a million and more, in one plural form, each with its value."""
    formats = locale.compact_decimal_formats["long"] if (locale := locale_of(language)) else {}
    patterns = {size: each.pattern for size, each in (formats.get(form) or formats.get("other", {})).items()}
    return {each[2:]: size for size, each in patterns.items() if len(size) > 6 and re.match(r"0\s[^\W\d]", each)}


@cache
def currency_codes() -> frozenset[str]:
    from babel.numbers import list_currencies

    return frozenset(list_currencies())


@cache
def measures(language: str | None) -> Measures:
    """English stands in for an unknown language, since its symbols are the international ones."""
    from babel import Locale
    from babel.units import format_unit

    english = Locale("en", "001")
    locale = locale_of(language) or english

    def units(length: str, locale: "Locale") -> set[str]:
        written = (format_unit(2, unit, length, locale=locale) for unit in english.unit_display_names)  # type: ignore[arg-type]
        return {re.sub(r"\d", "", each, count=1).strip() for each in written}

    names = units("long", locale) | units("long", english) | {name.split()[-1] for name in locale.currencies.values()}
    names |= {each.pattern.strip("0\xa0 ") for each in locale.compact_decimal_formats["long"]["other"].values()}
    names |= {name + "s" for name in names} | {name.removesuffix("s") for name in names}
    symbols = {each for length in ("short", "narrow") for place in (locale, english) for each in units(length, place)}
    symbols |= {each.upper() for each in symbols if each.endswith("B")}  # KB
    return Measures(
        frozenset(each for each in symbols if len(each) == 1 or each not in names),
        frozenset(name.lower() for name in names),
    )


@cache
def day_periods(language: str | None) -> frozenset[str]:
    """`am` and `pm`, in small letters and without stops."""
    locale = locale_of(language)
    names = locale.day_periods["format"]["abbreviated"] if locale else {}
    return frozenset(names.get(each, each).lower().replace(".", "") for each in ("am", "pm"))


@cache
def translated_names(source_language: str | None, target_language: str | None) -> frozenset[str]:
    """The source language's words for days, months, countries and languages, less those of the target."""

    def words(locale: "Locale | None") -> set[str]:
        if locale is None:
            return set()
        languages = [name for code, name in locale.languages.items() if len(code) == 2]  # the widely spoken ones
        calendar = [*locale.days["format"]["wide"].values(), *locale.months["format"]["wide"].values()]
        return set(" ".join([*calendar, *locale.territories.values(), *languages]).split())

    return frozenset(words(locale_of(source_language)) - words(locale_of(target_language)))


@cache
def has_ordinal_stop(language: str) -> bool:
    """Whether `3.` means third, as a date shows."""
    locale = locale_of(language)
    return locale is not None and "d. " in locale.date_formats["long"].pattern
