"""What every format's parser is given, and what it returns."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass, field

from seq2seq.corpora.languages import Languages
from seq2seq.corpora.lines import decode
from seq2seq.errors import TooLarge
from seq2seq.text.items import Text, TranslatedText
from seq2seq.text.memory import Memory

MAX_BYTES = 200_000_000  # of a document, once it is unpacked
NAMED_DOUBTS = 10


def read_whole(blocks: Iterable[bytes], name: object, max_bytes: int = MAX_BYTES) -> bytes:
    kept, size = [], 0
    for block in blocks:
        if (size := size + len(block)) > max_bytes:
            raise TooLarge(f"{name} has more than {max_bytes:,} bytes, which is the limit for a document")
        kept.append(block)
    return b"".join(kept)


@dataclass(frozen=True)
class Original:
    """A file's content, and how the user asks for it to be treated."""

    data: bytes
    name: str
    encoding: str | None = None
    languages: Languages = field(default_factory=Languages)  # the model's
    memory: Memory | None = None
    min_confidence: float = 0.0
    max_bytes: int = MAX_BYTES  # also once unpacked
    max_markup: int = MAX_BYTES  # of those bytes, the ones that are parsed, which cost far more than a picture's

    def check_markup(self, size: int) -> None:
        if size > self.max_markup:
            raise TooLarge(f"{self.name} has {size:,} bytes of text and markup; the limit is {self.max_markup:,}")

    def decoded(self, declared: str | None = None) -> str:
        """A byte-order mark wins over the user's encoding, which wins over the one that the file declares."""
        return decode(self.data, self.encoding or declared, self.name)

    def encoded(self, text: str, encoding: str = "utf-8", errors: str = "strict") -> bytes:
        """The way back from `decoded`: the file's byte-order mark is kept, and wins over `encoding`."""
        for marked in ("utf-8", "utf-16-le", "utf-16-be"):
            if self.data.startswith("\ufeff".encode(marked)):
                return f"\ufeff{text}".encode(marked)
        return text.encode(encoding, errors)


@dataclass
class Summary:
    """Counts of a catalogue's entries, or of a document's paragraphs."""

    from_memory: int = 0
    drafted: int = 0
    doubtful: int = 0  # among those two
    left: int = 0  # untranslated

    def count(self, translation: TranslatedText) -> None:
        if translation.from_memory:
            self.from_memory += 1
        else:
            self.drafted += 1
        if translation.doubts:
            self.doubtful += 1

    def __add__(self, other: "Summary") -> "Summary":
        return Summary(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    def __str__(self) -> str:
        return (
            f"{self.from_memory:,} from the memory, {self.drafted:,} drafted, "
            f"{self.doubtful:,} doubtful, {self.left:,} left"
        )


class Document(ABC):
    """A parsed file: the texts that the model should translate, and the way to put their translations in."""

    unit = "paragraphs"  # what the summary counts
    consulted_memory = False  # whether `texts` holds only what the memory lacks

    def __init__(self) -> None:
        self.texts: list[Text] = []
        self.summary = Summary()  # complete after `write`
        self.doubtful: list[str] = []  # where the first doubtful paragraphs are

    def count(self, translations: Sequence[TranslatedText], place: Callable[[int], str]) -> None:
        """`place` says where the text with a given number is."""
        self.summary = Summary()
        for translation in translations:
            self.summary.count(translation)
        numbers = [number for number, each in enumerate(translations) if each.doubts]
        self.doubtful = list(map(place, numbers[:NAMED_DOUBTS]))

    @abstractmethod
    def write(self, translations: Sequence[TranslatedText]) -> bytes:
        """The translated file, given a translation for each of `texts`. Call it once."""
