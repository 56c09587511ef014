"""Files as streams of bytes, text or lines, decompressed and decoded on the way."""

import bz2
import codecs
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from importlib.resources.abc import Traversable
from itertools import chain
from pathlib import PurePath
from typing import Any

import webencodings

from seq2seq.errors import Seq2SeqError

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
BLOCK_BYTES = 1 << 16
MAX_LINE = 10_000_000  # characters in a line, a cell or a record; libxml2 has the same limit for a text


def plain_name(path: Traversable) -> PurePath:
    """The file's name without its compression: `train.en` for `data/train.en.gz`."""
    name = PurePath(path.name)
    return name.with_suffix("") if name.suffix.lower() in OPENERS else name


def read_bytes(path: Traversable) -> Iterator[bytes]:
    """Stream a file, or a member of an archive, in decompressed blocks."""
    decompress = OPENERS.get(PurePath(path.name).suffix.lower())
    try:
        with path.open("rb") as file:
            stream = decompress(file) if decompress else file
            while block := stream.read(BLOCK_BYTES):
                yield block
    except (OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or wrongly named ({error})"
        raise Seq2SeqError(f"cannot read {path}: {reason}") from None


def _decoder(encoding: str | None, errors: str) -> webencodings.IncrementalDecoder:
    encoding = encoding or "utf-8"
    try:
        "".encode(encoding)  # unlike the look-up, this refuses codecs that are not for text
        codec = webencodings.Encoding(encoding, codecs.lookup(encoding))
    except LookupError:
        raise Seq2SeqError(f"unknown encoding {encoding!r}: give --encoding a name such as cp1252") from None
    return webencodings.IncrementalDecoder(codec, errors=errors)


def _decoded(blocks: Iterable[bytes], encoding: str | None, name: object, arriving: bool = False) -> Iterator[str]:
    decoder = _decoder(encoding, "replace" if arriving else "strict")
    line, started = 1, False
    try:
        for block in blocks:
            # The decoder would hold back a line shorter than a byte-order mark.
            text = decoder.decode(block, final=arriving and len(block) < 3 and block.endswith(b"\n"))
            if not started and text.count("\0") > max(len(text) / 4, 2):
                raise Seq2SeqError(
                    f"{name} is full of NUL characters, so it is binary, UTF-32, or UTF-16 without a byte-order "
                    "mark. Save it as UTF-8 or, for UTF-16, try --encoding utf-16-le"
                )
            started = started or bool(text)
            line += text.count("\n")
            yield text
        yield decoder.decode(b"", final=True)
    except UnicodeError as error:
        if "BOM" in str(error):
            raise Seq2SeqError(
                f"{name} has no byte-order mark, which {encoding} needs. "
                f"Name the order: --encoding {encoding}-le or --encoding {encoding}-be"
            ) from None
        if isinstance(error, UnicodeDecodeError):
            line += error.object[: error.start].decode(error.encoding, "replace").count("\n")
        raise Seq2SeqError(
            f"{name}, line {line}: not valid {encoding or 'utf-8'}. Name the file's encoding with --encoding "
            "(such as --encoding cp1252), or save it as UTF-8"
        ) from None


def read_text(path: Traversable, encoding: str | None = None) -> Iterator[str]:
    """Stream a file in decoded blocks. A byte-order mark wins over `encoding`, which defaults to UTF-8."""
    return _decoded(read_bytes(path), encoding, path)


def decode(data: bytes, encoding: str | None, name: object) -> str:
    """As `read_text`, for a file that is already in memory."""
    return "".join(_decoded([data], encoding, name))


def read_lines(path: Traversable, encoding: str | None = None) -> Iterator[str]:
    """Stream a file's lines without their LF or CRLF. Nothing else ends a line, and blank lines are kept."""
    return lines_of(read_text(path, encoding), path)


def lines_of(texts: Iterable[str], name: object) -> Iterator[str]:
    return chain.from_iterable(_split(texts, name))


def arriving_lines(blocks: Iterable[bytes], encoding: str | None = None) -> Iterator[list[str]]:
    """The lines that each block completes, never waiting for more. Bytes that cannot be decoded become U+FFFD."""
    return _split(_decoded(blocks, encoding, "the input", arriving=True), "the input")


def within_line_limit(texts: Iterable[str], name: object) -> Iterator[str]:
    """Pass blocks of text on, and stop at a line that is too long before it has filled the memory."""
    line, length = 1, 0  # of the unfinished line
    for text in texts:
        end = text.find("\n")
        length += len(text) if end < 0 else end
        if length > MAX_LINE:
            raise Seq2SeqError(
                f"{name}, line {line}: a line may have at most {MAX_LINE:,} characters. Only LF or CRLF ends a line"
            )
        if end >= 0:
            line, length = line + text.count("\n"), len(text) - text.rfind("\n") - 1
        yield text


def _split(texts: Iterable[str], name: object) -> Iterator[list[str]]:
    unfinished: list[str] = []
    for text in within_line_limit(texts, name):
        finished, newline, rest = text.rpartition("\n")
        if newline:
            block = "".join([*unfinished, finished, newline])
            yield block.replace("\r\n", "\n").split("\n")[:-1]
            unfinished.clear()
        unfinished.append(rest)
    if last := "".join(unfinished):
        yield [last]
