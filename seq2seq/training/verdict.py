"""What a finished run's scores mean, and what would help most."""

from collections.abc import Iterator

from seq2seq.corpora.languages import base
from seq2seq.storage import BUNDLED, Description
from seq2seq.training.recipe import Recipe

LITTLE_GAIN = 5  # BLEU or accuracy, over copying the source
ROUGH, FAIR = 15, 30  # BLEU
FEW_PAIRS, MANY_PAIRS = 10_000, 200_000
FEW_VALIDATION_PAIRS = 100


def scores_in_words(scores: dict[str, float], metric: str) -> str:
    if metric == "accuracy":
        return f"accuracy {scores['accuracy']:.1f}%, error rate {scores['error_rate']:.1f}"
    return f"BLEU {scores['bleu']:.1f}, chrF {scores['chrf']:.1f}"


def verdict(model: Description, recipe: Recipe, improving: bool) -> Iterator[str]:
    """Lines for the user. `improving` is whether validation still gained quickly in the second half of the run."""
    facts, text = model.provenance, model.codec.settings
    ours, copied = (scores_in_words(each, facts.metric) for each in (facts.scores, facts.copy_scores))
    yield f"On {facts.validation_pairs:,} validation pairs: {ours}. Copying the source scores {copied}."
    score = facts.scores[facts.metric]
    if score < facts.copy_scores[facts.metric] + LITTLE_GAIN:
        yield "That is little or no better than copying, so this model is not yet of use."
    elif facts.metric == "accuracy":
        yield f"Expect about {100 - score:.0f} wrong entries in a hundred."
    elif score < ROUGH:
        yield "Expect fragments of the meaning, and few sentences that are right."
    elif score < FAIR:
        yield "On text like this, expect the gist, with many errors."
    else:
        yield "On text like this, expect drafts that are worth correcting."
    if facts.validation_pairs < FEW_VALIDATION_PAIRS:
        yield "With so few validation pairs, these scores are rough."
    if facts.parent == BUNDLED.name and {base(text.source_lang or ""), base(text.target_lang or "")} == {"en", "fr"}:
        yield "It started from the bundled model, which may have seen the validation text, and so flatter it."
    if advice := [*_advice(model, recipe, improving)][:2]:
        yield f"What would help most: {'; and '.join(advice)}."


def _advice(model: Description, recipe: Recipe, improving: bool) -> Iterator[str]:
    """The greatest gains first."""
    facts = model.provenance
    if improving:
        yield "a longer run, since validation was still improving (--resume with a higher --epochs)"
    if facts.pairs < FEW_PAIRS:
        yield f"more pairs than these {facts.pairs:,}"
    if facts.metric == "bleu" and facts.pairs < MANY_PAIRS and not facts.synthetic_pairs:
        yield "text in the target language alone (--target-text)"
    if recipe.preset == "default":
        yield "--preset best, which takes longer"
    if facts.pairs >= FEW_PAIRS:
        yield "more pairs"
