"""How a model treats text. Its corpus decides, and the result is stored in `config.json`."""

from dataclasses import asdict, dataclass, fields
from typing import Any

from seq2seq.errors import Seq2SeqError
from seq2seq.text.tokenizer import Unit


@dataclass(frozen=True)
class Settings:
    unit: Unit = "subword"
    joint: bool = True  # one vocabulary for both languages
    target_subset: bool = False  # targets use only its first pieces, which shortens the output layer
    source_lang: str | None = None
    target_lang: str | None = None
    longest_source: int = 64  # tokens; a longer sentence is cut
    length_ratio: float = 2.0  # target tokens to source tokens, END included; few pairs exceed it
    split_sentences: bool = True
    recase_capitals: bool = True  # translate a sentence in capitals as an ordinary one
    usual_stop: str = ""  # given to a sentence that has none, and taken off its translation
    needs_capital: bool = False  # likewise for a first capital, where there is a usual stop
    copy_wordless: bool = True  # copy a line without letters
    carry_markup: bool = True
    carry_numbers: bool = True
    source_separators: str = ",."  # the group sign, then the decimal sign
    target_separators: str = ",."
    alphabet: str = ""  # the source characters that the model knows

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            kinds = {type(None): (str, type(None)), float: (float, int)}.get(type(field.default))
            if type(value) not in (kinds or (type(field.default),)):
                raise ValueError(f"{field.name} cannot be {value!r}")
        if self.longest_source < 8 or not 0 < self.length_ratio < 1e6:
            raise ValueError("longest_source or length_ratio is out of range")
        if len(self.source_separators) != 2 or len(self.target_separators) != 2:
            raise ValueError("separators are two characters")

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> "Settings":
        try:
            return cls(**{**values, "alphabet": values["alphabet"]})
        except (KeyError, TypeError, ValueError) as error:
            raise Seq2SeqError(f"The model's text settings are damaged ({error}). Restore config.json.") from error

    def to_json(self) -> dict[str, Any]:
        return asdict(self)
