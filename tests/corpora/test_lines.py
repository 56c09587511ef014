import bz2
import gzip
import itertools
import lzma
import random

import pytest

from seq2seq.corpora import lines
from seq2seq.corpora.lines import arriving_lines, read_lines
from seq2seq.errors import Seq2SeqError


def read(path, content, encoding=None):
    path.write_bytes(content)
    return list(read_lines(path, encoding))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_only_lf_ends_a_line_wherever_the_blocks_fall(tmp_path, monkeypatch, encoding, ending):
    rng = random.Random(0)
    characters = ["a", "é", "東", "🦊", " ", "\rx", "\x85", "\u2028", "\f", "\0", "\u0a0a"]
    for block_bytes in (1, 2, 3, 7, 64):
        monkeypatch.setattr(lines, "BLOCK_BYTES", block_bytes)
        expected = ["".join(rng.choices(characters, k=rng.randrange(6))) for _ in range(40)] + ["end"]
        for last in ("", ending):
            assert read(tmp_path / "a", (ending.join(expected) + last).encode(encoding)) == expected


def test_a_byte_order_mark_wins_over_the_encoding(tmp_path):
    assert read(tmp_path / "a", "\ufeffcafé\n".encode("utf-16-be"), "cp1252") == ["café"]


@pytest.mark.parametrize(("suffix", "module"), [("gz", gzip), ("bz2", bz2), ("XZ", lzma)])
def test_compressed_files_are_read_and_damage_is_named(tmp_path, suffix, module):
    path, content = tmp_path / f"a.{suffix}", module.compress(b"one\n\ntwo\n")
    assert read(path, content) == ["one", "", "two"]
    for damaged in (content[:-6], b"plain text"):
        with pytest.raises(Seq2SeqError, match="damaged"):
            read(path, damaged)


def test_a_wrong_encoding_names_file_line_and_option(tmp_path):
    content = b"tea\n" * 50_000 + b"caf\xe9\nmilk\n"
    with pytest.raises(Seq2SeqError, match=r"menu.txt, line 50001: .*--encoding"):
        read(tmp_path / "menu.txt", content)
    assert read(tmp_path / "menu.txt", content, "cp1252")[-2] == "café"


@pytest.mark.parametrize("encoding", ["klingon", "base64"])
def test_an_unknown_encoding_is_refused(tmp_path, encoding):
    with pytest.raises(Seq2SeqError, match="unknown encoding"):
        read(tmp_path / "a", b"a", encoding)


@pytest.mark.parametrize(
    ("stored_as", "encoding", "message"),
    [("utf-16-le", "utf-16", "--encoding utf-16-le"), ("utf-16-be", None, "NUL"), ("utf-32", None, "UTF-32")],
)
def test_wide_text_is_never_misread(tmp_path, stored_as, encoding, message):
    content = "Hi.\n".encode(stored_as)
    with pytest.raises(Seq2SeqError, match=message):
        read(tmp_path / "a", content, encoding)
    with pytest.raises(Seq2SeqError, match=message):
        list(arriving_lines([content], encoding))


def test_an_endless_line_is_refused():
    with pytest.raises(Seq2SeqError, match="line 3: a line may have at most 10,000,000"):
        list(arriving_lines(itertools.chain([b"one\ntwo\n"], itertools.repeat(b"a" * 65536))))
