"""`seq2seq evaluate`: BLEU and chrF for a model or for saved translations."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import BadParameter, Option

from seq2seq.commands.console import show_messages
from seq2seq.commands.options import Beam, Device, Models, Precision, Quiet, Threads

if TYPE_CHECKING:
    from seq2seq.evaluation import Evaluation

SCORING = "Scoring"


def evaluate(
    reference: Annotated[
        list[Path] | None, Option(metavar="FILE...", help="The right translations, one a line. Several are allowed.")
    ] = None,
    hypotheses: Annotated[
        list[Path] | None,
        Option(metavar="FILE...", help="Saved translations, a file for each system. The first is the baseline."),
    ] = None,
    source: Annotated[Path | None, Option(metavar="FILE", help="The text for --model to translate.")] = None,
    corpus: Annotated[
        Path | None, Option(metavar="FILE", help="Sources and references together, in any format that train reads.")
    ] = None,
    source_lang: Annotated[
        str | None, Option(metavar="L", help="The source's language in --corpus.", show_default="the model's")
    ] = None,
    columns: Annotated[str | None, Option(metavar="A,B", help="The two columns of --corpus, if it has more.")] = None,
    model: Models = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The encoding of all the files.", show_default="UTF-8")
    ] = None,
    target_lang: Annotated[
        str | None,
        Option(
            metavar="L",
            help="The reference's language, which chooses BLEU's tokenizer.",
            show_default="from the model or the script",
            rich_help_panel=SCORING,
        ),
    ] = None,
    lowercase: Annotated[bool, Option("--lowercase", help="Ignore case.", rich_help_panel=SCORING)] = False,
    by_length: Annotated[
        bool, Option("--by-length", help="Add a table of BLEU by sentence length.", rich_help_panel=SCORING)
    ] = False,
    as_json: Annotated[
        bool, Option("--json", help="Print a line of JSON for each system.", rich_help_panel=SCORING)
    ] = False,
    beam: Beam = None,
    precision: Precision = "auto",
    device: Device = "auto",
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Measure BLEU and chrF with sacreBLEU, and accuracy, for a model or for saved translations.

    Example: seq2seq evaluate --model runs/en-fr --source test.en --reference test.fr

    Compare systems: seq2seq evaluate --reference test.fr --hypotheses old.fr new.fr
    """
    if not reference and not corpus:
        raise BadParameter("give --reference, or a test set with --corpus.")
    if model and not source and not corpus:
        raise BadParameter("--model needs --source, the text to translate.")
    if not source and not corpus and not hypotheses:
        raise BadParameter("give --source to score a model, or --hypotheses to score a file.")
    from seq2seq import evaluation

    show_messages(quiet)
    results = evaluation.evaluate(
        reference=reference,
        hypotheses=hypotheses,
        source=source,
        corpus=corpus,
        source_lang=source_lang,
        columns=columns,
        model=model,
        target_lang=target_lang,
        lowercase=lowercase,
        encoding=encoding,
        beam=beam,
        device=device,
        threads=threads,
        precision=precision,
    )
    if as_json:
        print("\n".join(json.dumps(asdict(result)) for result in results))
        return
    print(_score_table(results), end="\n\n")
    if by_length:
        print(_length_table(results), end="\n\n")
    for result in results:
        print(f"accuracy {result.accuracy:.2f}, error rate {result.error_rate:.2f}: {result.system}")
    print(f"BLEU: {results[0].signature}\nchrF: {results[0].chrf_signature}")


def _score_table(results: "list[Evaluation]") -> str:
    rows = [["system", "BLEU", "chrF"]] + [[r.system, f"{r.bleu:.2f}", f"{r.chrf:.2f}"] for r in results]
    if len(results) > 1:
        rows[0] += ["BLEU 95% CI", "p-value"]
        for row, result in zip(rows[1:], results, strict=True):
            verdict = "baseline" if result.p_value is None else f"{result.p_value:.3f}"
            row += [f"+/-{result.confidence:.2f}", verdict]
    return _align(rows)


def _length_table(results: "list[Evaluation]") -> str:
    rows = [["reference length", "sentences", *(result.system for result in results)]]
    for bands in zip(*(result.by_length for result in results), strict=True):
        rows.append([bands[0].length, str(bands[0].sentences), *(f"{band.bleu:.2f}" for band in bands)])
    return _align(rows)


def _align(rows: list[list[str]]) -> str:
    """Names to the left and figures to the right. Nothing is wrapped or cut, so the table survives a pipe."""
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows)
