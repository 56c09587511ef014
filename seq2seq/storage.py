"""A model folder: config.json, model.safetensors and the SentencePiece models.

Kernels do not check bounds, so everything is checked here, before any of them runs.
"""

import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from seq2seq.architecture import Architecture
from seq2seq.corpora.languages import Languages
from seq2seq.decoding.settings import SearchSettings
from seq2seq.errors import Seq2SeqError
from seq2seq.files import replacing
from seq2seq.model import preview
from seq2seq.model.ensemble import Ensemble
from seq2seq.model.provenance import Provenance
from seq2seq.model.upgrading import FORMAT_VERSION, upgraded
from seq2seq.text.codec import Codec

FORMAT = "seq2seq"
CONFIG, WEIGHTS, METRICS = "config.json", "model.safetensors", "metrics.jsonl"
BUNDLED_FOLDER = Path(__file__).parent / "bundled"
BUNDLED = Path("bundled")  # names the model that comes with seq2seq, unless there is such a folder

Weights = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Description:
    """All of a model but its weights."""

    architecture: Architecture
    codec: Codec
    search: SearchSettings  # its beam and length penalty are the model's defaults
    provenance: Provenance = field(default_factory=Provenance)

    @property
    def languages(self) -> Languages:
        return Languages(self.codec.settings.source_lang, self.codec.settings.target_lang)


@dataclass(frozen=True)
class SavedModel:
    description: Description
    weights: Weights
    preview: Weights = field(default_factory=dict)  # kept apart, so that changed weights are written without it


def checksum(arrays: Weights, facts: str = "") -> str:
    total = zlib.crc32(facts.encode())
    for name in sorted(arrays):
        total = zlib.crc32(arrays[name].reshape(-1).data, zlib.crc32(name.encode(), total))
    return f"{total:08x}"


def write_arrays(path: Path, arrays: Weights, facts: dict[str, Any]) -> None:
    """A safetensors file that also holds some JSON, and a checksum of both."""
    text = json.dumps(facts, sort_keys=True)
    with replacing(path) as draft:
        try:  # one key, because the order of several would vary from run to run
            save_file(dict(arrays), draft, {FORMAT: f"{checksum(arrays, text)} {text}"})
        except SafetensorError as error:
            raise OSError(str(error).rpartition("error: ")[2]) from error


def read_arrays(path: Path) -> tuple[dict[str, np.ndarray], dict[str, Any]]:
    """The arrays, and the JSON in today's format."""
    try:
        with safe_open(path, "np") as file:
            recorded, _, text = (file.metadata() or {}).get(FORMAT, "").partition(" ")
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        if recorded != checksum(arrays, text):
            raise ValueError("its checksum does not match")
        return arrays, upgraded(json.loads(text))
    except OSError as error:
        raise Seq2SeqError(f"cannot read {path}: {error}") from error
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise Seq2SeqError(f"{path} is damaged: {error}") from error


def _identity(config: dict[str, Any]) -> dict[str, Any]:
    """What a weights file records of the model that it belongs to."""
    return {key: config.get(key) for key in ("format_version", "architecture", "tokenizers")}


def read_config(folder: Path) -> dict[str, Any]:
    """In today's format, whichever release wrote it."""
    path = folder / CONFIG
    if folder.is_file():
        raise Seq2SeqError(f"{folder} is a file, and this needs the folder that the model was trained in")
    if not path.is_file():
        reason = f"it has no {CONFIG}" if folder.is_dir() else "there is no such folder"
        raise Seq2SeqError(f"{folder} is not a model: {reason}. Make one with `seq2seq train`")
    try:
        config = json.loads(path.read_bytes())
        ours, version = config["format"] == FORMAT, int(config["format_version"])
        if ours and version <= FORMAT_VERSION:
            return upgraded(config)
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        ours = False
    if not ours:
        raise Seq2SeqError(f"{path} is damaged, or was not written by seq2seq")
    raise Seq2SeqError(f"{folder} has format {version}, newer than this release's {FORMAT_VERSION}. Upgrade seq2seq")


def write_description(folder: Path, description: Description) -> None:
    files = description.codec.files()
    config = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "architecture": asdict(description.architecture),
        "search": {"beam": description.search.beam, "length_penalty": description.search.length_penalty},
        "text": description.codec.settings.to_json(),
        "tokenizers": {name: f"{zlib.crc32(content):08x}" for name, content in files.items()},
        "provenance": asdict(description.provenance),
    }
    # The config goes first: it marks the folder, and the files that it lists, as ours.
    _write_config(folder, config)
    for name, content in files.items():
        with replacing(folder / name) as draft:
            draft.write_bytes(content)


def _write_config(folder: Path, config: dict[str, Any]) -> None:
    with replacing(folder / CONFIG) as draft:
        draft.write_bytes(json.dumps(config, indent=2, ensure_ascii=False).encode(errors="replace") + b"\n")


def update_config(folder: Path, **sections: dict[str, Any]) -> None:
    """Change some values of some sections, and keep the rest as it stands, a user's edits included."""
    config = read_config(folder)
    _write_config(folder, config | {name: config.get(name, {}) | values for name, values in sections.items()})


def read_description(folder: Path) -> Description:
    config = read_config(folder)

    def read_tokenizer(name: str) -> bytes:
        if not (folder / name).is_file():
            raise Seq2SeqError(f"{folder / name} is missing")
        content = (folder / name).read_bytes()
        if f"{zlib.crc32(content):08x}" != config["tokenizers"][name]:
            raise Seq2SeqError(f"{folder / name} is damaged, or belongs to another model")
        return content

    try:
        json.dumps(config, ensure_ascii=False).encode()  # JSON can spell half a character, which no library takes
        architecture = Architecture(**config["architecture"])
        search = SearchSettings(config["search"]["beam"], config["search"]["length_penalty"])
        provenance = Provenance(**config.get("provenance", {}))
        codec = Codec.load(config["text"], read_tokenizer)
        if (len(codec.source), len(codec.target)) != (architecture.source_vocab_size, architecture.target_vocab_size):
            raise ValueError("its vocabulary sizes are not the tokenizer's")
    except (ValueError, KeyError, TypeError, re.error) as error:
        raise Seq2SeqError(f"{folder / CONFIG} is damaged: {error}") from error
    return Description(architecture, codec, search, provenance)


def _finite(weights: Weights) -> bool:
    return all(np.isfinite(each).all() for each in weights.values())


def write_weights(folder: Path, weights: Weights, name: str = WEIGHTS, facts: dict[str, Any] | None = None) -> None:
    if not _finite(weights):
        raise Seq2SeqError("the weights are no longer finite, so they were not saved. Lower --learning-rate")
    write_arrays(folder / name, weights, {**_identity(read_config(folder)), **(facts or {})})


def check_weights(path: Path, weights: Weights, facts: dict[str, Any], architecture: Architecture) -> None:
    model = Ensemble(architecture)
    shapes = {name: parameter.shape for name, parameter in model.parameters.named.items()}
    shapes |= preview.shapes(model.members[0].output, weights)
    for name, shape in shapes.items():
        if name not in weights or weights[name].shape != shape:
            found = f"has shape {weights[name].shape}" if name in weights else "is missing"
            raise Seq2SeqError(f"{path} does not fit {CONFIG}: {name} {found}, and should have shape {shape}")
    if any(each.dtype not in (np.float32, np.float16) for each in weights.values()) or not _finite(weights):
        raise Seq2SeqError(f"{path} is damaged: it must hold finite numbers, in float32 or float16")
    if any(facts.get(key) != value for key, value in _identity(read_config(path.parent)).items()):
        raise Seq2SeqError(f"{path} belongs to another model than {CONFIG} describes")


def files_of(model: Path) -> list[Path]:
    """What a model is stored in: an exported file, or a folder's own files and all that its config lists."""
    folder = BUNDLED_FOLDER if is_bundled(model) else model
    if folder.is_file():
        return [folder]
    named = (folder / name for name in (CONFIG, METRICS, *read_config(folder)["tokenizers"]))
    return [folder, *named, *folder.glob("*.model"), *folder.glob("*.safetensors")]


def is_bundled(folder: Path) -> bool:
    return (folder == BUNDLED and not folder.exists()) or folder.resolve() == BUNDLED_FOLDER.resolve()


def read_model(folder: Path) -> SavedModel:
    """From a folder, or from the file that `seq2seq export` made of one."""
    if is_bundled(folder):
        folder = BUNDLED_FOLDER
    if folder.is_file():
        from seq2seq.model.archive import unpacked

        with unpacked(folder, CONFIG) as temporary:
            return read_model(temporary)
    description, path = read_description(folder), folder / WEIGHTS
    if not path.is_file():
        raise Seq2SeqError(f"{path} is missing. If training was cut short, finish it with `seq2seq train --resume`")
    weights, facts = read_arrays(path)
    check_weights(path, weights, facts, description.architecture)
    fitted = {name: weights.pop(name) for name in preview.NAMES if name in weights}
    return SavedModel(description, weights, fitted)
