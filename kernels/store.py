"""Compiled kernels, kept on disk. A warm start loads them without importing Numba, which is slow to start."""

import hashlib
import os
import re
import sys
from collections import ChainMap
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

from seq2seq.kernels.arguments import Kernel
from seq2seq.kernels.cores import available_cores

MOST_COMPILERS = 8  # side by side; each takes about 300 MB
NEW_PROCESS_GROUP = 0x200 if sys.platform == "win32" else 0  # Windows has this in place of sessions


def folder_for(back_end: Path, *facts: object) -> Path:
    """Named for everything that a back end's code depends on, so that it is never stale."""
    digest = hashlib.sha256(repr(facts).encode())
    for source in sorted([*back_end.parent.glob("*.py"), *back_end.glob("*.py")]):
        digest.update(source.read_bytes())
    return Path(os.environ.get("SEQ2SEQ_CACHE") or user_cache_path("seq2seq"), "kernels", digest.hexdigest()[:16])


def fetch(file: Path) -> bytes | None:
    """A file holds its own checksum and then its content. None if it is missing or damaged."""
    with suppress(OSError):
        stored = file.read_bytes()
        if stored[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    return None


def keep(file: Path, content: bytes) -> None:
    with suppress(OSError):  # without a writable cache, every run compiles
        file.parent.mkdir(parents=True, exist_ok=True)
        draft = file.with_name(f"{file.name}.{os.urandom(8).hex()}")
        draft.write_bytes(hashlib.sha256(content).digest() + content)
        draft.replace(file)


def object_code(
    kernels: Iterable[Kernel], folder: Path, build: Callable[[list[Kernel]], list[bytes]]
) -> dict[Kernel, bytes]:
    """Each kernel's code. Those that the folder lacks are built together, and kept."""
    codes = {each: fetch(folder / each.symbol) or b"" for each in kernels}
    if missing := [each for each, code in codes.items() if not code]:
        for each, code in zip(missing, build(missing), strict=True):
            keep(folder / each.symbol, code)
            codes[each] = code
    return codes


def run_compiler(kernels: list[Kernel], module: str, *arguments: str, **variables: str) -> list[bytes]:
    """In processes of their own, which take Numba's memory and global settings with them when they end."""
    import pickle
    import subprocess
    from concurrent.futures import ThreadPoolExecutor

    environment = {name: value for name, value in os.environ.items() if not re.match("NUMBA_(?!CPU_)", name)}
    environment |= {**variables, "PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", module, *arguments]

    def compile_some(some: list[Kernel]) -> dict[Kernel, bytes]:
        # Detached from the terminal, so that a Ctrl-C that training defers does not kill it.
        done = subprocess.run(
            command,
            input=pickle.dumps(some),
            capture_output=True,
            env=environment,
            start_new_session=True,
            creationflags=NEW_PROCESS_GROUP,
        )
        if done.returncode:
            raise RuntimeError(f"compiling the kernels failed:\n{done.stderr.decode(errors='replace')}")
        return dict(zip(some, pickle.loads(done.stdout), strict=True))

    processes = max(1, min(MOST_COMPILERS, available_cores() // 2, len(kernels) // 2))
    with ThreadPoolExecutor(processes) as pool:
        codes = ChainMap(*pool.map(compile_some, (kernels[first::processes] for first in range(processes))))
    return [codes[each] for each in kernels]
