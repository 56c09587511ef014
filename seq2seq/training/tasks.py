"""What is being learnt: where the training pairs come from, and how a model is judged."""

import hashlib
import json
import logging
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import asdict, dataclass, field, replace
from itertools import chain
from pathlib import Path
from typing import Any

from seq2seq import storage
from seq2seq.corpora.dataset import Chunk
from seq2seq.corpora.languages import Languages
from seq2seq.decoding.engine import LONGEST_SCORED
from seq2seq.errors import Seq2SeqError
from seq2seq.evaluation.metrics import bleu_by_length, plain_scores
from seq2seq.kernels.devices import Device
from seq2seq.model.provenance import Provenance
from seq2seq.storage import Description, SavedModel
from seq2seq.text.fitting import checked_overrides, coverage, fit_codec, refit
from seq2seq.text.pipeline import Pipeline
from seq2seq.training.augmentation import Augmentation
from seq2seq.training.bitexts import Bitexts
from seq2seq.training.encoding import tokenise
from seq2seq.training.recipe import Options, Recipe, vocab_size_for
from seq2seq.training.verdict import FEW_VALIDATION_PAIRS, scores_in_words, verdict
from seq2seq.training.word_lists import is_word_list, word_list_defaults
from seq2seq.translator import Translator

log = logging.getLogger(__name__)

SAMPLES = 3
PENALTIES = (0.6, 1.4, 0.0, 2.0)  # tried beside the usual one, which stays unless another is clearly better
CLEARLY = 0.1  # BLEU or accuracy

Trains = Callable[["Task", Path], None]  # trains a task into a folder, or finishes doing so


@dataclass(frozen=True)
class Validation:
    metrics: dict[str, Any]  # for metrics.jsonl; always with valid_loss, in nats a token
    rank: list[float]  # the model with the highest is kept
    summary: str
    samples: list[dict[str, str]] = field(default_factory=list)

    @property
    def scores(self) -> dict[str, float]:
        return {name: value for name, value in self.metrics.items() if isinstance(value, float)}


class Task(ABC):
    fingerprint: str  # of the data
    defaults: Options  # where a new run's differ from Recipe's
    provenance: Provenance
    languages = Languages()
    validation_decides = True  # on a small set, a difference between two scores is mostly chance

    def prepare(self, folder: Path, train: Trains, device: Device) -> None:  # noqa: B027
        """Make any data that takes a run of its own. `folder` is there to keep it in."""

    @abstractmethod
    def describe(self, recipe: Recipe) -> Description:
        """Learn the vocabulary, and settle the shape of a new model."""

    @abstractmethod
    def suits(self, description: Description) -> bool:
        """Whether a model's vocabulary serves this task. It is an error if not even its layers do."""

    @abstractmethod
    def adopt(self, description: Description, new_data: bool = False) -> Description:
        """Go on with an existing model's vocabulary: on the data that it began with, or to fine-tune it."""

    @abstractmethod
    def chunks(self, description: Description, threads: int) -> Iterator[Chunk]:
        """The training pairs, as ids."""

    @abstractmethod
    def validate(self, model: SavedModel, device: Device) -> Validation: ...

    def conclude(self, folder: Path, recipe: Recipe, improving: bool, device: Device) -> list[str]:
        """Put the last touches to the best model, and say what it is worth."""
        return []


class Translating(Task):
    def __init__(self, data: Bitexts, options: Options) -> None:
        self.data, self.fingerprint, self.languages = data, data.fingerprint, data.languages
        self._text_settings = checked_overrides(options.get("text") or {})
        words = options["kind"] == "words" if "kind" in options else is_word_list(data.sample)
        self.defaults = word_list_defaults(data.count, options.get("preset") == "best") if words else {}
        self.validation_decides = len(data.validation) >= FEW_VALIDATION_PAIRS
        if not self.validation_decides:
            self.defaults["extension"] = 1
        self.provenance = Provenance(
            data=data.names,
            pairs=data.count,
            validation_pairs=len(data.validation),
            validation_hash=hashlib.sha256(json.dumps(data.validation).encode()).hexdigest()[:16],
            metric="accuracy" if words else "bleu",
        )

    def describe(self, recipe: Recipe) -> Description:
        sample = self.data.sample
        if recipe.kind == "words":
            log.info("These are words or symbols: taking them as they stand, and judging by accuracy. See --kind.")
        codec = fit_codec(
            sample,
            vocab_size=recipe.vocab_size or vocab_size_for([text for pair in sample for text in pair]),
            target_vocab_size=recipe.target_vocab_size,
            unit=recipe.unit,
            joint=recipe.joint_vocab,
            source_lang=self.languages.source,
            target_lang=self.languages.target,
            prose=recipe.kind == "sentences",
            overrides=recipe.text,
        )
        architecture = recipe.architecture(len(codec.source), len(codec.target))
        return Description(architecture, codec, recipe.search)

    def suits(self, description: Description) -> bool:
        if not description.architecture.encoder:
            raise Seq2SeqError("that is a language model; train it further with `seq2seq train-lm`")
        return not description.languages.differ_from(self.languages)

    def adopt(self, description: Description, new_data: bool = False) -> Description:
        if new_data:
            source, target = description.languages.filled_from(self.languages)
            codec = description.codec.with_settings(source_lang=source, target_lang=target)
            description = replace(description, codec=refit(codec, self.data.sample, self._text_settings))
        log.info("The model's vocabulary on this corpus: %s", coverage(description.codec, self.data.sample))
        return description

    def chunks(self, description: Description, threads: int) -> Iterator[Chunk]:
        pipeline = Pipeline(description.codec)
        augmentation = Augmentation(pipeline, self.data.sample)
        if fragments := augmentation.fragments:
            log.info("Adding %s words and other fragments drawn from the corpus.", f"{len(fragments):,}")
        return tokenise(pipeline, chain(self.data.pairs(), fragments), threads, augmentation)

    def validate(self, model: SavedModel, device: Device) -> Validation:
        translator = Translator(model, device=device.name, threads=device.threads)
        sources, references = map(list, zip(*self.data.validation, strict=True))
        translations = translator.translate(sources)
        scores = plain_scores(translations, references, translator.target_lang)
        bands = bleu_by_length(translations, references, translator.target_lang)
        # BLEU covers every pair. The loss leaves out any too long to score; no token is shorter than a byte.
        pairs = [
            pair for pair in self.data.validation if max(len(text.encode()) for text in pair) < LONGEST_SCORED // 2
        ]
        by_token = translator.token_scores([pair[0] for pair in pairs], [pair[1] for pair in pairs])
        loss = -sum(map(sum, by_token)) / max(1, sum(map(len, by_token)))
        samples = [
            {"source": sources[at], "translation": translations[at], "reference": references[at]}
            for at in range(0, len(sources), math.ceil(len(sources) / SAMPLES))
        ]
        metrics = {**scores, "valid_loss": loss, "bleu_by_length": list(map(asdict, bands))}
        metric = model.description.provenance.metric
        summary = f"{scores_in_words(scores, metric)}, loss {loss:.3f}"
        return Validation(metrics, [scores[metric], -loss], summary, samples)

    def conclude(self, folder: Path, recipe: Recipe, improving: bool, device: Device) -> list[str]:
        """Choose the length penalty on validation, unless it was given, and record the scores that it gives."""
        model = storage.read_model(folder)
        translator = Translator(model, device=device.name, threads=device.threads)
        sources, references = map(list, zip(*self.data.validation, strict=True))
        metric, known = model.description.provenance.metric, model.description.provenance.scores

        def scored(penalty: float) -> dict[str, float]:
            translations = translator.translate(sources, recipe.beam, length_penalty=penalty)
            return plain_scores(translations, references, translator.target_lang)

        penalty = recipe.search.length_penalty
        scores = scored(penalty)
        if recipe.length_penalty is None:
            for other in PENALTIES if recipe.beam > 1 and self.validation_decides else ():
                if (tried := scored(other))[metric] > scores[metric] + CLEARLY:
                    penalty, scores = other, tried
            storage.update_config(folder, search={"length_penalty": penalty})
        copied = plain_scores(sources, references, translator.target_lang)
        counts = {"pairs": self.provenance.pairs, "validation_pairs": len(sources)}  # an older format lacks them
        storage.update_config(folder, provenance={"scores": known | scores, "copy_scores": copied, **counts})
        return list(verdict(storage.read_description(folder), recipe, improving))
