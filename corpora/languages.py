"""Language codes: recognising them, comparing them and choosing two among those that a file holds."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import NamedTuple

from seq2seq.errors import Seq2SeqError

_RIGHT_TO_LEFT = ("Arab", "Hebr", "Thaa", "Syrc", "Nkoo", "Adlm")


class OtherLanguages(Seq2SeqError):
    """A file does not hold the languages that were asked for, or leaves a choice between several."""

    def __init__(self, finding: str, remedy: str = "") -> None:
        super().__init__(f"{finding}. {remedy}" if remedy else finding)
        self.finding = finding  # for a command that has other remedies


class Languages(NamedTuple):
    source: str | None = None
    target: str | None = None

    def swapped(self) -> "Languages":
        return Languages(self.target, self.source)

    def filled_from(self, other: "Languages") -> "Languages":
        """These languages, with the base codes of `other` where they are unknown."""
        return Languages(*(mine or (theirs and base(theirs)) for mine, theirs in zip(self, other, strict=True)))

    def differ_from(self, other: "Languages") -> bool:
        """Whether a side has another language there. An unnamed one may be any."""
        return any(base(mine) != base(theirs) for mine, theirs in zip(self, other, strict=True) if mine and theirs)

    def __str__(self) -> str:
        return f"{self.source or '?'} to {self.target or '?'}"


class LocaleCode(NamedTuple):
    language: str
    script: str
    region: str

    @property
    def direction(self) -> str:
        return "rtl" if self.script in _RIGHT_TO_LEFT else "ltr"

    def with_region(self, separator: str) -> str:
        return separator.join(filter(None, (self.language, self.region)))


@contextmanager
def for_a_model(languages: Languages) -> Iterator[None]:
    """Around reading a file whose languages a model sets, so that no option can choose others."""
    try:
        yield
    except OtherLanguages as error:
        raise Seq2SeqError(f"{error.finding}. The model translates {languages}") from None


@cache
def english_names() -> dict[str, str]:
    """Each language's English name, by its code."""
    from babel import Locale

    return dict(Locale("en").languages)


def tag(code: str) -> str:
    """One spelling of a code: `en-us` for `EN_us`."""
    return code.strip().lower().replace("_", "-")


@lru_cache(maxsize=1024)
def base(code: str) -> str:
    """The language alone, in two letters where it has them: `en` for `EN-us` and for `eng_Latn`."""
    language = tag(code).partition("-")[0]
    if len(language) == 3:
        from babel.core import get_global

        return str(get_global("language_aliases").get(language, language)).partition("_")[0]
    return language


def script_and_region(code: str) -> tuple[str, str]:
    """Those that a code names, or empty strings."""
    parts = tag(code).split("-")[1:]
    script = next((part.title() for part in parts if len(part) == 4), "")
    return script, next((part.upper() for part in parts if len(part) in (2, 3)), "")


@lru_cache(maxsize=1024)
def likely_locale(code: str) -> LocaleCode:
    """What a code leaves out is filled in from CLDR: `fr` is in Latin letters, and `zh-TW` in traditional ones."""
    from babel.core import get_global

    language, likely = base(code), get_global("likely_subtags")
    script, region = script_and_region(code)
    usual = next(filter(None, map(likely.get, (f"{language}_{script}", f"{language}_{region}", language))), language)
    usual_script, usual_region = script_and_region(usual)
    return LocaleCode(language, script or usual_script, region or usual_region)


def is_code(text: str, wanted: Iterable[str | None] = ()) -> bool:
    """Whether CLDR names this language or, as it lacks most small ones, the user has asked for it."""
    if any(code and tag(code) == tag(text) for code in wanted):
        return True
    shaped = re.fullmatch(r"[a-z]{2,3}(-[a-z]{4})?(-[a-z]{2}|-\d{3})?", tag(text))
    return bool(shaped) and tag(text) != "src" and base(text) in english_names()  # src is a retired code for Sardinian


@lru_cache(maxsize=16)
def _codes_by_name(languages: Languages) -> dict[str, str]:
    from babel import Locale, localedata

    codes = {name.lower(): base(code) for code, name in reversed(english_names().items())}
    ours = [base(code) for code in languages if code and is_code(code) and localedata.exists(base(code))]
    return codes | {Locale(speaker).languages.get(code, code).lower(): code for speaker in ours for code in ours}


def code_named(name: str, languages: Languages) -> str | None:
    """`fr` for `french`. These two languages may also be named in either of them: `français`, `anglais`."""
    return _codes_by_name(languages).get(name.lower())


@cache
def own_names() -> dict[str, str]:
    """`fr` for `français`. It loads every language's data, which takes most of a second."""
    from babel import Locale, localedata

    codes = (code for code in english_names() if len(code) == 2 and localedata.exists(code))
    return {Locale(code).languages.get(code, code).lower(): code for code in codes}


def in_file_name(name: str) -> str | None:
    """The language of a file named like `train.en`, `train_en.txt` or `eng_Latn.devtest`."""
    parts = name.removesuffix(".txt").split(".")
    return next((part for part in (parts[-1], re.split("[_-]", parts[-1])[-1], parts[0]) if is_code(part)), None)


def pair_in_file_name(name: str) -> Languages:
    """The languages of a file named like `terms.en-fr.csv`."""
    for first, second in re.findall(r"(?<![^._-])([a-z]{2,3})-([a-z]{2,3})(?=\.)", name):
        if is_code(first) and is_code(second):
            return Languages(first, second)
    return Languages()


def is_reversed(declared: Languages, wanted: Languages, name: str) -> bool:
    """Whether a file with a direction of its own must be read from target to source."""
    for spell in (tag, base):
        for reverse, candidate in ((False, declared), (True, declared.swapped())):
            known = [(spell(a), spell(b)) for a, b in zip(candidate, wanted, strict=True) if a and b]
            if all(a == b for a, b in known) and (known or not reverse):
                return reverse
    raise OtherLanguages(f"{name} translates {declared}, not {wanted}", "Check --source-lang and --target-lang")


def matching(code: str, available: Sequence[str]) -> list[str]:
    """The codes that can stand for `code`: its own variety if that is there, else any of its language."""
    exact = [other for other in available if tag(other) == tag(code)]
    return exact if exact and "-" in tag(code) else [other for other in available if base(other) == base(code)]


def choose(
    available: Sequence[str], wanted: Languages, name: str, original: str | None = None
) -> tuple[list[str], list[str]]:
    """The codes that stand for the source and for the target, in a file that has no direction of its own.

    `original` is the language that the file says its text was first written in.
    """
    sources = matching(wanted.source, available) if wanted.source else []
    targets = matching(wanted.target, available) if wanted.target else []
    varieties = len({base(code) for code in available}) == 1  # such as en-US to en-GB
    spell = tag if varieties else base

    def only_other(taken: list[str]) -> list[str]:
        rest = [code for code in available if code not in taken]
        return rest if len({spell(code) for code in rest}) == 1 else []

    if not wanted.source and not wanted.target and available:
        first = original if original and matching(original, available) else available[0]
        sources = [code for code in available if spell(code) == spell(first)]
    elif not wanted.source:
        sources = only_other(targets)
    if not wanted.target:
        targets = only_other(sources)
    if not sources or not targets or set(sources) & set(targets):
        raise ambiguous(available, name)
    return sources, targets


def ambiguous(available: Sequence[str], name: str) -> Seq2SeqError:
    return OtherLanguages(
        f"{name} holds these languages: {', '.join(available) or 'none'}",
        "Choose two of them with --source-lang and --target-lang",
    )
