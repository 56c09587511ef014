"""What the user asked for, from options, a settings file and a preset."""

import json
import shlex
import tomllib
from pathlib import Path

from seq2seq.corpora.downloads import is_opus
from seq2seq.corpora.lines import read_text
from seq2seq.errors import Seq2SeqError
from seq2seq.settings import declared, flag, refuse_unknown
from seq2seq.training.recipe import Options, Recipe, widths

PRESETS: dict[str, Options] = {
    "default": {},
    "best": {"r_drop": 1.0},
    # Sutskever, Vinyals and Le (2014), "Sequence to Sequence Learning with Neural Networks".
    "sutskever": {
        "hidden": 1000,
        "encoder_layers": 4,
        "decoder_layers": 4,
        "attention": False,
        "bidirectional": False,
        "residual": False,
        "tied": False,
        "unit": "word",
        "joint_vocab": False,
        "vocab_size": 160_000,
        "target_vocab_size": 80_000,
        "init_range": 0.08,
        "beam": 12,
        "length_penalty": 0.0,
        "batch_sentences": 128,
        "mix_lengths": False,
        "optimiser": "sgd",
        "learning_rate": 0.7,
        "schedule": "halving",
        "warmup_steps": 0,
        "clip_norm": 5.0,
        "dropout": 0.0,
        "label_smoothing": 0.0,
        "epochs": 7.5,
    },
}
# An option also sets aside the preset's settings that would override or contradict it.
_DISPLACES = {
    "batch_tokens": ("batch_sentences",),
    "vocab_size": ("target_vocab_size",),
    "joint_vocab": ("target_vocab_size",),
    "max_steps": ("epochs",),
    "max_minutes": ("epochs",),
}


def chosen_options(preset: str | None, config: Path | None, options: Options) -> Options:
    """What the user asked for: options win over the TOML file, and the file over the preset."""
    given = {**(_read_toml(config) if config else {}), **{k: v for k, v in options.items() if v is not None}}
    in_file = given.pop("preset", None)
    name = preset or in_file or "default"
    if not isinstance(name, str) or name not in PRESETS:
        raise Seq2SeqError(f"--preset must be one of {', '.join(PRESETS)}, not {name!r}")
    refuse_unknown(given, declared(Recipe), "training")
    displaced = {each for key in given for each in _DISPLACES.get(key, ())}
    if "hidden" in given:
        given["hidden"] = widths(given["hidden"])
        if len(given["hidden"]) > 1:
            displaced.update(("encoder_layers", "decoder_layers"))
    chosen = {key: value for key, value in PRESETS[name].items() if key not in displaced} | given
    chosen |= {"preset": name} if preset or in_file else {}
    checked = Recipe(**chosen)
    return {key: getattr(checked, key) for key in chosen}


def command_line(name: str, files: dict[str, list[Path]], reading: Options, options: Options) -> str:
    """The command for a run, fit to be shared: files have no folders. Settings that are no options follow a `#`."""
    words, in_a_file = ["seq2seq", name], []
    for key, given in files.items():
        for path in given:
            words += [flag(key), str(path) if is_opus(str(path)) else path.name]
    settings = declared(Recipe)
    for key, value in (reading | options).items():
        if key in settings and not settings[key][2].panel:
            in_a_file.append(f"{key} = {json.dumps(value, ensure_ascii=False)}")
        elif isinstance(value, bool):
            words.append(flag(key if value else f"no_{key}"))
        elif value is not None:
            words += [flag(key), ",".join(map(str, value)) if isinstance(value, tuple) else str(value)]
    command = shlex.join(words) + (f"  # with --config: {', '.join(in_a_file)}" if in_a_file else "")
    return command.encode(errors="replace").decode()  # a file's name need not be valid text


def _read_toml(path: Path) -> Options:
    try:
        table = tomllib.loads("".join(read_text(path)))
    except (ValueError, RecursionError) as error:
        raise Seq2SeqError(f"{path} is not valid TOML: {error}") from error
    options: Options = {}
    for key, value in table.items():
        if isinstance(value, dict) and key.lower() != "text":
            raise Seq2SeqError(f"{path}: a settings file has no sections but [text]. Remove the line [{key}]")
        if (name := key.lower().replace("-", "_")) in options:
            raise Seq2SeqError(f"{path} sets {name} twice")
        options[name] = value.lower() if isinstance(value, str) else value
    return options
