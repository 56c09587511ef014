"""`write_report`: runs in, one HTML file out."""

from collections.abc import Sequence
from functools import partial
from importlib.resources import files
from pathlib import Path
from typing import Any

from jinja2 import Environment

from seq2seq.corpora.folders import listed
from seq2seq.corpora.formats.bitext import Pair
from seq2seq.corpora.languages import Languages, english_names
from seq2seq.decoding.attention_maps import word_maps
from seq2seq.errors import Seq2SeqError
from seq2seq.files import open_output
from seq2seq.report.charts import charts, colour
from seq2seq.report.comparisons import METRICS, Comparison, comparisons
from seq2seq.report.runs import Run, TestSet, read_run, try_model
from seq2seq.translator import Translation

MOST_MAPS = 2  # for a sample of several sentences
MOST_FILES = 3  # named among a run's data


def write_report(folders: Sequence[Path], output: Path, test: TestSet | None = None, **machine: Any) -> None:
    with open_output(output) as file:
        runs = [read_run(folder, number) for number, folder in enumerate(folders)]
        tested = _tested(runs, test) if test else []
        for run in runs:
            try_model(run, test if run in tested else None, **machine)
        facts = {run: _facts(run) for run in runs}
        environment = Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
        page = environment.from_string((files(__package__) / "page.html").read_text("utf-8")).render(
            runs=facts,
            columns=[name for name in facts[runs[0]] if any(each[name] for each in facts.values())],
            comparisons=comparisons(runs),
            heading=partial(_heading, test),
            metrics=METRICS,
            charts=charts,
            colour=colour,
            samples=_samples,
            maps=lambda translation: [*filter(None, word_maps(translation))][:MOST_MAPS],
        )
        file.write(page.encode(errors="replace"))


def _tested(runs: list[Run], test: TestSet) -> list[Run]:
    """A test set is in one pair of languages. Where the runs have several, its files' names must say which."""
    runs = [run for run in runs if run.translates]
    if len({run.languages for run in runs if all(run.languages)}) < 2:
        return runs
    named = Languages().filled_from(test.languages)
    fitting = [run for run in runs if all(a in (None, b) for a, b in zip(named, run.languages, strict=True))]
    if len({run.languages for run in fitting}) != 1:
        pairs = ", ".join(dict.fromkeys(str(run.languages) for run in runs))
        raise Seq2SeqError(
            f"the runs translate {pairs}, and a test set suits only one pair. "
            "Name its files by their languages, as test.en and test.fr, or report each pair by itself"
        )
    return fitting


def _languages(run: Run) -> str:
    if not run.translates:
        return "a language model"
    source, target = (english_names().get(code, code) if code else None for code in run.languages)
    return f"{source or 'unnamed'} to {target or 'unnamed'}" if source or target else "unnamed languages"


def _heading(test: TestSet | None, comparison: Comparison) -> str:
    run = comparison.runs[0]
    languages = _languages(run)[0].upper() + _languages(run)[1:]
    if test and comparison.on_test:
        return f"{languages}, on the {len(test.sources):,} lines of {test.name}"
    return f"{languages}, on {run.validation_size:,} validation lines" if run.validation_size else languages


def _facts(run: Run) -> dict[str, str]:
    """A row of the first table. What a run lacks is empty."""
    origin, last, seconds = run.description.provenance, run.last, run.last.get("seconds")
    return {
        "languages": _languages(run),
        "data": _data(run),
        "started from": (origin.parent or "scratch") if origin.command else "",
        "shape": _shape(run),
        "parameters": f"{run.parameters:,}" if run.parameters else "",
        "training": f"{last['epoch']:.1f} epochs, {last['step']:,.0f} steps" if last else "",
        "minutes": f"{seconds / 60:.1f}" if seconds else "",
        "tokens a second": f"{last['target_tokens'] / seconds:,.0f}" if seconds else "",
    }


def _data(run: Run) -> str:
    origin = run.description.provenance
    names = listed(origin.data, MOST_FILES)
    if not origin.pairs:  # a language model has none
        return names or "not recorded"
    data = f"{origin.pairs:,} pairs" + (f" from {names}" if names else "")
    return f"{data}; {origin.synthetic_pairs:,} back-translated" if origin.synthetic_pairs else data


def _shape(run: Run) -> str:
    shape, unit = run.description.architecture, run.description.codec.settings.unit
    layers = "+".join(str(len(side)) for side in (shape.encoder, shape.decoder) if side)
    widths = "/".join(map(str, dict.fromkeys(shape.encoder + shape.decoder)))
    cell = "peephole LSTM" if shape.cell == "peephole" else shape.cell.upper()
    attention = ", no attention" if run.translates and not shape.attention else ""
    members = f", {shape.ensemble} times" if shape.ensemble > 1 else ""
    return f"{layers} {cell} layers of {widths}{attention}{members}; {shape.source_vocab_size:,} {unit}s"


def _samples(comparison: Comparison) -> dict[Pair, dict[Run, Translation]]:
    """Each sample, with every run's translation of it."""
    samples: dict[Pair, dict[Run, Translation]] = {}
    for run, result in comparison.results.items():
        for pair, translation in result.samples.items():
            samples.setdefault(pair, {})[run] = translation
    return samples
