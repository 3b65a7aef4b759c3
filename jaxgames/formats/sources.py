"""Finds record files in folders and archives, which are read in place and never unpacked."""

import bz2
import gzip
import lzma
import os
import re
import tarfile
import warnings
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from jaxgames.base.files import LOCK
from jaxgames.base.text import decode
from jaxgames.core.rules import Rules
from jaxgames.formats.othello import looks_like_ggf, read_ggf, read_wthor
from jaxgames.formats.pgn import looks_like_chess, read_epd, read_pgn
from jaxgames.formats.record import Problem, Record
from jaxgames.formats.sgf import read_sgf
from jaxgames.formats.sgf_encoding import decode_sgf
from jaxgames.formats.transcripts import has_a_line_of, looks_like_transcript, read_transcripts
from jaxgames.games.chess.rules import Chess
from jaxgames.games.placement.game import Game

MAX_FILE_BYTES = 64 * 2**20

_MOST_NAMED = 20
_TARS = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tar.xz", ".txz")
_SGFS = ".sgf", ".sgfs", ".hsgf"
_RECORDS = (*_SGFS, ".wtb", ".ggf", ".pgn", ".epd", ".fen", ".txt")
_BESIDE_GAMES = (LOCK, "match.json", "tournament.json", "results.json", "unfinished.json")
_READERS = {"sgf": read_sgf, "moves": read_transcripts, "pgn": read_pgn, "epd": read_epd}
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


def read_path(path: Path, game: Rules | None, encoding: str | None = None) -> Iterator[Record]:
    """Yields the records in a file, archive or folder. What cannot be read is a record's error.

    Warnings at the end name the files that are no records, and those whose encoding was guessed.
    """
    reader = _Reader(game, encoding, [], [])
    yield from reader.folder(path) if path.is_dir() else reader.file(path, is_named=True)
    if reader.passed_over:
        start = f"in {path}, these are no game records that we read, and were passed over"
        warnings.warn(f"{start}: {_listed(reader.passed_over, path)}", stacklevel=1)
    if reader.guessed:
        start = "these files state no encoding, so it was guessed, and their names may be wrong"
        warnings.warn(f"{start}: {_listed(reader.guessed, path)}; --encoding decides", stacklevel=1)


def _listed(files: list[str], under: Path) -> str:
    names, more = (
        (name.removeprefix(f"{under}/") for name in files[:_MOST_NAMED]),
        len(files) - _MOST_NAMED,
    )
    return ", ".join(names) + f" and {more:,} more" * (more > 0)


class _Reader(NamedTuple):
    game: Rules | None
    encoding: str | None
    passed_over: list[str]
    guessed: list[str]

    def folder(self, path: Path) -> Iterator[Record]:
        failures: list[OSError] = []
        for folder, subfolders, names in os.walk(path, onerror=failures.append):
            subfolders.sort()
            links = (each for each in subfolders if Path(folder, each).is_symlink())
            self.passed_over.extend(f"{folder}/{link} (a link)" for link in links)
            for file in (Path(folder, name) for name in sorted(names)):
                if self._takes(str(file), is_file=file.is_file() or not file.exists()):
                    yield from self.file(file, is_named=False)
        yield from (_unreadable(error.filename, error) for error in failures)

    def file(self, path: Path, is_named: bool) -> Iterator[Record]:
        try:
            if path.name.lower().endswith(_TARS):
                yield from self._tar(path)
            elif path.suffix.lower() == ".zip":
                yield from self._zip(path)
            else:
                with path.open("rb") as stream:
                    yield from self._stream(stream, str(path), is_named)
        except _UNREADABLE as error:
            yield _unreadable(str(path), error)

    def _tar(self, path: Path) -> Iterator[Record]:
        with tarfile.open(path) as archive:
            for member in archive:
                name = f"{path}/{member.name}"
                if not member.isdir() and self._takes(name, member.isfile()):
                    yield from self._member(archive.extractfile, member, name)
            # At a damaged header, tarfile stops as if the archive had ended.
            archive.fileobj.seek(archive.offset)
            if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
                raise tarfile.ReadError("the archive is damaged or cut short")

    def _zip(self, path: Path) -> Iterator[Record]:
        with zipfile.ZipFile(path) as archive:
            for member in archive.infolist():
                if not member.is_dir() and self._takes(name := f"{path}/{member.filename}", True):
                    yield from self._member(archive.open, member, name)

    def _member(self, opener: Callable[[Any], Any], member: Any, file: str) -> Iterator[Record]:
        try:
            with opener(member) as stream:
                yield from self._stream(stream, file, is_named=False)
        except _UNREADABLE as error:
            yield _unreadable(file, error)

    def _stream(self, stream: IO[bytes], file: str, is_named: bool) -> Iterator[Record]:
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
            reason = f"the file is larger than {MAX_FILE_BYTES // 2**20} MB"
            yield Record(file, error=Problem(None, reason))
        elif (found := self.parse(data, name.suffix, file)) is not None:
            yield from found
        elif is_named:  # a README among the games is no mistake, but naming one is
            reason = "this is neither SGF, WTHOR (.wtb), GGF nor a transcript"
            yield Record(file, error=Problem(None, reason))
        else:
            self.passed_over.append(file)

    def _takes(self, name: str, is_file: bool) -> bool:
        # macOS adds the first kind to archives, and our own matches keep the others.
        if (last := PurePosixPath(name).name).startswith("._") or last in _BESIDE_GAMES:
            return False
        if not (is_wanted := is_file and _is_wanted(name)):
            self.passed_over.append(name)
        return is_wanted

    def parse(self, data: bytes, suffix: str, file: str) -> Iterator[Record] | None:
        """Reads a file by its name, or else by how it starts. None if it is no kind of record."""
        if suffix == ".wtb":
            return read_wthor(data, file)
        kind = "sgf" if suffix in _SGFS else self._kind(data[:4096], suffix)
        if kind is None:
            return None
        # Before any parsing, since the second byte of a Shift JIS or GBK character can be `]`.
        text, encoding, is_guess = (decode_sgf if kind == "sgf" else decode)(
            data, encoding=self.encoding
        )
        if is_guess:
            self.guessed.append(f"{file} ({encoding})")
        if kind == "ggf":
            return read_ggf(text, file)
        return _READERS[kind](text, file, self.game)

    def _kind(self, data: bytes, suffix: str) -> str | None:
        start, game = "\n".join(decode(data, encoding=self.encoding).text.splitlines()), self.game
        if suffix == ".ggf" or looks_like_ggf(start):
            return "ggf"
        if re.search(r"(?m)^[ \t]*+\(\s*+;", start):
            return "sgf"
        if suffix in (".epd", ".fen"):
            return "epd"
        is_pgn = suffix == ".pgn" or looks_like_transcript(start)
        if isinstance(game, Chess) or (is_pgn and not game and looks_like_chess(start)):
            return "pgn"
        if not isinstance(game, Game | None):
            return "moves"
        has_names = game and has_a_line_of(game, start)
        return "moves" if suffix == ".pgn" or has_names or looks_like_transcript(start) else None


def _is_wanted(member: str) -> bool:
    name = PurePosixPath(member.lower())
    inner = name.with_suffix("") if name.suffix in _COMPRESSED else name
    return inner.suffix in _RECORDS or name.name.endswith((*_TARS, ".zip"))


def _unreadable(file: str, error: Exception) -> Record:
    cause = getattr(error, "strerror", None) or (str(error) or "it is cut short").splitlines()[
        0
    ].rstrip(":")
    return Record(file, error=Problem(None, f"cannot be read: {cause}"))
