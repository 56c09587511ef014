"""What every reader is given, and what it returns."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, StrEnum, auto

from seq2seq.corpora.languages import Languages, is_reversed

Pair = tuple[str, str]

PO_SUFFIXES = (".po", ".pot")
XLIFF_SUFFIXES = (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")


class Dropped(StrEnum):
    """Why an entry is not trained on."""

    EMPTY = "empty"
    TOO_LONG = "too long"
    BROKEN = "broken character"
    UNREVIEWED = "fuzzy or awaiting review"
    OBSOLETE = "obsolete"
    LOCKED = "not to be translated"
    OTHER_LANGUAGES = "other languages"
    MISALIGNED = "misaligned"


Entry = Pair | Dropped


class MessagePair(tuple[str, str]):
    """A pair that keeps what else a translation memory matches by. Training sees only the pair."""

    context: str | None = None
    plural: str | None = None  # gettext's msgid_plural
    forms: Sequence[str] = ()  # every translation of a message that has a plural


def in_context(entry: Entry, context: str | None) -> Entry:
    if context is None or isinstance(entry, Dropped):
        return entry
    pair = MessagePair(entry)
    pair.context = context
    return pair


@dataclass(frozen=True)
class Request:
    """How the user asks for a file to be read."""

    languages: Languages = field(default_factory=Languages)
    columns: str | None = None
    encoding: str | None = None


class Order(Enum):
    """How it is known which side of an input is the source."""

    STATED = auto()  # by the file or by the user
    REVERSED = auto()  # likewise, and it is the side that the file has second
    ASSUMED = auto()  # nothing says, so it is taken to be the first column


@dataclass(frozen=True)
class Bitext:
    """One input, opened: its entries in file order, to be read once."""

    name: str
    entries: Iterator[Entry]
    languages: Languages = field(default_factory=Languages)
    unit: str = "pair"  # what messages call a position in it
    order: Order = Order.STATED
    from_folder: bool = False

    def swapped(self) -> "Bitext":
        return replace(self, entries=swapped(self.entries), languages=self.languages.swapped(), order=Order.REVERSED)

    def directed(self, wanted: Languages) -> "Bitext":
        """This input in the wanted direction; an error if it is in other languages."""
        return self.swapped() if is_reversed(self.languages, wanted, self.name) else self


def swapped(entries: Iterable[Entry]) -> Iterator[Entry]:
    for entry in entries:
        yield entry if isinstance(entry, Dropped) else in_context((entry[1], entry[0]), getattr(entry, "context", None))


def unless_broken(source: str, target: str) -> Entry:
    """For formats that can spell half an emoji (a lone surrogate), which no file of text can hold."""
    try:
        source.encode()
        target.encode()
    except UnicodeEncodeError:
        return Dropped.BROKEN
    return source, target
