"""What a model stores about text: its vocabularies, its table of words and its settings."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from seq2seq.corpora.languages import base
from seq2seq.text.characters import script
from seq2seq.text.lexicon import Lexicon
from seq2seq.text.settings import Settings
from seq2seq.text.tokenizer import Tokenizer

WORD_TABLE = "words.tsv"
_CAPITALISES_NOUNS = ("de", "lb", "gsw", "nds")
_AS_COMMON_AS_A_LETTER = -5.5  # a piece's log-probability


class Codec:
    def __init__(self, settings: Settings, source: Tokenizer, target: Tokenizer, table: bytes | None = None) -> None:
        self.settings = replace(_completed(settings, source, target), word_table=table is not None)
        self.source = source
        self.target = target
        self.lexicon = Lexicon(source, table)

    @classmethod
    def load(cls, settings: dict[str, Any], read: Callable[[str], bytes]) -> "Codec":
        """`settings` as stored in JSON; `read` gives the bytes of one of `files()`."""
        parsed = Settings.from_json(settings)
        tokenizers = [Tokenizer(read(name), name) for name in _tokenizer_names(parsed)]
        return cls(parsed, tokenizers[0], tokenizers[-1], read(WORD_TABLE) if parsed.word_table else None)

    def files(self) -> dict[str, bytes]:
        files = dict(zip(_tokenizer_names(self.settings), (self.source.model, self.target.model), strict=False))
        return files if self.lexicon.table is None else files | {WORD_TABLE: self.lexicon.table}

    def with_settings(self, **changes: Any) -> "Codec":
        return Codec(replace(self.settings, **changes), self.source, self.target, self.lexicon.table)


def _tokenizer_names(settings: Settings) -> list[str]:
    if not settings.joint:
        return ["source.model", "target.model"]
    return ["tokenizer.model", "target.model"] if settings.target_subset else ["tokenizer.model"]


def _completed(settings: Settings, source: Tokenizer, target: Tokenizer) -> Settings:
    """The settings that no corpus has decided, as the vocabulary suggests them."""
    if None not in (settings.carry_signs, settings.copy_names, settings.word_signs, settings.character_ratio):
        return settings
    reads_sentences = settings.unit != "character" and (settings.split_sentences or bool(settings.usual_stop))
    scripts = [script(letter) for letter in settings.alphabet if letter.isalpha()]
    written = [script(piece[-1]) for piece in target.pieces(range(0, len(target), 7)) if piece[-2:].isalpha()]
    same_script = bool(scripts) and written.count(max(sorted(set(scripts)), key=scripts.count)) >= 0.9 * len(written)
    has_nouns = base(settings.source_lang) in _CAPITALISES_NOUNS if settings.source_lang else "ß" in settings.alphabet
    signs = [sign for sign in "+:=^~@ʼ´`" if settings.unit == "subword" and sign in settings.alphabet]
    guesses = {
        "carry_signs": reads_sentences and settings.carry_markup,
        "copy_names": reads_sentences
        and same_script
        and not has_nouns
        and settings.alphabet != settings.alphabet.lower(),
        "word_signs": "".join(
            sign for sign in signs if source.log_probability(source.encode([sign])[0][-1:]) > _AS_COMMON_AS_A_LETTER
        ),
        "character_ratio": 1.0 if reads_sentences and same_script and settings.carry_numbers else 0.0,
    }
    return replace(settings, **{name: guess for name, guess in guesses.items() if getattr(settings, name) is None})  # type: ignore[arg-type]
