"""What a file's path within a folder says of it: its language, and whether it is a validation or a test set."""

import re
from pathlib import PurePath
from typing import Literal

from seq2seq.corpora.languages import Languages, is_code, pair_in_file_name

Part = Literal["training", "validation", "test", "all"]

# Each is a whole word of the path, which may end in a year: val, dev2010, newstest2014.
_TEST = re.compile(r"(?<![^\W_])(?:news|dev)?(?:test|tst|eval|held-?out)(?:s|ing|uation|set)?(?![^\W\d_])", re.I)
_VALIDATION = re.compile(r"(?<![^\W_])(?:news)?(?:dev|devel|val|valid|validation|tune)(?:set)?(?![^\W\d_])", re.I)
_CODE = r"[A-Za-z]{2,3}(?:[_-][A-Za-z]{4})?(?:[_-](?:[A-Za-z]{2}|\d{3}))?(?:@\w+)?"
# A code may be the last part of a name (train.en, train_en.txt), its first (eng_Latn.devtest), or a folder.
_PLACES = [
    re.compile(rf"(?<=[./])({_CODE})(?=(?:\.txt)?$)"),
    re.compile(rf"(?<=\.)({_CODE})(?=\.\w+$)"),
    re.compile(rf"(?<=/)({_CODE})(?=\.[^/]+$)"),
    re.compile(rf"(?<=[_-])(?=({_CODE})(?:\.\w+)?$)"),
    re.compile(rf"(?<=/)({_CODE})(?=/)"),
]


def part_named(path: PurePath) -> Part:
    words = re.sub("(?<=[a-z])(?=[A-Z])", " ", path.as_posix())  # myTestData
    if _TEST.search(words):
        return "test"
    return "validation" if _VALIDATION.search(words) else "training"


def codes_in(path: PurePath, wanted: Languages) -> list[tuple[str, str]]:
    """What may name the file's language, likeliest first, each with the rest of the path, which its twins share."""
    text = f"/{path.as_posix()}"
    found = (match for place in _PLACES for match in reversed(list(place.finditer(text))))
    return [
        (match[1], f"{text[: match.start(1)]}*{text[match.end(1) :]}")
        for match in found
        if is_code(match[1].partition("@")[0], wanted)
    ]


def pair_in(path: PurePath) -> Languages:
    """The languages of `terms.en-fr.tsv` or `en-fr/terms.tsv`."""
    return next(filter(any, (pair_in_file_name(f"{name}.") for name in reversed(path.parts))), Languages())
