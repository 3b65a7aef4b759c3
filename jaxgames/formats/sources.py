"""Finds record files in folders and archives, which are read in place and never unpacked."""

import bz2
import gzip
import lzma
import os
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any

from jaxgames.base.text import decode
from jaxgames.core.game import Game
from jaxgames.formats.othello import looks_like_transcript, read_transcripts, read_wthor
from jaxgames.formats.record import Problem, Record
from jaxgames.formats.sgf import read_sgf

MAX_FILE_BYTES = 64 * 2**20

_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_RECORDS = (".sgf", ".sgfs", ".wtb", ".pgn", ".txt")
_COMPRESSED = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_UNREADABLE = (
    OSError,
    EOFError,
    RuntimeError,
    ValueError,
    tarfile.TarError,
    zipfile.BadZipFile,
    zlib.error,
    lzma.LZMAError,
)


def read_path(path: Path, game: Game | None) -> Iterator[Record]:
    """The records in a file, archive or folder. What cannot be read is a record's error."""
    if not path.is_dir():
        yield from _read_file(path, game, is_named=True)
        return
    failures: list[OSError] = []
    for folder, subfolders, names in os.walk(path, onerror=failures.append):
        subfolders.sort()
        for file in (Path(folder, name) for name in sorted(names)):
            if _is_wanted(file.name) and not (file.exists() and not file.is_file()):
                yield from _read_file(file, game, is_named=False)
    yield from (_unreadable(error.filename, error) for error in failures)


def _read_file(path: Path, game: Game | None, is_named: bool) -> Iterator[Record]:
    try:
        if path.name.lower().endswith(_TARS):
            yield from _read_tar(path, game)
        elif path.suffix.lower() == ".zip":
            yield from _read_zip(path, game)
        else:
            with path.open("rb") as stream:
                yield from _read_stream(stream, str(path), game, is_named)
    except _UNREADABLE as error:
        yield _unreadable(str(path), error)


def _read_tar(path: Path, game: Game | None) -> Iterator[Record]:
    with tarfile.open(path) as archive:
        for member in archive:
            if member.isfile() and _is_wanted(member.name):
                yield from _read_member(archive.extractfile, member, f"{path}/{member.name}", game)
        # At a damaged header, tarfile stops as if the archive had ended.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("the archive is damaged or cut short")


def _read_zip(path: Path, game: Game | None) -> Iterator[Record]:
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.is_dir() and _is_wanted(member.filename):
                yield from _read_member(archive.open, member, f"{path}/{member.filename}", game)


def _read_member(
    opener: Callable[[Any], Any], member: Any, file: str, game: Game | None
) -> Iterator[Record]:
    try:
        with opener(member) as stream:
            yield from _read_stream(stream, file, game)
    except _UNREADABLE as error:
        yield _unreadable(file, error)


def _read_stream(
    stream: IO[bytes], file: str, game: Game | None, is_named: bool = False
) -> Iterator[Record]:
    name = PurePosixPath(file.lower())
    if name.name.endswith((*_TARS, ".zip")):
        yield Record(file, error=Problem(None, "an archive inside an archive is not read"))
        return
    if name.suffix in _COMPRESSED:
        stream, name = _COMPRESSED[name.suffix](stream), name.with_suffix("")  # type: ignore[operator]
    data = stream.read(2**16)
    if len(data) == 2**16:  # in two steps, since `read` allocates all that it is asked for
        data += stream.read(MAX_FILE_BYTES)
    if len(data) > MAX_FILE_BYTES:
        yield Record(
            file, error=Problem(None, f"the file is larger than {MAX_FILE_BYTES // 2**20} MB")
        )
    elif name.suffix == ".wtb":
        yield from read_wthor(data, file)
    elif name.suffix in (".sgf", ".sgfs") or _looks_like_sgf(data):
        yield from read_sgf(data, file, game)
    elif name.suffix == ".pgn" or looks_like_transcript(data):
        yield from read_transcripts(data, file, game)
    elif is_named:  # a README among the games is no mistake, but naming one is
        yield Record(
            file, error=Problem(None, "this is neither SGF, WTHOR (.wtb) nor a transcript")
        )


def _looks_like_sgf(data: bytes) -> bool:
    return "".join(decode(data[:256]).split()).startswith("(;")


def _is_wanted(member: str) -> bool:
    name = PurePosixPath(member.lower())
    inner = name.with_suffix("") if name.suffix in _COMPRESSED else name
    is_resource_fork = name.name.startswith("._")  # what macOS adds to archives
    return not is_resource_fork and (
        inner.suffix in _RECORDS or name.name.endswith((*_TARS, ".zip"))
    )


def _unreadable(file: str, error: Exception) -> Record:
    cause = getattr(error, "strerror", None) or (str(error) or "it is cut short").splitlines()[
        0
    ].rstrip(":")
    return Record(file, error=Problem(None, f"cannot be read: {cause}"))
