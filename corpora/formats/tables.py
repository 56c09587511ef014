"""From the rows of any table to its pairs."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from seq2seq.corpora.formats.bitext import Bitext, Entry, Order, Pair, Request
from seq2seq.corpora.formats.columns import TableLayout, find_layout
from seq2seq.corpora.languages import OtherLanguages, pair_in_file_name
from seq2seq.errors import Seq2SeqError

SURVEYED_ROWS = 1000

NumberedRow = tuple[int, list[str]]  # with the number of its first line


def read_table(rows: Iterable[NumberedRow], path: Path, request: Request, name: str | None = None) -> Bitext:
    """`name` is for a table that is only a part of the file."""
    name = name or str(path)
    rows = (row for row in rows if any(map(str.strip, row[1])))
    head = list(islice(rows, SURVEYED_ROWS))
    if not head:
        return Bitext(name, iter(()))
    layout = find_layout([cells for _, cells in head], request, name)
    # Without a header, nothing says how many cells a row may have but the other rows.
    widths = [len(head[layout.first_row - 1][1])] if layout.first_row else [len(cells) for _, cells in head]
    width = None if request.columns else Counter(widths).most_common(1)[0][0]
    return laid_out(_pairs(chain(head[layout.first_row :], rows), layout, width, name), layout, path, request, name)


def laid_out(entries: Iterator[Entry], layout: TableLayout, path: Path, request: Request, name: str) -> Bitext:
    """Where the header names no language, a file named like `terms.en-fr.tsv` does, unless others are asked for."""
    table = Bitext(name, entries, layout.languages, order=Order.STATED if request.columns else layout.order)
    named = pair_in_file_name(path.name)
    if any(layout.languages) or request.columns or not any(named):
        return table
    try:
        return replace(table, languages=named, order=Order.STATED).directed(request.languages)
    except OtherLanguages:
        return table


def _pairs(rows: Iterable[NumberedRow], layout: TableLayout, width: int | None, name: str) -> Iterator[Pair]:
    source, target = layout.source, layout.target
    needed = max(source, target) + 1
    for line, cells in rows:
        if len(cells) < needed:
            cells += [""] * needed
        elif width and len(cells) > max(width, needed) and "".join(cells[max(width, needed) :]).strip():
            raise Seq2SeqError(
                f"{name}, line {line}: {len(cells)} cells where {width} are expected. Put quotes around text "
                f"that holds the separator, or ignore the rest with --columns {source + 1},{target + 1}"
            )
        yield cells[source], cells[target]
