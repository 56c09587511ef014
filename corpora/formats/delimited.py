"""Tables: CSV, TSV and their relatives, whatever the file is called."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from seq2seq.corpora.formats.bitext import Bitext, Request
from seq2seq.corpora.formats.columns import TITLE_ROWS
from seq2seq.corpora.formats.tables import NumberedRow, read_table
from seq2seq.corpora.lines import MAX_LINE, plain_name, read_lines
from seq2seq.errors import Seq2SeqError

SEPARATORS = ("\t", " ||| ", ";", "|", ",")  # a tie goes to the one that is rarer in running text
SURVEYED_LINES = 1000
QUOTED = re.compile(r'"[^"]*(?:""[^"]*)*"')

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))  # so that a long cell is dropped as too long


def read_delimited(path: Path, request: Request) -> Bitext:
    lines = read_lines(path, request.encoding)
    first_lines = list(islice(lines, SURVEYED_LINES))
    if len(first_lines) == 1:  # Excel for Mac has ended rows with CR alone
        first_lines = first_lines[0].split("\r") if first_lines[0].count("\r") > 1 else first_lines
    if not any(line.strip() for line in first_lines):
        return Bitext(str(path), iter(()))
    if stated := re.fullmatch(r'"?sep=(.)"?', first_lines[0]):  # Excel's hint
        separator, first_lines[0] = stated[1], ""
    else:
        separator = find_separator(first_lines[:SURVEYED_LINES], path)
    return read_table(split_rows(chain(first_lines, lines), separator, path), path, request)


def find_separator(lines: list[str], path: Path) -> str:
    """The separator that cuts the most rows into the same number of cells."""
    lines = [line for line in lines if line.strip()]
    if plain_name(path).suffix.lower() != ".csv" and 2 * sum("\t" in line for line in lines) >= len(lines):
        return "\t"

    def regularity(separator: str) -> float:
        literal = separator in ("\t", " ||| ")
        rows = (line.split(separator) for line in lines) if literal else _lenient_csv(lines, separator)
        widths = [len(row) for row in rows]
        title = next((at for at, width in enumerate(widths[: TITLE_ROWS + 1]) if width > 1), 0)
        usual = Counter(width for width in widths if width > 1).most_common(1)
        return usual[0][1] / (len(widths) - title / 2) if usual else 0

    best = max(SEPARATORS, key=regularity)
    if regularity(best) < 0.5:
        raise Seq2SeqError(
            f"{path} is not a table of pairs: no tab, comma, semicolon or bar cuts its rows into columns. "
            "--corpus takes tables and .jsonl, .tmx, .xlf, .po and .zip files; "
            "for a file in each language, use --source and --target"
        )
    return best


def _lenient_csv(lines: list[str], separator: str) -> Iterator[list[str]]:
    with suppress(csv.Error):  # a cell is too long, which the strict reading will report
        yield from csv.reader((line.replace("\r", " ") for line in lines), delimiter=separator, skipinitialspace=True)


def split_rows(lines: Iterator[str], separator: str, path: Path) -> Iterator[NumberedRow]:
    """Cut lines into cells. What a quote means is settled where the first one appears."""
    head = list(islice(lines, SURVEYED_LINES))
    # `Hello, Salut`: a space after every separator belongs to the separator.
    unquoted = QUOTED.sub(" x", "\n".join(line.rstrip(separator) for line in head))
    spaced = separator in ",;" and 0 < unquoted.count(separator) == unquoted.count(f"{separator} ")
    lines = chain(head, lines)
    for number, line in enumerate(lines, 1):
        if ('"' in line or spaced) and len(separator) == 1:
            ahead = [line, *islice(lines, 20 * SURVEYED_LINES)]
            rest = chain(ahead, lines)
            if separator in ",;" or uses_csv_quoting(ahead, head[1 : number - 1], separator):
                yield from _csv_rows(rest, separator, spaced, number, path)
            else:
                yield from enumerate((line.split(separator) for line in rest), number)
            return
        yield number, line.split(separator)


def _csv_rows(lines: Iterable[str], separator: str, spaced: bool, start: int, path: Path) -> Iterator[NumberedRow]:
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=spaced, strict=True)
    number = start
    try:
        for cells in reader:
            yield number, cells
            number = start + reader.line_num
    except csv.Error as error:
        if "field limit" in str(error):
            raise Seq2SeqError(
                f"{path}, line {number}: a cell may have at most {MAX_LINE:,} characters. Is a quote left open?"
            ) from None
        raise Seq2SeqError(
            f"{path}, line {number}: broken quoting ({error}). Put quotes around a cell that holds a quote "
            "or a line break, and double each quote inside it"
        ) from None


def _irregular(widths: list[int]) -> int:
    """How many rows lack the usual number of cells."""
    return len(widths) - max(Counter(width for width in widths if width > 1).values(), default=0)


def uses_csv_quoting(lines: list[str], earlier: list[str], separator: str) -> bool:
    """Whether the quotes in a TSV file were put there by a CSV writer, rather than being part of the text.

    `lines` start at the first quote; `earlier` are some lines before it.
    """
    rows = [line.split(separator) for line in lines if line.strip()]
    if irregular := _irregular([len(row) for row in rows]):  # quoted cells may hold tabs or line breaks
        widths: list[int] = []
        try:
            widths.extend(len(row) for row in csv.reader(lines, delimiter=separator, strict=True) if row)
        except csv.Error as error:
            if "end of data" not in str(error):  # these lines may stop in the middle of a cell
                return False
        if sum(widths) < sum(map(len, rows)) and widths and _irregular(widths) < irregular:
            return True
    cells = [cell for row in rows for cell in row] + separator.join(earlier).split(separator)
    quoted = [cell for cell in cells if '"' in cell]
    if not all(QUOTED.fullmatch(cell) for cell in quoted):
        return False
    plain = [cell for cell in cells if '"' not in cell]
    return (
        any('"' in cell[1:-1] for cell in quoted)
        or not any(character.isalpha() for cell in plain for character in cell)  # every text is quoted
        or (all("," in cell for cell in quoted) and not any("," in cell for cell in plain))  # as Excel does
    )
