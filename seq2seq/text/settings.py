"""How a model treats text. Its corpus decides, and the result is stored in `config.json`."""

from dataclasses import asdict, dataclass
from typing import Any

from seq2seq.architecture import Unit
from seq2seq.errors import Seq2SeqError
from seq2seq.settings import Checked, SettingError, setting

FIXED = ("unit", "joint", "target_subset", "word_table", "source_lang", "target_lang")  # by the files, or by options


@dataclass(frozen=True)
class Settings(Checked):
    """A setting that is None is judged from the vocabulary when the model is loaded."""

    unit: Unit = "subword"
    joint: bool = setting(True, "One vocabulary for both languages.")
    target_subset: bool = setting(False, "Targets use only its first pieces, which shortens the output layer.")
    word_table: bool = setting(False, "The corpus's words are stored, with their counts.")
    source_lang: str | None = None
    target_lang: str | None = None
    longest_source: int = setting(64, "Tokens; a longer sentence is cut.", least=8, most=16384)
    length_ratio: float = setting(2.0, "Target tokens to source tokens; few pairs exceed it.", above=0, most=4096)
    character_ratio: float | None = setting(0.0, "Target characters to source ones; 0 if there is no rule.", least=0)
    split_sentences: bool = True
    recase_capitals: bool = setting(True, "Read capitals and Title Case as ordinary text.")
    usual_stop: str = setting("", "Given to a sentence that has none, and taken off its translation.")
    needs_capital: bool = setting(False, "Likewise for a first capital, where there is a usual stop.")
    copy_wordless: bool = setting(True, "Copy a line without letters.")
    carry_markup: bool = setting(True, "Protect addresses, format placeholders and tags.")
    carry_signs: bool | None = setting(True, "Protect all else that is not prose, and keep layout and quotes.")
    carry_numbers: bool = True
    copy_names: bool | None = setting(False, "Protect the names that the model does not know.")
    decompose: bool = setting(False, "Read accents and Hangul syllables as their separate letters (NFD).")
    word_signs: str | None = setting("", "Signs that the source language writes as letters.")
    source_separators: str = setting(",.", "The group sign, then the decimal sign.")
    target_separators: str = ",."
    target_quotes: str = setting("", "Quotation marks around `{}`; empty keeps those of the source.")
    alphabet: str = setting("", "The source characters that the model knows.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.source_separators) != 2 or len(self.target_separators) != 2:
            raise SettingError("separators are two characters")
        if self.target_quotes and self.target_quotes.count("{}") != 1:
            raise SettingError('target_quotes must hold {} once, as in "“{}”"')

    @property
    def reads_prose(self) -> bool:
        """Whether any step is on, so that the model must learn to place stand-ins."""
        return self.split_sentences or self.carry_markup or self.carry_numbers or self.copy_wordless

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Settings":
        try:
            return cls(**{**values, "alphabet": values["alphabet"]})
        except (KeyError, TypeError, ValueError) as error:
            raise Seq2SeqError(f"The model's text settings are damaged ({error}). Restore config.json.") from error

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
