"""A model folder as one zip file. One from elsewhere is checked whole before any of it is unpacked."""

import re
import stat
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory
from typing import BinaryIO

from seq2seq.errors import Seq2SeqError

MOST_MEMBERS = 100
# Weights hardly shrink, and they are most of a model. So an archive that unpacks to much more is no model.
GREATEST_RATIO, SPARE_BYTES = 10, 1 << 24
_PLAIN_NAME = re.compile(r"(?!(?i:con|prn|aux|nul|com\d|lpt\d)\b)[\w-]{1,50}\.\w{1,20}", re.ASCII)  # on any system


def write_archive(file: BinaryIO, members: Mapping[str, bytes]) -> None:
    """With no dates or owners, so that the same model gives the same bytes."""
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            member = zipfile.ZipInfo(name)
            member.create_system, member.external_attr = 3, (stat.S_IFREG | 0o644) << 16  # 3 is Unix
            archive.writestr(member, content, zipfile.ZIP_DEFLATED)


@contextmanager
def unpacked(path: Path, marker: str) -> Iterator[Path]:
    """A temporary folder with the file named `marker` and those beside it. Errors there name the archive instead."""
    try:
        with zipfile.ZipFile(path) as archive:
            contents = {}
            for name, member in _members(archive, path.stat().st_size, marker).items():
                with archive.open(member) as file:
                    contents[name] = file.read(member.file_size + 1)  # to its end, where its checksum is checked
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise Seq2SeqError(f"{path} is not a model from `seq2seq export`, or is damaged: {error}") from None
    with TemporaryDirectory() as folder:
        for name in list(contents):
            Path(folder, name).write_bytes(contents.pop(name))
        try:
            yield Path(folder)
        except Seq2SeqError as error:
            raise Seq2SeqError(str(error).replace(folder, str(path))) from None


def _members(archive: zipfile.ZipFile, size: int, marker: str) -> dict[str, zipfile.ZipInfo]:
    """The model's files by name. They may lie in a folder, as they do once someone has zipped it again."""
    members = archive.infolist()
    if len(members) > MOST_MEMBERS:
        raise ValueError(f"it holds over {MOST_MEMBERS} files")
    if sum(member.file_size for member in members) > GREATEST_RATIO * size + SPARE_BYTES:
        raise ValueError(f"it would unpack to over {GREATEST_RATIO} times its size")
    paths = [PurePosixPath(member.filename.replace("\\", "/")) for member in members]
    for member, path in zip(members, paths, strict=True):
        if path.is_absolute() or ".." in path.parts or ":" in str(path) or stat.S_ISLNK(member.external_attr >> 16):
            raise ValueError(f"{member.filename!r:.80} leads out of it")
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{member.filename!r:.80} is compressed in an unusual way")
    if len({str(path).lower() for path in paths}) < len(paths):
        raise ValueError("two of its files have the same name")
    folders = [path.parent for path in paths if path.name == marker]
    if len(folders) != 1:
        raise ValueError(f"it should hold one {marker}, and holds {len(folders)}")
    return {
        path.name: member
        for member, path in zip(members, paths, strict=True)
        if path.parent == folders[0] and _PLAIN_NAME.fullmatch(path.name)
    }
