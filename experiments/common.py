"""What the experiments share: their options, resumable trainings on Multi30k, tables and plots."""

import argparse
import logging
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.figure import Figure

from seq2seq import train
from seq2seq.commands.console import show_messages
from seq2seq.commands.train import showing_progress
from seq2seq.training.presets import chosen_options
from seq2seq.training.recipe import Options

log = logging.getLogger("seq2seq.experiments")

DOCS = Path(__file__).parents[1] / "docs"
TEST = "test_2016_flickr"
# The usual recipe of the literature, so that findings compare with it and do not move with our defaults.
RECIPE = {"optimiser": "adamw", "mix_lengths": False, "precision": "16-bit", "dropout": 0.2, "word_dropout": 0.0}
RECIPE |= {"from_scratch": True}


def parser(name: str, description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    options.add_argument("--runs", type=Path, default=Path("runs", name), help="where finished work is kept")
    options.add_argument("--plot", type=Path, default=DOCS / f"{name}.svg", help="the SVG file to write")
    options.add_argument("--threads", type=int)
    show_messages()
    return options


def multi30k_parser(name: str, description: str | None, epochs: float) -> argparse.ArgumentParser:
    options = parser(name, description)
    options.add_argument("multi30k", type=Path, help=f"the folder of train, val and {TEST} .en.gz and .fr.gz")
    options.add_argument("--epochs", type=float, default=epochs)
    options.add_argument("--config", type=Path, help="more settings for every training, as in `seq2seq train`")
    return options


def multi30k(folder: Path, part: str) -> tuple[Path, Path]:
    """The English and the French file."""
    english, french = (folder / f"{part}.{language}.gz" for language in ("en", "fr"))
    for path in english, french:
        if not path.is_file():
            raise SystemExit(f"error: {path} is missing. Name the folder that holds Multi30k's raw files")
    return english, french


def recipe_options(arguments: argparse.Namespace) -> Options:
    return RECIPE | chosen_options(None, arguments.config, {})


def trained(arguments: argparse.Namespace, name: str, trainer: Any = train, **settings: Any) -> Path:
    """A model's folder, after training it, finishing it or finding it finished."""
    if trainer is train:
        settings["source"], settings["target"] = multi30k(arguments.multi30k, "train")
        settings["valid_source"], settings["valid_target"] = multi30k(arguments.multi30k, "val")
    settings = {**recipe_options(arguments), "epochs": arguments.epochs, "threads": arguments.threads} | settings
    # The learning rate follows the length of the run, so another length is another model.
    folder = arguments.runs / f"{name}-{settings['epochs']:g}-epochs"
    log.info("== %s", folder)
    with showing_progress(quiet=False) as show:
        return trainer(model=folder, resume=True, on_step=show, **settings)


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """In Markdown, with every column but the first set to the right."""
    for row in header, ["---", *["---:"] * (len(header) - 1)], *rows:
        print("|", " | ".join(map(str, row)), "|")
    print(flush=True)


@contextmanager
def plotting(path: Path, panels: int = 1, height: float = 2.8) -> Iterator[Any]:
    """Yields a row of axes. Text stays text, so the file is small, and the same results give the same file."""
    style = {"svg.fonttype": "none", "svg.hashsalt": "seq2seq", "axes.spines.top": False, "axes.spines.right": False}
    with rc_context(style | {"font.size": 9, "axes.titlesize": 10}):
        figure = Figure((8, height), layout="constrained")
        yield figure.subplots(1, panels, squeeze=False)[0]
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, metadata={"Date": None, "Creator": None})
    log.info("The plot is in %s.", path)


def bars(axes: Any, title: str, values: dict[str, float], style: str) -> None:
    axes.bar_label(axes.barh(list(values), list(values.values())), fmt=style, padding=3)
    axes.set(title=title, xticks=[], xmargin=0.2)
    axes.spines["bottom"].set_visible(False)
    axes.invert_yaxis()
