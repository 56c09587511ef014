"""Finding a table's header, and the two columns that hold the text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from seq2seq.corpora.formats.bitext import Order, Request
from seq2seq.corpora.languages import (
    Languages,
    ambiguous,
    base,
    choose,
    code_named,
    is_code,
    is_reversed,
    own_names,
    tag,
)
from seq2seq.errors import Seq2SeqError

Row = Sequence[str]

TITLE_ROWS = 10  # at most this many rows stand above a header
ROLES = dict.fromkeys(("source", "src", "input", "original", "msgid"), "source") | dict.fromkeys(
    ("target", "tgt", "trg", "output", "translation", "translated", "reference", "msgstr"), "target"
)
FILLER = {"text", "string", "sentence", "segment", "word", "phrase", "term"}
# Many codes are also words (it, no, to, cat, sun), so a row of codes is a header only beside one of these.
SURE_CODES = {"ar", "de", "en", "es", "fr", "ja", "ko", "nl", "pl", "pt", "ru", "zh"}


class Label(NamedTuple):
    """What a header cell says of its column."""

    role: str | None = None
    language: str | None = None
    sure: bool = True
    generic: bool = False  # it has only filler words


@dataclass(frozen=True)
class TableLayout:
    source: int
    target: int
    first_row: int  # the rows before it are the title and the header
    languages: Languages = field(default_factory=Languages)
    stated: bool = True  # whether a header or an option says which column is which

    @property
    def order(self) -> Order:
        if not self.stated:
            return Order.ASSUMED
        return Order.REVERSED if self.source > self.target else Order.STATED


def _words(cell: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"\b(source|target|src|tgt|trg)(?!s\b)", r"\1 ", cell.lower()))


def label_of(cell: str, wanted: Languages) -> Label:
    """Understand `en-US`, `sourceString`, `Target (fr)` or `English words/sentences`."""
    if len(cell) > 60:
        return Label()
    words = [word for word in _words(cell) if word.removesuffix("s") not in FILLER]
    role = next((ROLES[word] for word in words if word in ROLES), None)
    rest = [word for word in words if word not in ROLES]
    if not rest:
        return Label(role, generic=bool(_words(cell)) and not words)
    if language := code_named(" ".join(rest), wanted):
        return Label(role, language)
    code = "-".join(rest)
    if is_code(code, wanted) and (rest[0] != "id" or role is None) and cell.rstrip()[-1] not in ".!?":
        return Label(role, code, sure=base(code) in SURE_CODES or role is not None)
    return Label()


def _labels(row: Row, wanted: Languages) -> list[Label]:
    labels = [label_of(cell, wanted) for cell in row]
    if sum(bool(label.role or label.language) for label in labels) > 2:  # `id` numbers the rows: not Indonesian
        labels = [Label() if label.language == "id" and i == 0 else label for i, label in enumerate(labels)]
    named = [label for label in labels if label.role or label.language]
    if len(named) == 1 and named[0].language and named[0].sure:  # `Français` beside `English`
        labels = [
            Label(language=own_names().get(cell.strip().lower())) if label == Label() else label
            for cell, label in zip(row, labels, strict=True)
        ]
    # In `Term, Translation` or `Source, French`, one role implies the other.
    roles = [label.role for label in labels if label.role]
    others = [i for i, it in enumerate(labels) if not it.role and (it.generic or (it.language and it.sure))]
    if len(roles) == len(others) == 1:
        labels[others[0]] = labels[others[0]]._replace(role="target" if roles == ["source"] else "source")
    return labels


def _is_header(row: Row, wanted: Languages, sure_codes: int) -> bool:
    """Whether a row names both roles, or two languages of which `sure_codes` cannot be ordinary words."""
    labels = _labels(row, wanted)
    asked = {base(code) for code in wanted if code}
    roles = {label.role for label in labels if label.role}
    named = {label.language for label in labels if label.language}
    sure = {label.language for label in labels if label.language and (label.sure or base(label.language) in asked)}
    return len(roles) == 2 or (len(named) >= 2 and len(sure) >= sure_codes)


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"[\d\s.,:/%+-]+", cell))


def _text_columns(rows: Sequence[Row]) -> list[int]:
    """The columns that are not empty; of over two, those that are not numbers, identifiers or boilerplate."""
    width = max(map(len, rows))
    cells = [[row[i].strip() for row in rows if i < len(row) and row[i].strip()] for i in range(width)]
    filled = [i for i in range(width) if cells[i]]
    if len(filled) <= 2:
        return filled if len(filled) == 2 or width != 2 else [0, 1]

    def is_text(column: list[str]) -> bool:
        column = column[1:] if len(column) > 2 else column  # the first may be a header
        coded = all(_is_number(cell) or (" " not in cell and cell[-1].isdigit()) for cell in column)
        boilerplate = len(column) > 1 and len({cell[:16] for cell in column}) == 1 and len(column[0]) >= 16
        return not coded and not boilerplate and len(column) >= (len(rows) - 1) / 2

    return [i for i in filled if is_text(cells[i])]


def _choices(row: Row) -> str:
    return ", ".join(f"{i} ({cell.strip()[:30]!r})" for i, cell in enumerate(row, 1) if i <= 20)


def _by_option(rows: Sequence[Row], columns: str, header: int | None, name: str) -> TableLayout:
    wanted = [part.strip().casefold() for part in columns.split(",")]
    if len(wanted) != 2 or wanted[0] == wanted[1]:
        raise Seq2SeqError(f"--columns takes two different names or numbers, such as 2,3, not {columns!r}")
    for at, row in enumerate(rows[: TITLE_ROWS + 1]):
        cells = [cell.strip().casefold() for cell in row]
        if all(part in cells for part in wanted) and (at == header or not "".join(wanted).isdecimal()):
            return TableLayout(cells.index(wanted[0]), cells.index(wanted[1]), at + 1)
    widest = max(rows, key=len) if header is None else rows[header]
    if all(part.isdecimal() and 1 <= int(part) <= len(widest) for part in wanted):
        return TableLayout(int(wanted[0]) - 1, int(wanted[1]) - 1, 0 if header is None else header + 1)
    raise Seq2SeqError(f"{name} has no columns {columns}. Its columns are {_choices(widest)}")


def _language_columns(rows: Sequence[Row], header: int) -> Languages:
    """The languages that columns such as `sourceLang` and `targetLang` state."""
    stated = {}
    for cell, value in zip(rows[header], rows[min(header + 1, len(rows) - 1)], strict=False):
        words = _words(cell)
        if len(words) == 2 and words[1] in ("lang", "language", "locale") and is_code(value):
            stated[ROLES.get(words[0])] = value.strip()
    return Languages(stated.get("source"), stated.get("target"))


def _by_header(rows: Sequence[Row], header: int, wanted: Languages, name: str) -> TableLayout | None:
    labels = _labels(rows[header], wanted)
    sources, targets = ([i for i, it in enumerate(labels) if it.role == role] for role in ("source", "target"))
    if len(sources) == len(targets) == 1:
        source, target = sources[0], targets[0]
        declared = Languages(labels[source].language, labels[target].language)
        declared = declared.filled_from(_language_columns(rows, header))
        if is_reversed(declared, wanted, name):
            return TableLayout(target, source, header + 1, declared.swapped())
        return TableLayout(source, target, header + 1, declared)
    codes = [label.language for label in labels]
    available = [code for code in codes if code]
    if len(set(available)) < 2:
        return None
    original = next((labels[i].language for i in sources), None)
    chosen = []
    for found, asked in zip(choose(available, wanted, name, original), wanted, strict=True):
        found = [code for code in found if asked and code == tag(asked)] or found
        if len(found) > 1:
            if len(set(found)) == 1:
                return None
            raise ambiguous(available, name)
        chosen.append(found[0])
    return TableLayout(codes.index(chosen[0]), codes.index(chosen[1]), header + 1, Languages(*chosen))


def find_layout(rows: Sequence[Row], request: Request, name: str, header: int | None = None) -> TableLayout:
    """Lay out a table from its first rows. `header` is the header's row, if the format tells."""
    if header is None:
        header = _find_header(rows, request, name)
    if request.columns:
        layout = _by_option(rows, request.columns, header, name)
        if not layout.first_row:
            return layout
        labels = [label_of(cell, request.languages) for cell in rows[layout.first_row - 1]]
        languages = Languages(labels[layout.source].language, labels[layout.target].language)
        return TableLayout(layout.source, layout.target, layout.first_row, languages if all(languages) else Languages())
    if header is not None and (found := _by_header(rows, header, request.languages, name)):
        return found
    columns = _text_columns(rows[header or 0 :])
    if len(columns) != 2:
        raise Seq2SeqError(
            f"cannot tell which columns of {name} hold the source and the target. "
            f"Choose two with --columns: {_choices(max(rows, key=len) if header is None else rows[header])}"
        )
    return TableLayout(columns[0], columns[1], 0 if header is None else header + 1, stated=False)


def _find_header(rows: Sequence[Row], request: Request, name: str) -> int | None:
    """An early row that reads as a header, or the first full row if it stands above a column of numbers."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    usual = sorted(filled)[len(filled) // 2]
    first_full = next((at for at, count in enumerate(filled) if count >= max(usual, 2)), 0)
    for at, row in enumerate(rows[: min(first_full + 3, TITLE_ROWS + 1)]):
        late = at > first_full  # the full rows above it may be a title, or pairs
        if not _is_header(row, request.languages, sure_codes=2 if late else 1):
            continue
        if not late or not any(label_of(cell, request.languages).generic for cell in row):
            return at
        if not request.columns:
            raise Seq2SeqError(
                f"cannot tell whether the row {_choices(row)} of {name} is its header or a pair. If it is the "
                "header, delete the rows above it. If it is a pair, add a header such as `source`, `target` at the top"
            )
    below = rows[first_full + 1 :]
    numbered = (
        cell.strip() and not _is_number(cell) and all(i < len(row) and _is_number(row[i]) for row in below)
        for i, cell in enumerate(rows[first_full])
    )
    return first_full if usual > 2 and below and any(numbered) else None
