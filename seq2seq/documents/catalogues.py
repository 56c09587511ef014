"""What PO and XLIFF share: entries are filled from the memory or drafted, and each says how far to trust it."""

from abc import abstractmethod
from collections.abc import Sequence

from seq2seq.corpora.languages import Languages
from seq2seq.documents.document import Document, Original
from seq2seq.documents.messages import Message
from seq2seq.errors import Seq2SeqError
from seq2seq.text.items import TranslatedText

AUTHOR = "seq2seq"  # of the notes


class WrongModel(Seq2SeqError):
    """The file is sound, but this model is not the one for it."""


class Catalogue(Document):
    unit = "entries"
    consulted_memory = True

    def __init__(self, original: Original) -> None:
        super().__init__()
        self.original = original

    def ask(self, message: Message) -> int:
        """Have the model draft a message. Returns its place among the translations."""
        self.texts.append(message.text)
        return len(self.texts) - 1

    def accepts(self, verdict: TranslatedText) -> bool:
        """Whether an entry is good enough to be written. It is counted either way."""
        if verdict.confidence < self.original.min_confidence:
            self.summary.left += 1
            return False
        self.summary.count(verdict)
        return True

    def check_languages(self, declared: Languages) -> None:
        model = self.original.languages
        if declared.differ_from(model):
            raise WrongModel(
                f"{self.original.name} is for translating {declared}, but the model translates {model}. "
                "Use another model, or correct the languages that the file declares"
            )

    @abstractmethod
    def sources(self) -> set[tuple[object, ...]]:
        """Every message that the file holds, with its context."""

    @abstractmethod
    def translations(self) -> set[tuple[object, ...]]:
        """Every translation that the file holds, finished or not, with its source."""


def weakest(translations: Sequence[TranslatedText]) -> TranslatedText:
    """One verdict, with no text, on an entry that has several plural forms."""
    return TranslatedText(
        [],
        min(each.confidence for each in translations),
        list(dict.fromkeys(doubt for each in translations for doubt in each.doubts)),
        all(each.from_memory for each in translations),
    )


def needs_review(verdict: TranslatedText) -> bool:
    return not verdict.from_memory or bool(verdict.doubts)


def note_on(verdict: TranslatedText) -> str:
    note = "from the memory" if verdict.from_memory else f"draft, confidence {verdict.confidence:.2f}"
    return " ".join((f"{note}; doubtful: {'; '.join(verdict.doubts)}" if verdict.doubts else note).split())
