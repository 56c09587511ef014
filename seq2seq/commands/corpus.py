"""`seq2seq corpus`: what train would read, and what it would drop."""

import json
import statistics
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from seq2seq.commands import data_options as options
from seq2seq.commands.console import show_messages
from seq2seq.errors import Seq2SeqError

if TYPE_CHECKING:
    from seq2seq.corpora.corpus import Corpus

SAMPLES = 5


def corpus(
    source: options.Source = None,
    target: options.Target = None,
    corpus: options.Corpora = None,
    source_lang: options.SourceLang = None,
    target_lang: options.TargetLang = None,
    columns: options.Columns = None,
    encoding: options.Encoding = None,
    trust_alignment: options.TrustAlignment = False,
    drop_misaligned: options.DropMisaligned = False,
    valid_source: options.ValidSource = None,
    valid_target: options.ValidTarget = None,
    valid_corpus: options.ValidCorpus = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    export: Annotated[
        Path | None, Option(metavar="FILE.jsonl", help="Write the kept pairs to this file, as JSON Lines.")
    ] = None,
) -> None:
    """Check a corpus: show what train would read, and what it would drop.

    Example: seq2seq corpus --corpus memory.tmx --source-lang en --target-lang fr
    """
    from seq2seq.corpora.corpus import Corpus
    from seq2seq.files import refuse_overwriting

    show_messages()
    data, validation = options.chosen_data(
        source,
        target,
        corpus,
        source_lang,
        target_lang,
        columns,
        encoding,
        valid_source,
        valid_target,
        valid_corpus,
    )
    checked = Corpus(data, validation, trust_alignment, drop_misaligned)
    if export:
        refuse_overwriting(export, *checked.files())
        _refuse_other_formats(export)
        _export(checked, export)
    facts = _facts(checked)
    print(json.dumps(facts) if as_json else _summary(checked, facts))


def _refuse_other_formats(path: Path) -> None:
    """A file that is not named as JSON is replaced only if it is an earlier export."""
    from seq2seq.corpora.formats.readers import JSON_SUFFIXES, suffix_of
    from seq2seq.corpora.lines import read_bytes

    if suffix_of(path) not in JSON_SUFFIXES and path.is_file() and not path.is_relative_to("/dev"):
        start = next(read_bytes(path), b"")
        if start and not start.startswith(b'{"source": '):
            raise Seq2SeqError(f"--export writes JSON Lines, and {path} holds something else. Name a .jsonl file")


def _export(corpus: "Corpus", path: Path) -> None:
    from seq2seq.files import open_output

    with open_output(path) as file:
        for source, target in corpus.kept():
            line = json.dumps({"source": source, "target": target}, ensure_ascii=False)
            for separator in "\x85\u2028\u2029":  # some readers would end the line there
                line = line.replace(separator, f"\\u{ord(separator):04x}")
            file.write(f"{line}\n".encode())


def _spread(lengths: list[int]) -> dict[str, float]:
    return {
        "mean": round(statistics.fmean(lengths), 1),
        "median": statistics.median_low(lengths),
        "max": max(lengths),
    }


def _facts(corpus: "Corpus") -> dict[str, Any]:
    sample = corpus.sample
    return {
        "pairs": corpus.report.read,
        "kept": corpus.report.kept,
        "dropped": dict(corpus.report.dropped),
        "training": len(corpus),
        "validation": len(corpus.validation),
        "source_lang": corpus.source_lang,
        "target_lang": corpus.target_lang,
        "lengths": {
            side: {
                "words": _spread([len(pair[at].split()) for pair in sample]),
                "characters": _spread([len(pair[at]) for pair in sample]),
            }
            for at, side in enumerate(("source", "target"))
        },
        "samples": [{"source": source, "target": target} for source, target in sample[:: -(-len(sample) // SAMPLES)]],
    }


def _summary(corpus: "Corpus", facts: dict[str, Any]) -> str:
    lines = [
        str(corpus.report),
        f"training: {len(corpus):,}, validation: {len(corpus.validation):,}",
        f"languages: {corpus.source_lang or 'unknown'} to {corpus.target_lang or 'unknown'}",
    ]
    for side, units in facts["lengths"].items():
        spreads = (f"{it['mean']} {unit} (median {it['median']}, most {it['max']})" for unit, it in units.items())
        lines.append(f"mean {side} length: {', '.join(spreads)}")
    for pair in facts["samples"]:
        lines += ["", *(f"{side}: {_shown(text)}" for side, text in pair.items())]
    return "\n".join(lines)


def _shown(text: str) -> str:
    """On one line, and with no control character left for the terminal to obey."""
    return "".join(repr(c)[1:-1] if c < " " or "\x7f" <= c <= "\x9f" else c for c in text)
