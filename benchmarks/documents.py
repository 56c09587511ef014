"""The same sentences as a document of each format and through the pipe, and how long a memory takes to load.

python benchmarks/documents.py bundled newstest2014.en

Each paragraph is one line of the file, with a word in bold in every fourth. The larger size is the whole file, and
the smaller a tenth of it, so that no sentence is repeated. Times are from start to exit, less that of an empty run.
"""

import argparse
import html
import os
import subprocess
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice
from pathlib import Path

import docx
from interfaces import COMMAND
from reading import save
from timing import seconds

from seq2seq.corpora.formats.po_syntax import quoted
from seq2seq.corpora.lines import read_lines
from seq2seq.text.memory import Memory

MEMORY_ENTRIES = 200_000


def marked(lines: list[str], opening: str, closing: str, escape: Callable[[str], str] = str) -> list[str]:
    split = (map(escape, line.partition(" ")) for line in lines)
    return [
        f"{opening}{first}{closing}{space}{rest}" if at % 4 == 0 else first + space + rest
        for at, (first, space, rest) in enumerate(split)
    ]


def write(lines: list[str], path: Path) -> None:
    bold = marked(lines, "<b>", "</b>", partial(html.escape, quote=False))
    times = [f"{at // 3600:02}:{at // 60 % 60:02}:{at % 60:02}.000" for at in range(len(lines) + 1)]
    cues = [f"{at + 1}\n{times[at]} --> {times[at + 1]}\n{line}\n\n" for at, line in enumerate(bold)]
    if path.suffix == ".docx":
        document = docx.Document()
        for at, line in enumerate(lines):
            paragraph, (first, space, rest) = document.add_paragraph(), line.partition(" ")
            paragraph.add_run(first).bold = at % 4 == 0 or None
            paragraph.add_run(space + rest)
        return document.save(str(path))
    units = "".join(f"<trans-unit><source>{line}</source></trans-unit>\n" for line in bold)
    parts = {
        ".txt": [line + "\n" for line in lines],
        ".html": [f"<p>{line}</p>\n" for line in bold],
        ".md": [line + "\n\n" for line in marked(lines, "**", "**")],
        ".srt": cues,
        ".vtt": ["WEBVTT\n\n", *cues],
        ".po": [f'msgctxt "{at}"\nmsgid {quoted(line)}\nmsgstr ""\n\n' for at, line in enumerate(lines)],
        ".xlf": ["<xliff><file><body>", units.replace("b>", "g>"), "</body></file></xliff>"],
    }
    path.write_text("".join(parts[path.suffix]), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("source", type=Path)
    parser.add_argument("--threads", default="999")
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, on a machine that is busy")
    arguments = parser.parse_args()
    lines = list(read_lines(arguments.source))

    def time(work: Callable[[], object]) -> float:
        before = sum(os.times()[:4])
        taken = seconds(work)
        return sum(os.times()[:4]) - before if arguments.cpu_time else taken

    def translate(sentences: list[str], path: Path) -> float:
        write(sentences, path)
        command = [*COMMAND, "translate", "--quiet", "--model", arguments.model, "--threads", arguments.threads]
        given = {"input": path.read_bytes()} if path.suffix == ".txt" else {}
        command += [] if given else ["--input", path]
        return min(time(partial(subprocess.run, command, stdout=subprocess.DEVNULL, check=True, **given)) for _ in "12")

    with tempfile.TemporaryDirectory() as folder:
        print(f"format  sentences/s at {len(lines) // 10:,}  at {len(lines):,}  share of the pipe's rate")
        start, pipe = translate([], Path(folder, "a.txt")), 0.0
        for suffix in (".txt", ".html", ".md", ".srt", ".vtt", ".docx", ".po", ".xlf"):
            small, large = (
                len(part) / (translate(part, Path(folder, f"a{suffix}")) - start) for part in (lines[::10], lines)
            )
            pipe = pipe or large
            print(f"{suffix.replace('.txt', 'pipe'):8}{small:18,.0f}{large:10,.0f}{large / pipe:12.0%}", flush=True)

        for kind in ("tsv", "tmx", "po", "xlf"):
            numbered = (f"{line} {at}" for at, line in enumerate(islice(cycle(lines), MEMORY_ENTRIES)))
            data = save(((line, line[::-1]) for line in numbered), kind, Path(folder), 1)
            taken = time(partial(Memory.read, data.corpus, "en", "fr"))
            print(f"a memory of {MEMORY_ENTRIES:,} entries in {kind}: {taken:.1f} s", flush=True)


if __name__ == "__main__":
    main()
