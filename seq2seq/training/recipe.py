"""Every setting of a training run, and the defaults that follow the corpus's size."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from seq2seq.architecture import LARGEST_VOCABULARY, MODEL, MOST_LAYERS, WIDEST, Architecture, Structure, Unit
from seq2seq.decoding.settings import SearchSettings
from seq2seq.settings import SettingError, declared, flag, setting, setting_like

Options = dict[str, Any]
Preset = Literal["default", "best", "sutskever"]

LEARNING, LENGTH, RUN = "Learning", "Length of the run", "Run"  # panels of --help
BY_SIZE, BY_CORPUS = "by the corpus's size", "by the corpus"
BEST_EPOCHS = 3  # times the default's, unless the time goes to an ensemble
EXTENSION = 3
LIGHT_DECAY = 0.1
RATES = {"shampoo": 5e-3, "adamw": 4e-3, "sgd": 4e-3}


@dataclass(frozen=True, kw_only=True)
class Recipe(Structure):
    """None leaves a setting to the corpus's size, or switches it off."""

    label = staticmethod(flag)

    preset: Preset = setting("default", "A set of settings to start from.", panel=RUN)
    seed: int = setting(1, "The same seed gives the same model.", least=0, panel=RUN)
    checkpoint_minutes: float = setting(5.0, "Time between checkpoints.", least=0, panel=RUN)

    from_scratch: bool = setting(False, "Start from random weights, not the bundled model's layers.", panel=RUN)

    # The model.
    kind: Literal["sentences", "words"] = setting(
        "sentences", "Words or symbols are taken as they stand, and judged by accuracy.", panel=MODEL, shown=BY_CORPUS
    )
    text: dict[str, Any] | None = setting(None, "Text settings that override what the corpus suggests.")
    hidden: tuple[int, ...] = setting((256,), "The width, or the cells of each layer.", panel=MODEL)
    encoder_layers: int | None = setting(None, "Recurrent layers.", least=1, most=MOST_LAYERS, panel=MODEL, shown="2")
    decoder_layers: int | None = setting(None, "Recurrent layers.", least=1, most=MOST_LAYERS, panel=MODEL, shown="2")
    unit: Unit = setting("subword", "What a token is.", panel=MODEL)
    joint_vocab: bool = setting(True, "One vocabulary for both languages.", panel=MODEL)
    vocab_size: int | None = setting(
        None, "The most tokens in a vocabulary.", least=1, most=LARGEST_VOCABULARY, panel=MODEL, shown=BY_SIZE
    )
    target_vocab_size: int | None = setting(
        None, "The same for a separate target vocabulary.", least=1, most=LARGEST_VOCABULARY, panel=MODEL
    )
    init_range: float | None = setting(None, "Start every weight uniform within this.", above=0)
    beam: int = setting_like(SearchSettings, "beam")
    length_penalty: float | None = setting_like(SearchSettings, "length_penalty", default=None)

    # The length of the run: it ends at the first limit that it meets.
    epochs: float | None = setting(None, "Passes over the data.", above=0, panel=LENGTH, shown=BY_SIZE)
    extension: float | None = setting(None, "Times the epochs, if validation is still improving at their end.", least=1)
    max_steps: int | None = setting(None, "Finish after this many batches.", least=1, panel=LENGTH)
    max_minutes: float | None = setting(None, "Fit the run into this time.", above=0, panel=LENGTH)
    patience: int | None = setting(None, "Wind down after this many validations with no gain.", least=1, panel=LENGTH)
    valid_every: int | None = setting(None, "Steps between validations.", least=1, panel=LENGTH, shown="about an epoch")

    # The batches.
    batch_tokens: int | None = setting(
        None, "Target tokens in a batch, over all MPI processes.", least=1, panel=LEARNING, shown=BY_SIZE
    )
    batch_sentences: int | None = setting(None, "Sentences instead; the loss is then their mean.", least=1)
    mix_lengths: bool = setting(True, "Batches of like lengths are biased samples, and there is no padding to save.")
    pass_tokens: int = setting(
        4096, "Take a batch in passes of this size, to save memory.", least=1, most=1 << 20, panel=LEARNING
    )

    # The updates.
    precision: Literal["auto", "16-bit", "float32"] = setting(
        "auto", "Of the products; auto is int8 where there is dropout.", panel=LEARNING
    )
    grain: float = setting(1 / 256, "A logit's gradient below this is sampled, without bias.", above=0, most=1)
    optimiser: Literal["shampoo", "adamw", "sgd"] = setting("shampoo", "From gradients to new weights.")
    learning_rate: float | None = setting(None, "The peak rate.", above=0, panel=LEARNING, shown=str(RATES["shampoo"]))
    schedule: Literal["linear", "halving"] = setting("linear", "How the rate falls.")
    warmup_steps: int | None = setting(None, "Steps over which the rate rises to its peak.", least=0)
    weight_decay: float | None = setting(None, "Decoupled, on matrices only.", least=0)
    clip_norm: float = setting(1.0, "The greatest norm of a gradient.", above=0)
    dropout: float | None = setting(
        None, "The share of units to drop.", least=0, below=1, panel=LEARNING, shown=BY_SIZE
    )
    word_dropout: float | None = setting(
        None, "The share of tokens to drop.", least=0, below=1, panel=LEARNING, shown="0"
    )
    r_drop: float = setting(
        0.0, "Run each batch twice, and give their divergence this weight.", least=0, panel=LEARNING
    )
    label_smoothing: float = setting(0.1, "Probability to spread evenly.", least=0, below=1, panel=LEARNING)

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", widths(self.hidden))
        super().__post_init__()
        if self.target_vocab_size and self.joint_vocab:
            raise SettingError("--target-vocab-size needs --no-joint-vocab")
        for layers in self.encoder_layers, self.decoder_layers:
            if len(self.hidden) > 1 and layers not in (None, len(self.hidden)):
                raise SettingError(f"--hidden lists {len(self.hidden)} layers, but {layers} were asked for")

    @property
    def search(self) -> SearchSettings:
        """For validation. Without a length penalty, the run chooses the model's at its end."""
        usual = SearchSettings(self.beam)
        return usual if self.length_penalty is None else replace(usual, length_penalty=self.length_penalty)

    def architecture(self, source_vocab_size: int, target_vocab_size: int) -> Architecture:
        encoder, decoder = (
            self.hidden if len(self.hidden) > 1 else self.hidden * (layers or 2)
            for layers in (self.encoder_layers, self.decoder_layers)
        )
        structure = {name: getattr(self, name) for name in declared(Structure)}
        return Architecture(
            source_vocab_size, target_vocab_size, self.joint_vocab, self.hidden[0], encoder, decoder, **structure
        )

    def sized_for(self, target_tokens: int) -> "Recipe":
        """Fill in what follows the corpus. A small one needs more epochs, more regularising and smaller batches."""
        batch_tokens = self.batch_tokens or _by_size(
            target_tokens, {5_000: 256, 30_000: 512, 200_000: 1024, 20_000_000: 2048}, 4096
        )
        epochs = min(60, max(2, round(8 * math.sqrt(450_000 / target_tokens))))
        if self.preset == "best" and self.ensemble == 1:
            epochs *= BEST_EPOCHS
        shampoo = self.optimiser == "shampoo"
        unlimited = not (self.epochs or self.max_steps or self.max_minutes)
        usual = {
            "extension": EXTENSION if unlimited and self.preset == "default" else 1,
            "batch_tokens": batch_tokens,
            "learning_rate": RATES[self.optimiser],
            "epochs": None if self.max_steps or self.max_minutes else epochs,
            "warmup_steps": min(50 if shampoo else 150, math.ceil(epochs * target_tokens / batch_tokens / 5)),
            "dropout": _by_size(target_tokens, {200_000: 0.3, 1_000_000: 0.2}, 0.1),
            "word_dropout": 0.05 if self.preset == "best" and self.kind == "sentences" else 0.0,
            "weight_decay": 0.35 if shampoo and target_tokens <= 1_000_000 else LIGHT_DECAY,
        }
        return replace(self, **{name: value for name, value in usual.items() if getattr(self, name) is None})


# These are built into a model, so a resumed or fine-tuned one cannot change them.
SHAPE = (
    *declared(Structure),
    *("hidden", "encoder_layers", "decoder_layers", "unit", "joint_vocab", "vocab_size", "target_vocab_size"),
    "init_range",
)
# A language model has no use for these.
FOR_TRANSLATION = (
    *("encoder_layers", "attention", "heads", "bidirectional", "reverse_source", "ensemble"),
    *("joint_vocab", "target_vocab_size", "beam", "length_penalty", "kind", "text"),
)


def vocab_size_for(texts: list[str]) -> int:
    """A small corpus cannot teach many pieces. Every character needs one, beside the bytes and symbols."""
    characters = sum(map(len, texts))
    return max(min(8000, 100 * round(math.sqrt(characters) / 24)), 2 * len(set().union(*texts)) + 400)


def _by_size(tokens: int, up_to: dict[int, Any], above: Any) -> Any:
    return next((value for limit, value in up_to.items() if tokens <= limit), above)


def widths(hidden: Any) -> tuple[int, ...]:
    """--hidden as a number, a list, or numbers between commas."""
    parts = hidden if isinstance(hidden, tuple | list) else str(hidden).split(",")
    if not 0 < len(parts) <= MOST_LAYERS or not all(
        str(each).strip().isdecimal() and 0 < int(each) <= WIDEST for each in parts
    ):
        raise SettingError(
            f"--hidden takes a width from 1 to {WIDEST}, or one for each layer (512,256), not {hidden!r}"
        )
    return tuple(map(int, parts))
