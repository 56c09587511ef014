"""An LSTM encoder-decoder translation engine.

from seq2seq import Translator, train

train(source="train.en", target="train.fr", model="runs/en-fr")
Translator("runs/en-fr").translate(["A dog runs."])
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from seq2seq.errors import Seq2SeqError

# In a clone, seq2seq/kernels and seq2seq/corpora are links to top-level folders. Git for Windows makes them files.
if Path(__file__).with_name("kernels").is_file():
    __path__.append(str(Path(__file__).parents[1]))

if TYPE_CHECKING:
    from seq2seq.evaluation import Evaluation, evaluate
    from seq2seq.language_model import LanguageModel
    from seq2seq.sharing.export import export
    from seq2seq.training.language import train_lm
    from seq2seq.training.translation import train
    from seq2seq.translator import Translation, Translator

__all__ = [
    "Evaluation",
    "LanguageModel",
    "Seq2SeqError",
    "Translation",
    "Translator",
    "evaluate",
    "export",
    "train",
    "train_lm",
]

# Each is imported on first use, so that importing the package costs nothing.
_MODULES = {
    "Evaluation": "evaluation",
    "evaluate": "evaluation",
    "export": "sharing.export",
    "LanguageModel": "language_model",
    "train_lm": "training.language",
    "train": "training.translation",
    "Translation": "translator",
    "Translator": "translator",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'seq2seq' has no attribute {name!r}")
    return getattr(import_module(f"seq2seq.{_MODULES[name]}"), name)
