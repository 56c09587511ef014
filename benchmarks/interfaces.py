"""The real `seq2seq` command, as the benchmarks reach it: run to its end, as a co-process, and as a server."""

import re
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

COMMAND = sys.executable, Path(__file__).parents[1] / "cli.py"

Translate = Callable[[list[str]], object]


def run(*arguments: object) -> str:
    """Returns what it printed."""
    done = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr)
    return done.stdout


@contextmanager
def pipe(*options: object) -> Iterator[tuple[Translate, int]]:
    """`seq2seq translate`, and its process id. It must answer a line with a line."""
    arguments = [*COMMAND, "translate", *map(str, options)]
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def send(lines: list[str]) -> None:
            process.stdin.write("".join(line + "\n" for line in lines).encode())
            process.stdin.flush()

        def translate(lines: list[str]) -> list[str]:
            if len(lines) == 1:
                send(lines)
            else:
                threading.Thread(target=send, args=[lines]).start()
            answers = [process.stdout.readline().decode() for _ in lines]
            assert answers[-1], "the command ended"
            return [each.removesuffix("\n") for each in answers]

        yield translate, process.pid


@contextmanager
def server(*options: object) -> Iterator[tuple[int, int]]:
    """`seq2seq serve` on loopback: its port and its process id."""
    arguments = [*COMMAND, "serve", "--port", "0", *map(str, options)]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as process:
        try:
            for line in process.stderr:
                if address := re.search(r"http://127.0.0.1:(\d+)", line):
                    break
                sys.stderr.write(line)
            else:
                sys.exit("the server did not start")
            threading.Thread(target=sys.stderr.writelines, args=[process.stderr], daemon=True).start()
            yield int(address[1]), process.pid
        finally:
            process.terminate()
