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
from seq2seq.text.codec import WORD_TABLE
from seq2seq.training.recipe import Recipe
from seq2seq.training.schedule import Progress

CHECKPOINT, LOCK = "checkpoint.safetensors", ".seq2seq-lock"
TOKENS = ".seq2seq-tokens"  # a run of an earlier release leaves this behind if it is killed
REVERSE = ".seq2seq-reverse"  # back-translation's model of the other direction, and its translations
REPLACEMENT = ".seq2seq-replacement"  # a run that overwrites another, until its first validation
MOMENTS = "optimiser.moments"
_TOKENIZERS = ("tokenizer.model", "source.model", "target.model", WORD_TABLE)
_OURS = (CHECKPOINT, storage.WEIGHTS, storage.METRICS, *_TOKENIZERS, storage.CONFIG)


@dataclass(frozen=True)
class Checkpoint:
    recipe: Recipe
    corpus: str  # its fingerprint
    progress: Progress
    arrays: dict[str, np.ndarray]  # the weights and MOMENTS; nothing before the first step
    parent: str | None = None  # `bundled`, or the checksum of the weights that the run began from


class Workspace:
    def __init__(self, folder: Path) -> None:
        self.home = folder
        self.folder = folder  # where the run's files are: in its home, or in REPLACEMENT there
        self.tokens = folder / TOKENS
        self._overwriting = False

    @contextmanager
    def locked(self) -> Iterator["Workspace"]:
        """Own the folder. If the run fails before it writes anything, a folder made for it goes away again."""
        if self.home.exists() and not self.home.is_dir():
            raise Seq2SeqError(f"{self.home} is a file; --model names a folder")
        existed, lock = self.home.exists(), FileLock(self.home / LOCK)
        with writing(self.home):
            self.home.mkdir(parents=True, exist_ok=True)
            try:
                lock.acquire(timeout=0)
            except Timeout:
                raise Seq2SeqError(f"another run is training in {self.home}") from None
        try:
            for name in _OURS:
                remove_drafts(self.home / name)
            if (self.home / REPLACEMENT).is_dir():
                self.folder = self.home / REPLACEMENT
                self.move_in()  # in case a crash came in the middle of it
            yield self
        finally:
            shutil.rmtree(self.tokens, ignore_errors=True)
            with suppress(OSError):
                (self.home / REPLACEMENT).rmdir()  # if nothing was written there
            with suppress(OSError):
                (self.home / LOCK).unlink()
            lock.release()
            if not existed:
                with suppress(OSError):
                    self.home.rmdir()

    @staticmethod
    def _ours(folder: Path) -> list[str]:
        """The files that an earlier run left, config last. A file is ours only if our config vouches for it."""
        present = [name for name in _OURS if (folder / name).exists()]
        try:
            vouched = {*storage.read_config(folder).get("tokenizers", ()), *set(_OURS) - set(_TOKENIZERS)}
        except (Seq2SeqError, TypeError):
            vouched = set()
        if foreign := [name for name in present if name not in vouched]:
            raise Seq2SeqError(
                f"{folder / foreign[-1]} is damaged or was not written by seq2seq, so it will not be replaced. "
                "Move it, or choose another folder"
            )
        return present

    def check_free(self, resume: bool, overwrite: bool) -> None:
        """Refuse a new run where it could cost the user something. One that overwrites begins in REPLACEMENT."""
        if resume:
            if storage.WEIGHTS in self._ours(self.folder):
                raise Seq2SeqError(f"{self.home} has a model but no {CHECKPOINT}. To train it further, use --init-from")
            return
        ours = self._ours(self.home) + [name for name in (REVERSE, REPLACEMENT) if (self.home / name).exists()]
        if ours and not overwrite:
            raise Seq2SeqError(f"{self.home} already holds a run. Use --resume to go on, or --overwrite to replace it")
        if not overwrite and any(path.name not in (LOCK, TOKENS) for path in self.home.iterdir()):
            raise Seq2SeqError(
                f"{self.home} is not empty. Choose another folder, or use --overwrite to write beside its files"
            )
        self._overwriting = bool(ours)

    def make_way(self) -> None:
        """Call this once the data has been read. It drops an earlier attempt to overwrite, which never validated."""
        if self._overwriting:
            self.folder = self.home / REPLACEMENT
            with writing(self.folder):
                shutil.rmtree(self.folder, ignore_errors=True)
                self.folder.mkdir()

    def start(self, description: storage.Description) -> None:
        for name in self._ours(self.folder):
            (self.folder / name).unlink()
        storage.write_description(self.folder, description)

    def move_in(self) -> None:
        """Once a replacement has a model, it takes the old run's place. After a crash, calling this again finishes."""
        if self.folder == self.home or not (self.folder / storage.WEIGHTS).exists():
            return
        with writing(self.home):
            if (self.folder / storage.CONFIG).exists():  # it moves first, so all that is in the home is the old run's
                for name in self._ours(self.home):
                    (self.home / name).unlink()
                shutil.rmtree(self.home / REVERSE, ignore_errors=True)
            for name in storage.CONFIG, *_TOKENIZERS, REVERSE, storage.METRICS, CHECKPOINT, storage.WEIGHTS:
                if (self.folder / name).exists():
                    (self.folder / name).replace(self.home / name)
            shutil.rmtree(self.folder)
        self.folder = self.home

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
