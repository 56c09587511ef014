"""The language pairs that a server offers, under the codes that its clients know."""

import logging
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

from seq2seq.corpora.languages import Languages, base, english_names, is_code, likely_locale, tag
from seq2seq.errors import Seq2SeqError
from seq2seq.storage import BUNDLED_FOLDER, Description, read_model
from seq2seq.translator import Translator

log = logging.getLogger(__name__)

UNNAMED = "und"  # stands for a language that the model does not name. Any code fits it


class LanguagePair(NamedTuple):
    source: str
    target: str
    translator: Translator
    beam: int
    tokens_per_character: float  # a generous upper bound for prose

    def __str__(self) -> str:
        return f"{self.source} to {self.target}"


def known_code(code: str | None) -> str:
    """`en` for `eng` and `eng_Latn`, `pt-BR` for `pt_br`, and `zh-Hant` for `zho_Hant`."""
    if not code or not is_code(code):
        return (code or UNNAMED).replace("_", "-")
    language, *rest = tag(code).split("-")
    language = base(language)
    parts = (part.title() if len(part) == 4 else part.upper() for part in rest)
    return "-".join([language, *(part for part in parts if part != likely_locale(language).script)])


def described(code: str) -> dict[str, str]:
    language, _, variety = code.partition("-")
    name = english_names().get(language.lower())
    if name and variety:
        name += f" ({variety})"
    return {"code": code, "name": name or code}


def load_pairs(
    models: Sequence[Path],
    unnamed: Languages,
    glossaries: Sequence[str] = (),
    memories: Sequence[str] = (),
    beam: int | None = None,
    **options: Any,
) -> list[LanguagePair]:
    """Models of one pair are an ensemble. `unnamed` has the languages of those that name none."""
    groups, descriptions = _by_languages(models or [BUNDLED_FOLDER], unnamed)
    terms, remembered = _assigned(glossaries, "--glossary", [*groups]), _assigned(memories, "--memory", [*groups])
    pairs = []
    for codes, members in groups.items():
        if len(terms[codes]) > 1:
            raise Seq2SeqError(f"there are several glossaries for {' to '.join(codes)}. Give one")
        if UNNAMED in codes:
            log.warning("%s does not name its languages. Name them with --source-lang and --target-lang", members[0])
        glossary = terms[codes][0] if terms[codes] else None
        memory = remembered[codes] or None
        translator = Translator(members if models else None, glossary=glossary, memory=memory, **options)
        description = descriptions[members[0]]
        pair = LanguagePair(*codes, translator, beam or description.search.beam, _tokens_per_character(description))
        translator.translate(["It is ready."], pair.beam)  # loads the kernels
        pairs.append(pair)
    return pairs


def _by_languages(
    models: Sequence[Path], unnamed: Languages
) -> tuple[dict[tuple[str, str], list[Path]], dict[Path, Description]]:
    descriptions = {model: read_model(model).description for model in models}
    groups: dict[tuple[str, str], list[Path]] = defaultdict(list)
    for model in models:
        own = map(known_code, descriptions[model].languages)
        source, target = (
            known_code(given) if code == UNNAMED else code for code, given in zip(own, unnamed, strict=True)
        )
        groups[source, target].append(model)
    named = [codes for codes in groups if UNNAMED not in codes]
    if len(groups) > 1 and len(named) < len(groups):
        vocabularies = [each.codec.source.model for each in descriptions.values()]
        if len(named) > 1 or any(each != vocabularies[0] for each in vocabularies):
            model = next(members[0] for codes, members in groups.items() if UNNAMED in codes)
            raise Seq2SeqError(
                f"{model} does not name its languages, so clients could not choose it. "
                "Name them with --source-lang and --target-lang"
            )
        groups = {(named or [*groups])[0]: list(models)}  # one vocabulary, so an ensemble
    return groups, descriptions


def _assigned(files: Sequence[str], option: str, pairs: list[tuple[str, str]]) -> dict[tuple[str, str], list[Path]]:
    """Each pair's files. `en-fr=terms.tsv` names the pair, which a file of two bare columns cannot do."""
    names = {tag("-".join(codes)): codes for codes in pairs}
    assigned: dict[tuple[str, str], list[Path]] = {codes: [] for codes in pairs}
    for file in files:
        name, separator, path = file.partition("=")
        if separator and tag(name) in names:
            assigned[names[tag(name)]].append(Path(path))
        elif len(pairs) == 1:
            assigned[pairs[0]].append(Path(file))
        else:
            choices = " or ".join(f"{option} {name}={path or file}" for name in names)
            raise Seq2SeqError(f"say which language pair {path or file} is for: {choices}")
    return assigned


def _tokens_per_character(description: Description) -> float:
    """About 2.5 times the true figure. Short pieces, as in a small vocabulary or in Chinese, make many tokens."""
    tokenizer = description.codec.source
    pieces = [piece for piece in tokenizer.pieces(range(len(tokenizer))) if not piece.startswith("<")]
    return min(2.0, 5.5 / fmean(map(len, pieces)))


def find_pair(pairs: Sequence[LanguagePair], source: str, target: str) -> LanguagePair:
    """`fr-CA` takes a model of that variety if there is one, and else one of plain `fr`, or of any French."""
    automatic = source.lower() == "auto"
    fitting = []
    for pair in pairs:
        source_fit = 1 if automatic else _fit(source, pair.source)
        target_fit = _fit(target, pair.target)
        if source_fit and target_fit:
            fitting.append((source_fit + target_fit, pair))
    if not fitting:
        raise Seq2SeqError(f"{source} to {target} is not supported: the server translates {', '.join(map(str, pairs))}")
    if automatic and len(sources := {base(pair.source) for _, pair in fitting}) > 1:
        raise Seq2SeqError(f"The server detects no languages. Give source as one of {', '.join(sorted(sources))}")
    return max(fitting, key=lambda entry: entry[0])[1]


def _fit(asked: str, ours: str) -> int:
    """Best is the same code, then its plain language, another variety, and last another script. 0 is no fit."""
    if asked == ours or known_code(asked).lower() == ours.lower():
        return 4
    if base(asked) == base(ours) and likely_locale(asked).script == likely_locale(ours).script:
        return 3 if base(asked) == ours else 2
    return 1 if ours == UNNAMED or base(asked) == base(ours) else 0


def language_list(pairs: Sequence[LanguagePair]) -> list[dict[str, Any]]:
    """For `GET /languages`. Clients send only the codes that they find there, so an unnamed language has them all."""

    def spelled_out(code: str) -> list[str]:
        return sorted(each for each in english_names() if len(each) == 2) if code == UNNAMED else [code]

    targets: dict[str, list[str]] = {}
    for pair in pairs:
        for source in spelled_out(pair.source):
            targets.setdefault(source, []).extend(spelled_out(pair.target))
    for pair in pairs:
        for target in spelled_out(pair.target):
            targets.setdefault(target, [])
    return [{**described(code), "targets": each} for code, each in targets.items()]
