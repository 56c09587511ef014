"""Every setting of a training run, and where each comes from: an option, a file, a preset or the corpus's size."""

import math
import tomllib
from dataclasses import dataclass, fields, replace
from difflib import get_close_matches
from pathlib import Path
from typing import Any, get_args

from seq2seq.architecture import MOST_LAYERS, Architecture
from seq2seq.corpora.lines import read_text
from seq2seq.decoding.search import WIDEST_BEAM
from seq2seq.errors import Seq2SeqError
from seq2seq.kernels.cells import CELLS
from seq2seq.text.tokenizer import Unit

Options = dict[str, Any]

BEST_EPOCHS = 3  # times the default's
LIGHT_DECAY = 0.1
RATES = {"shampoo": 5e-3, "adamw": 4e-3, "sgd": 4e-3}


@dataclass(frozen=True)
class Recipe:
    """None leaves a setting to the corpus's size, or switches it off."""

    preset: str = "default"  # the one that these settings started from
    # The model.
    cell: str = "lstm"
    hidden: tuple = (256,)  # one width for everything, or the cells layer by layer
    encoder_layers: int | None = None  # two, or as many as `hidden` lists
    decoder_layers: int | None = None
    attention: bool = True
    bidirectional: bool = True
    reverse_source: bool = True
    residual: bool = True
    tied: bool = True
    unit: str = "subword"
    joint_vocab: bool = True
    vocab_size: int | None = None
    target_vocab_size: int | None = None
    init_range: float | None = None  # start every weight uniform within this, not as its layer prefers
    beam: int = 5
    length_penalty: float = 1.0
    # The batches.
    seed: int = 1
    batch_tokens: int | None = None
    batch_sentences: int | None = None  # instead of batch_tokens; the loss is then a mean over sentences
    mix_lengths: bool = True  # batches of like lengths are biased samples, and there is no padding to save
    pass_tokens: int = 4096  # a larger batch is taken in several passes, whose gradients add up
    # The updates.
    precision: str = "auto"
    grain: float = 1 / 256  # a logit's gradient below this is sampled, without bias: see kernels/cpu/loss.py
    optimiser: str = "shampoo"
    learning_rate: float | None = None  # by the optimiser
    schedule: str = "linear"
    warmup_steps: int | None = None
    weight_decay: float | None = None
    clip_norm: float = 1.0
    dropout: float | None = None
    word_dropout: float = 0.0
    r_drop: float = 0.0  # the weight of agreement between two runs of each batch
    label_smoothing: float = 0.1
    # The length of the run: it ends at the first limit that it meets.
    epochs: float | None = None
    max_steps: int | None = None
    max_minutes: float | None = None
    patience: int | None = None
    valid_every: int | None = None
    checkpoint_minutes: float = 5.0

    def __post_init__(self) -> None:
        object.__setattr__(self, "hidden", _widths(self.hidden))
        for field in fields(self):
            value, kinds = getattr(self, field.name), get_args(field.type) or (field.type,)
            if type(value) not in kinds and not (type(value) is int and float in kinds):
                raise Seq2SeqError(f"{flag(field.name)} cannot be {value!r}: it takes {kinds[0].__name__} values")
            if (expected := _expectation(field.name, value)) is not None:
                raise Seq2SeqError(f"{flag(field.name)} must be {expected}, not {value!r}")
        if self.target_vocab_size and self.joint_vocab:
            raise Seq2SeqError("--target-vocab-size needs --no-joint-vocab")
        for layers in self.encoder_layers, self.decoder_layers:
            if len(self.hidden) > 1 and layers not in (None, len(self.hidden)):
                raise Seq2SeqError(f"--hidden lists {len(self.hidden)} layers, but {layers} were asked for")

    def architecture(self, source_vocab_size: int, target_vocab_size: int) -> Architecture:
        encoder, decoder = (
            self.hidden if len(self.hidden) > 1 else self.hidden * (layers or 2)
            for layers in (self.encoder_layers, self.decoder_layers)
        )
        return Architecture(
            source_vocab_size,
            target_vocab_size,
            joint=self.joint_vocab,
            cell=self.cell,
            width=self.hidden[0],
            encoder=encoder,
            decoder=decoder,
            bidirectional=self.bidirectional,
            reverse_source=self.reverse_source,
            attention=self.attention,
            residual=self.residual,
            tied=self.tied,
        )

    def sized_for(self, target_tokens: int) -> "Recipe":
        """Fill in what follows the corpus. A small one needs more epochs, more regularising and smaller batches."""
        batch_tokens = self.batch_tokens or _by_size(
            target_tokens, {5_000: 256, 30_000: 512, 200_000: 1024, 20_000_000: 2048}, 4096
        )
        epochs = min(60, max(2, round(8 * math.sqrt(450_000 / target_tokens))))
        epochs *= BEST_EPOCHS if self.preset == "best" else 1
        shampoo = self.optimiser == "shampoo"
        usual = {
            "batch_tokens": batch_tokens,
            "learning_rate": RATES[self.optimiser],
            "epochs": None if self.max_steps or self.max_minutes else epochs,
            "warmup_steps": min(50 if shampoo else 150, math.ceil(epochs * target_tokens / batch_tokens / 5)),
            "dropout": _by_size(target_tokens, {200_000: 0.3, 1_000_000: 0.2}, 0.1),
            "weight_decay": 0.35 if shampoo and target_tokens <= 1_000_000 else LIGHT_DECAY,
        }
        return replace(self, **{name: value for name, value in usual.items() if getattr(self, name) is None})


# These are built into a model, so a resumed or fine-tuned one cannot change them.
SHAPE = (
    *("cell", "hidden", "encoder_layers", "decoder_layers", "attention", "bidirectional", "reverse_source"),
    *("residual", "tied", "unit", "joint_vocab", "vocab_size", "target_vocab_size", "init_range"),
)

PRESETS: dict[str, Options] = {
    "default": {},
    "best": {"r_drop": 1.0, "word_dropout": 0.05},
    # Sutskever, Vinyals and Le (2014), "Sequence to Sequence Learning with Neural Networks".
    "sutskever": {
        "hidden": 1000,
        "encoder_layers": 4,
        "decoder_layers": 4,
        "attention": False,
        "bidirectional": False,
        "residual": False,
        "tied": False,
        "unit": "word",
        "joint_vocab": False,
        "vocab_size": 160_000,
        "target_vocab_size": 80_000,
        "init_range": 0.08,
        "beam": 12,
        "length_penalty": 0.0,
        "batch_sentences": 128,
        "mix_lengths": False,
        "optimiser": "sgd",
        "learning_rate": 0.7,
        "schedule": "halving",
        "warmup_steps": 0,
        "clip_norm": 5.0,
        "dropout": 0.0,
        "label_smoothing": 0.0,
        "epochs": 7.5,
    },
}
# An option also sets aside the preset's settings that would override or contradict it.
_DISPLACES = {
    "batch_tokens": ("batch_sentences",),
    "vocab_size": ("target_vocab_size",),
    "joint_vocab": ("target_vocab_size",),
    "max_steps": ("epochs",),
    "max_minutes": ("epochs",),
}
_CHOICES = {
    "cell": tuple(CELLS),
    "unit": get_args(Unit),
    "optimiser": tuple(RATES),
    "precision": ("auto", "16-bit", "float32"),
    "schedule": ("linear", "halving"),
}
_FRACTIONS = ("dropout", "word_dropout", "label_smoothing")
_MAY_BE_ZERO = ("seed", "warmup_steps", "weight_decay", "r_drop", "length_penalty", "checkpoint_minutes")
_MOST = {"encoder_layers": MOST_LAYERS, "decoder_layers": MOST_LAYERS, "pass_tokens": 1 << 20, "vocab_size": 10**6}
_MOST |= {"target_vocab_size": 10**6, "beam": WIDEST_BEAM, "length_penalty": 4, "grain": 1}


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def chosen_options(preset: str | None, config: Path | None, options: Options) -> Options:
    """What the user asked for: options win over the TOML file, and the file over the preset."""
    given = {**(_read_toml(config) if config else {}), **{k: v for k, v in options.items() if v is not None}}
    in_file = given.pop("preset", None)
    name = preset or in_file or "default"
    if not isinstance(name, str) or name not in PRESETS:
        raise Seq2SeqError(f"--preset must be one of {', '.join(PRESETS)}, not {name!r}")
    known = [field.name for field in fields(Recipe)]
    for key in given.keys() - known:
        hint = "".join(f" Did you mean {match}?" for match in get_close_matches(key, known, 1))
        raise Seq2SeqError(f"{key} is not a training setting.{hint}")
    displaced = {each for key in given for each in _DISPLACES.get(key, ())}
    if "hidden" in given:
        given["hidden"] = _widths(given["hidden"])
        displaced.update(("encoder_layers", "decoder_layers") * (len(given["hidden"]) > 1))
    chosen = {key: value for key, value in PRESETS[name].items() if key not in displaced} | given
    chosen |= {"preset": name} if preset or in_file else {}
    checked = Recipe(**chosen)
    return {key: getattr(checked, key) for key in chosen}


def vocab_size_for(texts: list[str]) -> int:
    """A small corpus cannot teach many pieces. Every character needs one, beside the bytes and symbols."""
    characters = sum(map(len, texts))
    return max(min(8000, 100 * round(math.sqrt(characters) / 24)), 2 * len(set().union(*texts)) + 400)


def _by_size(tokens: int, up_to: dict[int, Any], above: Any) -> Any:
    return next((value for limit, value in up_to.items() if tokens <= limit), above)


def _widths(hidden: Any) -> tuple[int, ...]:
    parts = hidden if isinstance(hidden, tuple | list) else str(hidden).split(",")
    if not 0 < len(parts) <= MOST_LAYERS or not all(
        str(each).strip().isdecimal() and 0 < int(each) <= 16384 for each in parts
    ):
        raise Seq2SeqError(f"--hidden takes a width from 1 to 16384, or one for each layer (512,256), not {hidden!r}")
    return tuple(map(int, parts))


def _expectation(name: str, value: Any) -> str | None:
    """What a value should have been, if it is wrong."""
    if name in _CHOICES:
        return None if value in _CHOICES[name] else "one of " + ", ".join(_CHOICES[name])
    if type(value) not in (int, float):
        return None
    if name in _FRACTIONS:
        return None if 0 <= value < 1 else "at least 0 and below 1"
    if not (value >= 0 if name in _MAY_BE_ZERO else value > 0):
        return "at least 0" if name in _MAY_BE_ZERO else "above 0"
    most = _MOST.get(name, 2**63 - 1)
    return None if value <= most else f"at most {most}"


def _read_toml(path: Path) -> Options:
    try:
        table = tomllib.loads("".join(read_text(path)))
    except (ValueError, RecursionError) as error:
        raise Seq2SeqError(f"{path} is not valid TOML: {error}") from error
    options: Options = {}
    for key, value in table.items():
        if isinstance(value, dict):
            raise Seq2SeqError(f"{path}: a settings file has no sections. Remove the line [{key}]")
        if (name := key.lower().replace("-", "_")) in options:
            raise Seq2SeqError(f"{path} sets {name} twice")
        options[name] = value.lower() if isinstance(value, str) else value
    return options
