"""What a model folder records of the run that made it. It names files, but never their folders."""

from dataclasses import dataclass, field
from typing import Literal

from seq2seq.settings import Checked, setting


@dataclass(frozen=True)
class Provenance(Checked):
    """A folder that was saved before format 3 has none of this, so its `command` is empty."""

    command: str = ""
    parent: str | None = setting(None, "The model that it started from: `bundled`, or a folder's name.")
    ancestors: tuple[str, ...] = setting((), "The parent's parent, and so on, so that their credits pass down.")
    data: tuple[str, ...] = setting((), "The names of the training files.")
    pairs: int = setting(0, "Real ones, trained on.", least=0)
    synthetic_pairs: int = setting(0, "From back-translation.", least=0)
    validation_pairs: int = setting(0, least=0)
    validation_hash: str = setting("", "Scores are comparable where this is the same.")
    metric: Literal["bleu", "accuracy", "bits_per_character"] = setting("bleu", "What picks the best model.")
    scores: dict[str, float] = field(default_factory=dict)  # of the kept weights, on validation
    copy_scores: dict[str, float] = field(default_factory=dict)  # of the validation sources, taken as translations
