"""`seq2seq info`: what this machine will use, and what a model is."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Option

from seq2seq.commands.options import Device, Threads

_FOR_TRANSLATION = (
    *("languages", "source vocab size", "joint", "encoder", "bidirectional", "reverse source"),
    *("attention", "heads", "ensemble", "beam"),
)


def info(
    model: Annotated[Path | None, Option(metavar="DIR", help="A model folder to describe, or `bundled`.")] = None,
    device: Device = "auto",
    threads: Threads = None,
) -> None:
    """Show the device, instruction set and threads in use, and a model's facts.

    Example: seq2seq info --model runs/en-fr
    """
    from seq2seq.hardware import choose_device
    from seq2seq.storage import read_model
    from seq2seq.text.settings import FIXED

    chosen, reason = choose_device(device, threads)
    facts = {"device": None, "chosen because": reason} | chosen.facts()
    if model:
        saved = read_model(model)
        text, search = saved.description.codec.settings, saved.description.search
        facts |= {
            "model": model,
            "kind": "translation model" if saved.description.architecture.encoder else "language model",
            "languages": f"{text.source_lang or 'unknown'} to {text.target_lang or 'unknown'}",
            "parameters": f"{sum(each.size for each in saved.weights.values()):,}",
            "unit": text.unit,
            **{name.replace("_", " "): value for name, value in asdict(saved.description.architecture).items()},
            "beam": search.beam,
        }
        if not saved.description.architecture.encoder:
            facts = {name: value for name, value in facts.items() if name not in _FOR_TRANSLATION}
        else:  # spelt as a settings file's [text] table takes them
            shown = {name: value for name, value in text.to_json().items() if name not in FIXED or name == "word_table"}
            facts |= {f"text.{name}": json.dumps(value, ensure_ascii=False) for name, value in shown.items()}
    width = max(map(len, facts))
    print("\n".join(f"{name:<{width}}  {value}" for name, value in facts.items()))
