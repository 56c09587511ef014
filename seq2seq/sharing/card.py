"""A model card in Markdown, from what the model records of its training. It quotes nothing of the corpus."""

import re
import shlex

from seq2seq.corpora.downloads import MULTI30K_TERMS
from seq2seq.corpora.languages import base, english_names
from seq2seq.model.provenance import Provenance
from seq2seq.storage import BUNDLED, BUNDLED_FOLDER, SavedModel

SCORES = {
    "bleu": "BLEU",
    "chrf": "chrF",
    "accuracy": "lines exactly right, %",
    "error_rate": "edits for each hundred words",
    "bits_per_character": "bits per character",
}
UNRECORDED = "The model's folder did not record this."


def model_card(model: SavedModel, file_name: str, is_bundled: bool = False) -> str:
    description = model.description
    shape, provenance = description.architecture, description.provenance
    source, target = map(_language, description.languages)
    parameters = sum(each.size for each in model.weights.values())
    title = f"{source} to {target}" if shape.encoder else "A language model"
    use = f"seq2seq {'translate' if shape.encoder else 'generate'} --model {shlex.quote(file_name)}"
    sections = {
        f"# {title}": f"A seq2seq model of {parameters:,} parameters, with {shape.cell.upper()} cells. "
        f"To use it:\n\n{_block(use)}",
        "## Data": f"{_data(provenance)}\n\n"
        "This file holds no sentence of the corpus. Its vocabulary and word list do come from the corpus, "
        "names included, and a model can learn rare text by heart.",
        "## Parent and credits": _parent(provenance, is_bundled),
        "## Scores": _scores(provenance),
        "## Command": _block(provenance.command) if provenance.command else UNRECORDED,
    }
    return "\n".join(f"{heading}\n\n{text}\n" for heading, text in sections.items())


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    """A user's text as a code span, where Markdown reads nothing in it."""
    text = " ".join(text.split())
    fence = _fence(text, 1)
    return f"{fence} {text} {fence}" if "`" in text else f"{fence}{text}{fence}"


def _block(command: str) -> str:
    return f"{_fence(command, 3)}sh\n{command}\n{_fence(command, 3)}"


def _language(code: str | None) -> str:
    if not code:
        return "An unnamed language"
    name = english_names().get(base(code))
    return f"{name} ({_code(code)})" if name else _code(code)


def _data(provenance: Provenance) -> str:
    if not provenance.command:
        return f"Its size: unknown. {UNRECORDED}"
    text = f"Trained on {provenance.pairs:,} pairs" if provenance.pairs else "Trained on text"
    if provenance.data:
        text += f" from {', '.join(map(_code, provenance.data))}"
    if provenance.synthetic_pairs:
        text += f", and {provenance.synthetic_pairs:,} more that were back-translated"
    return f"{text}. {MULTI30K_TERMS}" if "multi30k" in map(str.lower, provenance.data) else f"{text}."


def _parent(provenance: Provenance, is_bundled: bool) -> str:
    ancestors = [name for name in (provenance.parent, *provenance.ancestors) if name]
    if is_bundled:
        text = "This is the model that comes with seq2seq."
    elif ancestors:
        text = f"It started from the model {', which started from '.join(map(_code, ancestors))}."
    else:
        text = "It started from random weights." if provenance.command else UNRECORDED
    if is_bundled or BUNDLED.name in ancestors:
        text += f"\n\nThe model `bundled` comes with seq2seq, and learnt from these:\n\n{_bundled_credits()}"
    return text


def _bundled_credits() -> str:
    """The section of the bundled model's own card."""
    sections = re.split(r"^## ", (BUNDLED_FOLDER / "README.md").read_text("utf-8"), flags=re.MULTILINE)
    parts = (section.partition("\n") for section in sections[1:])
    return "\n\n".join(text.strip() for heading, _, text in parts if "credits" in heading.lower())


def _scores(provenance: Provenance) -> str:
    names = [name for name in SCORES if name in provenance.scores]
    if not names:
        return UNRECORDED
    columns = {"this model": provenance.scores, "copying the source": provenance.copy_scores}
    columns = {title: scores for title, scores in columns.items() if all(name in scores for name in names)}
    rows = [["", *columns], ["---", *["--:"] * len(columns)]]
    rows += [[SCORES[name], *(f"{scores[name]:.2f}" for scores in columns.values())] for name in names]
    table = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    size = f" of {provenance.validation_pairs:,}" if provenance.validation_pairs else ""
    return f"On a validation set{size}, which also chose the weights. Expect less on other kinds of text.\n\n{table}"
