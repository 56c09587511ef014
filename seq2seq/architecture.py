"""The shape of a model."""

from dataclasses import dataclass
from typing import Literal

from seq2seq.settings import Checked, SettingError, setting

Cell = Literal["lstm", "peephole", "gru", "rnn"]  # their equations are in kernels/cells.py
Unit = Literal["subword", "word", "character"]

MODEL = "Model"  # a panel of --help
MOST_LAYERS, WIDEST, LARGEST_VOCABULARY, MOST_MEMBERS = 64, 16384, 10**6, 16


@dataclass(frozen=True, kw_only=True)
class Structure(Checked):
    """The settings that pass unchanged from the command line, through a recipe, into a stored model."""

    cell: Cell = setting("lstm", "The recurrent cell.", panel=MODEL)
    attention: bool = setting(True, "Without it, the encoder's last state starts the decoder.", panel=MODEL)
    heads: int = setting(4, "Attention heads, or the most below this that divide the width.", least=1, panel=MODEL)
    bidirectional: bool = setting(True, "Read the source in both directions.", panel=MODEL)
    reverse_source: bool = setting(True, "Read the source last word first.", panel=MODEL)
    residual: bool = setting(True, "Residual blocks, rather than plain stacking.", panel=MODEL)
    tied: bool = setting(True, "The target embeddings are also the output layer.")
    ensemble: int = setting(
        1, "Models that train side by side, and translate together.", least=1, most=MOST_MEMBERS, panel=MODEL
    )


@dataclass(frozen=True)
class Architecture(Structure):
    source_vocab_size: int = setting(help="Tokens that the encoder reads.", least=1)
    target_vocab_size: int = setting(help="Tokens that the decoder writes.", least=1)
    joint: bool = setting(True, "One embedding table for both languages.")
    width: int = setting(256, "Of the embeddings and the residual stream.", least=1, most=WIDEST)
    encoder: tuple[int, ...] = setting(
        (256, 256), "Each layer's cells. A language model has none.", least=1, most=WIDEST
    )
    decoder: tuple[int, ...] = setting((256, 256), "Each layer's cells.", least=1, most=WIDEST)

    def __post_init__(self) -> None:
        super().__post_init__()
        if max(len(self.encoder), len(self.decoder)) > MOST_LAYERS:
            raise SettingError(f"neither side can have more than {MOST_LAYERS} layers")
        if not self.decoder or (self.attention and not self.encoder):
            raise SettingError("a model needs a decoder, and attention needs an encoder")
        if self.ensemble > 1 and not self.encoder:
            raise SettingError("a language model cannot be an ensemble")
        if (self.joint or not self.encoder) and self.source_vocab_size < self.target_vocab_size:
            raise SettingError("in a joint vocabulary, the target's tokens are the first of the source's")
