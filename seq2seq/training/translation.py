"""`train`: from a parallel corpus to a translation model."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from seq2seq.corpora.corpus import Corpus
from seq2seq.corpora.data import Data
from seq2seq.training.back_translation import BackTranslating
from seq2seq.training.bitexts import Bitexts
from seq2seq.training.launcher import join_ranks
from seq2seq.training.loop import Status
from seq2seq.training.presets import chosen_options, command_line
from seq2seq.training.run import Files, Run, carry_out, paths
from seq2seq.training.tasks import Task, Translating
from seq2seq.translator import Location

Pairs = Iterable[tuple[str, str]] | None


def train(
    *,
    model: Location,
    source: Files = None,
    target: Files = None,
    corpus: Files = None,
    pairs: Pairs = None,
    valid_source: Files = None,
    valid_target: Files = None,
    valid_corpus: Files = None,
    valid_pairs: Pairs = None,
    target_text: Files = None,
    source_lang: str | None = None,
    target_lang: str | None = None,
    columns: str | None = None,
    encoding: str | None = None,
    trust_alignment: bool = False,
    drop_misaligned: bool = False,
    preset: str | None = None,
    config: Location | None = None,
    resume: bool = False,
    overwrite: bool = False,
    init_from: Location | None = None,
    device: str = "auto",
    threads: int | None = None,
    on_step: Callable[[Status], None] | None = None,
    **settings: Any,
) -> Path:
    """Train a translation model into the folder `model`, and return that folder.

    The arguments are the options of `seq2seq train`. `settings` are the fields of `Recipe`, such as epochs=8.
    """
    options = join_ranks().agree(lambda: chosen_options(preset, Path(config) if config else None, settings))

    def data(source: Any, target: Any, corpus: Any, pairs: Any) -> Data:
        return Data(source or (), target or (), corpus or (), pairs or (), source_lang, target_lang, columns, encoding)

    def read() -> Task:
        sides = valid_source, valid_target, valid_corpus, valid_pairs
        training, validation = data(source, target, corpus, pairs), data(*sides) if any(sides) else None
        checked = Corpus(training, validation, trust_alignment, drop_misaligned)
        bitexts = Bitexts.of(checked, training.files())
        if target_text:
            return BackTranslating(bitexts, options, paths(target_text), encoding)
        return Translating(bitexts, options)

    files = {"source": source, "target": target, "corpus": corpus, "target_text": target_text, "init_from": init_from}
    files |= {"valid_source": valid_source, "valid_target": valid_target, "valid_corpus": valid_corpus}
    reading = {"source_lang": source_lang, "target_lang": target_lang, "columns": columns, "encoding": encoding}
    switches = {"trust_alignment": trust_alignment or None, "drop_misaligned": drop_misaligned or None}
    command = command_line("train", {name: paths(each) for name, each in files.items()}, reading | switches, options)
    start = Path(init_from) if init_from else None
    return carry_out(Run(Path(model), options, resume, overwrite, start, device, threads, on_step, command), read)
