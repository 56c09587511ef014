"""The language that a document declares, and what it must declare once it is translated."""

from seq2seq.corpora.languages import Languages, base, is_code, script_and_region


def relabelled(declared: str, model: Languages) -> str | None:
    """The tag of the model's target language, if `declared` names its source language."""
    if not (model.source and model.target and base(declared) == base(model.source)):
        return None
    return "-".join(filter(None, (base(model.target), *script_and_region(model.target))))


def is_other_language(declared: str, model: Languages) -> bool:
    """Whether `declared` names a language that the model does not read."""
    return bool(model.source and base(declared) != base(model.source) and is_code(declared))
