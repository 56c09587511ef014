"""Two files that match line for line, loose or zipped as OPUS serves them."""

import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources.abc import Traversable
from itertools import zip_longest
from pathlib import Path

from seq2seq.corpora.formats.bitext import Bitext, Pair, Request
from seq2seq.corpora.languages import Languages, choose, in_file_name, is_code, tag
from seq2seq.corpora.lines import plain_name, read_lines
from seq2seq.errors import Seq2SeqError


def read_aligned(source: Traversable, target: Traversable, request: Request) -> Bitext:
    first, second = (in_file_name(plain_name(path).name) for path in (source, target))
    named = first and second and tag(first) != tag(second)
    languages = Languages(first, second) if named else Languages()
    return Bitext(f"{source} and {target}", aligned_pairs(source, target, request.encoding), languages, "line")


def aligned_pairs(source: Traversable, target: Traversable, encoding: str | None) -> Iterator[Pair]:
    """Stream two files side by side. An error comes at the end, if their lengths differ."""
    rows = zip_longest(read_lines(source, encoding), read_lines(target, encoding))
    for count, row in enumerate(rows):
        if None not in row:
            yield row
            continue
        surplus, has_text = 1, bool((row[0] or row[1] or "").strip())
        for left, right in rows:
            surplus += 1
            has_text = has_text or bool((left or right or "").strip())
        if has_text:  # blank lines at the end of one file shift nothing
            counts = (count, count + surplus) if row[0] is None else (count + surplus, count)
            raise Seq2SeqError(
                f"{source} has {counts[0]:,} lines but {target} has {counts[1]:,}. "
                "They must match line for line, and only LF or CRLF ends a line"
            )


def read_zip(path: Path, request: Request) -> Bitext:
    """Read an archive that holds a file for each language, such as `Books.en-fr.en` and `Books.en-fr.fr`."""
    with naming_damage(path):
        archive = zipfile.ZipFile(path)
    members: dict[str, zipfile.Path] = {}
    for name in sorted(archive.namelist()):
        member = zipfile.Path(archive, name)
        code = plain_name(member).suffix[1:]
        stated = plain_name(member).stem.rpartition(".")[2].split("-")  # en-ber, which CLDR does not know
        hidden = member.name.startswith(".")  # macOS adds a hidden twin of each file
        if is_code(code, [*request.languages, *stated]) and not hidden:
            if code in members:
                raise Seq2SeqError(
                    f"{path} holds both {members[code].name} and {member.name}. "
                    "Unpack it, and choose files with --source and --target"
                )
            members[code] = member
    if len(members) < 2:
        raise Seq2SeqError(
            f"{path} does not hold a file for each language, named like corpus.en and corpus.fr. "
            "Unpack it, and name the files inside"
        )
    sources, targets = choose(list(members), request.languages, str(path))

    def pairs() -> Iterator[Pair]:
        with archive, naming_damage(path):
            yield from aligned_pairs(members[sources[0]], members[targets[0]], request.encoding)

    return Bitext(str(path), pairs(), Languages(sources[0], targets[0]), "line")


@contextmanager
def naming_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, RuntimeError, ValueError) as error:
        raise Seq2SeqError(f"cannot read {path}: it is damaged, encrypted or not a zip file ({error})") from None
