"""What is being learnt: where the training pairs come from, and how a model is judged."""

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import chain
from typing import Any, Protocol

from seq2seq.corpora.corpus import Corpus
from seq2seq.corpora.dataset import Chunk
from seq2seq.decoding.engine import LONGEST_SCORED
from seq2seq.decoding.settings import SearchSettings
from seq2seq.errors import Seq2SeqError
from seq2seq.evaluation import bleu, bleu_by_length
from seq2seq.kernels.devices import Device
from seq2seq.storage import Description, SavedModel
from seq2seq.text.codec import Codec
from seq2seq.training.encoding import tokenise
from seq2seq.training.recipe import Options, Recipe, vocab_size_for
from seq2seq.translator import Translator

log = logging.getLogger(__name__)

SAMPLES = 3


@dataclass(frozen=True)
class Validation:
    metrics: dict[str, Any]  # for metrics.jsonl; always with valid_loss, in nats a token
    rank: list[float]  # the model with the highest is kept
    summary: str
    samples: list[dict[str, str]] = field(default_factory=list)


class Task(Protocol):
    fingerprint: str  # of the data
    defaults: Options  # where a new run's differ from Recipe's

    def describe(self, recipe: Recipe) -> Description:
        """Learn the vocabulary, and settle the shape of a new model."""

    def adopt(self, description: Description) -> None:
        """Go on with an existing model's vocabulary."""

    def chunks(self, description: Description, threads: int) -> Iterator[Chunk]:
        """The training pairs, as ids."""

    def validate(self, model: SavedModel, device: Device) -> Validation: ...


class Translating:
    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.fingerprint = corpus, corpus.fingerprint
        self.defaults: Options = {}
        log.info("%s", corpus.report)

    def describe(self, recipe: Recipe) -> Description:
        corpus, sample = self.corpus, self.corpus.sample
        codec = Codec.fit(
            sample,
            vocab_size=recipe.vocab_size or vocab_size_for([text for pair in sample for text in pair]),
            target_vocab_size=recipe.target_vocab_size,
            unit=recipe.unit,
            joint=recipe.joint_vocab,
            source_lang=corpus.source_lang,
            target_lang=corpus.target_lang,
        )
        architecture = recipe.architecture(len(codec.source), len(codec.target))
        return Description(architecture, codec, SearchSettings(recipe.beam, recipe.length_penalty))

    def adopt(self, description: Description) -> None:
        if not description.architecture.encoder:
            raise Seq2SeqError("that is a language model; train it further with `seq2seq train-lm`")
        description.codec.study(self.corpus.sample)
        log.info("The model's vocabulary on this corpus: %s", description.codec.coverage(self.corpus.sample))

    def chunks(self, description: Description, threads: int) -> Iterator[Chunk]:
        if words := description.codec.word_pairs:
            log.info("The corpus has few short pairs: adding %s single words drawn from it.", f"{len(words):,}")
        return tokenise(description.codec, chain(self.corpus, words), threads)

    def validate(self, model: SavedModel, device: Device) -> Validation:
        translator = Translator(model, device=device.name, threads=device.threads)
        sources, references = map(list, zip(*self.corpus.validation, strict=True))
        translations = translator.translate(sources)
        score = bleu(translations, references, translator.target_lang)
        bands = bleu_by_length(translations, references, translator.target_lang)
        # BLEU covers every pair. The loss leaves out any too long to score; no token is shorter than a byte.
        pairs = [
            pair for pair in self.corpus.validation if max(len(text.encode()) for text in pair) < LONGEST_SCORED // 2
        ]
        scores = translator.token_scores([pair[0] for pair in pairs], [pair[1] for pair in pairs])
        loss = -sum(map(sum, scores)) / max(1, sum(map(len, scores)))
        samples = [
            {"source": sources[at], "translation": translations[at], "reference": references[at]}
            for at in range(0, len(sources), math.ceil(len(sources) / SAMPLES))
        ]
        metrics = {"bleu": score, "valid_loss": loss, "bleu_by_length": list(map(asdict, bands))}
        return Validation(metrics, [score, -loss], f"BLEU {score:.2f}, loss {loss:.3f}", samples)
