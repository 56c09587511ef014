"""The model folder while a run owns it: the lock, the checkpoint and the log of metrics."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout

from seq2seq import storage
from seq2seq.errors import Seq2SeqError
from seq2seq.files import remove_drafts, replacing, writing
from seq2seq.training.recipe import Recipe
from seq2seq.training.schedule import Progress

CHECKPOINT, LOCK, TOKENS = "checkpoint.safetensors", ".seq2seq-lock", ".seq2seq-tokens"
MOMENTS = "optimiser.moments"
_TOKENIZERS = ("tokenizer.model", "source.model", "target.model")
_OURS = (CHECKPOINT, storage.WEIGHTS, storage.METRICS, *_TOKENIZERS, storage.CONFIG)


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    corpus: str  # its fingerprint
    progress: Progress
    arrays: dict[str, np.ndarray]  # the weights and MOMENTS; nothing before the first step
    parent: str | None = None  # the checksum of the weights that a fine-tuning run began from


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.tokens = folder / TOKENS

    @contextmanager
    def locked(self) -> Iterator["Workspace"]:
        """Own the folder. If the run fails before it writes anything, a folder made for it goes away again."""
        if self.folder.exists() and not self.folder.is_dir():
            raise Seq2SeqError(f"{self.folder} is a file; --model names a folder")
        existed, lock = self.folder.exists(), FileLock(self.folder / LOCK)
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                raise Seq2SeqError(f"another run is training in {self.folder}") from None
        try:
            for name in _OURS:
                remove_drafts(self.folder / name)
            yield self
        finally:
            shutil.rmtree(self.tokens, ignore_errors=True)
            with suppress(OSError):
                (self.folder / LOCK).unlink()
            lock.release()
            if not existed:
                with suppress(OSError):
                    self.folder.rmdir()

    def _ours(self) -> list[str]:
        """The files that an earlier run left, config last. A file is ours only if our config vouches for it."""
        present = [name for name in _OURS if (self.folder / name).exists()]
        try:
            vouched = {*storage.read_config(self.folder).get("tokenizers", ()), *set(_OURS) - set(_TOKENIZERS)}
        except (Seq2SeqError, TypeError):
            vouched = set()
        if foreign := [name for name in present if name not in vouched]:
            raise Seq2SeqError(
                f"{self.folder / foreign[-1]} is damaged or was not written by seq2seq, so it will not be replaced. "
                "Move it, or choose another folder"
            )
        return present

    def check_free(self, resume: bool, overwrite: bool) -> None:
        """Refuse a new run where it could cost the user something."""
        ours = self._ours()
        if resume and storage.WEIGHTS in ours:
            raise Seq2SeqError(f"{self.folder} has a model but no {CHECKPOINT}. To train it further, use --init-from")
        others = [path for path in self.folder.iterdir() if path.name not in (LOCK, TOKENS)]
        if ours and not (resume or overwrite):
            raise Seq2SeqError(
                f"{self.folder} already holds a run. Use --resume to go on, or --overwrite to replace it"
            )
        if others and not (resume or overwrite):
            raise Seq2SeqError(
                f"{self.folder} is not empty. Choose another folder, or use --overwrite to write beside its files"
            )

    def start(self, description: storage.Description) -> None:
        for name in self._ours():
            (self.folder / name).unlink()
        storage.write_description(self.folder, description)

    def save(self, checkpoint: Checkpoint) -> None:
        facts = {
            "recipe": asdict(checkpoint.recipe),
            "corpus": checkpoint.corpus,
            "progress": asdict(checkpoint.progress),
            "parent": checkpoint.parent,
        }
        storage.write_weights(self.folder, checkpoint.arrays, CHECKPOINT, facts)

    def load(self) -> Checkpoint | None:
        path = self.folder / CHECKPOINT
        if not path.exists():
            return None
        architecture = storage.read_description(self.folder).architecture
        arrays, facts = storage.read_arrays(path)
        try:
            recipe, progress = Recipe(**facts["recipe"]), Progress(**facts["progress"])
            checkpoint = Checkpoint(recipe, facts["corpus"], progress, arrays, facts.get("parent"))
        except (KeyError, TypeError, ValueError, Seq2SeqError) as error:
            raise Seq2SeqError(f"{path} is not a checkpoint that this release can resume: {error}") from error
        if arrays or progress.step:
            storage.check_weights(path, arrays, facts, architecture)
        return checkpoint

    def log(self, record: dict[str, Any]) -> None:
        path = self.folder / storage.METRICS
        with writing(path), path.open("a", encoding="utf-8") as file:
            file.write(json.dumps(record) + "\n")

    def forget_after(self, step: int) -> None:
        """Drop what a killed run logged after its last checkpoint, and any half-written line."""
        path, kept = self.folder / storage.METRICS, []
        for line in path.read_bytes().splitlines(keepends=True) if path.exists() else ():
            with suppress(ValueError, KeyError, TypeError, RecursionError):
                if line.endswith(b"\n") and json.loads(line)["step"] <= step:
                    kept.append(line)
        with replacing(path) as draft:
            draft.write_bytes(b"".join(kept))
