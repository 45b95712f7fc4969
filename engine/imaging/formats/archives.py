"""Lists and opens files alike, whether they are in a folder, in an upload, or in archives in those."""

import gzip
import os
import shutil
import tarfile
import tempfile
import weakref
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from isal import igzip, isal_zlib

from engine.errors import InputError
from engine.imaging.naming import ARCHIVE_SUFFIXES, GZIPPED_TAR_SUFFIXES, MAP_MARK, stem

MAX_ARCHIVE_ENTRIES = 200_000
MAX_UNPACKED_FILE_BYTES = 2 * 1024**3
MAX_UNPACKED_BYTES = 200 * 1024**3
MAX_NESTING = 2
_DAMAGE: tuple[Any, ...] = (
    zipfile.BadZipFile,
    tarfile.TarError,
    gzip.BadGzipFile,
    zlib.error,
    isal_zlib.error,
    EOFError,
)

Source = Path | IO[bytes]
Archive = zipfile.ZipFile | tarfile.TarFile


class Gunzipped:
    """A .tar.gz as a plain tar in a scratch file, since gzip can only be read from its start.

    The file lasts as long as this object, which the archive's members hold. Copies that are sent to
    workers use the file and do not remove it.
    """

    def __init__(self, file: IO[bytes], depth: int) -> None:
        handle, name = tempfile.mkstemp()
        self.path = Path(name)
        self.depth = depth
        """How many archives lie around the .tar.gz."""
        weakref.finalize(self, self.path.unlink, missing_ok=True)
        with os.fdopen(handle, "wb") as copy, igzip.open(file) as unpacked:
            while chunk := unpacked.read(1024**2):
                if copy.tell() > MAX_UNPACKED_BYTES:
                    raise InputError(
                        f"A .tar.gz is over the limit of {MAX_UNPACKED_BYTES:,} bytes. Unpack it first."
                    )
                copy.write(chunk)


@dataclass(frozen=True, slots=True)
class Member:
    path: PurePosixPath
    """As the user knows it, with an archive as a folder. Nothing is ever written under this name."""
    source: Source
    inside: tuple[str, ...] = ()
    """Its name in each archive on the way from the source."""
    archive: PurePosixPath | None = None
    """The path of the innermost of those."""
    problem: str | None = None
    """Why the archive of this name could not be listed."""
    gunzipped: Gunzipped | None = None

    def route(self) -> tuple[Source, tuple[str, ...]]:
        """The file to open, and the names to follow in the archives from there."""
        if self.gunzipped:
            return self.gunzipped.path, self.inside[self.gunzipped.depth :]
        return self.source, self.inside


def members_of(name: str, source: Source) -> Iterator[Member]:
    """The files of a folder or archive, or the file itself. Each path starts with `name`."""
    if not (isinstance(source, Path) and source.is_dir()):
        yield from _expanded(Member(_tidy(name), source))
        return
    for folder, children, files in os.walk(source, followlinks=True):
        here = Path(folder)
        if here != source and here.is_symlink() and here.resolve() in map(Path.resolve, here.parents):
            children.clear()  # a link to a folder above it
            continue
        children.sort()
        above = PurePosixPath(name, *Path(folder).relative_to(source).parts)
        for file in sorted(files):
            yield from _expanded(Member(above / file, Path(folder, file)))


def opened(members: Iterable[Member]) -> Iterator[tuple[Member, IO[bytes]]]:
    """Each is open until the next is taken. An archive is opened once for a run of its members."""
    with ExitStack() as held:
        container = None
        archive = None
        for member in members:
            if not member.inside:
                with _open_source(member.source) as file:
                    yield member, file
                continue
            source, inside = member.route()
            if archive is None or container != (source, inside[:-1]):
                held.close()
                container = (source, inside[:-1])
                archive = held.enter_context(_open_archive(*container))
            with explained_archive("The archive"):
                file = _open_in(archive, member.inside[-1])
            with file:
                yield member, file


def copy_out(targets: Iterable[tuple[Member, Path]]) -> None:
    pairs = list(targets)
    for (_, file), (_, path) in zip(opened(member for member, _ in pairs), pairs, strict=True):
        with explained_archive("The archive"), path.open("wb") as copy:
            shutil.copyfileobj(file, copy)


def content_of(member: Member, most_bytes: int) -> bytes:
    with explained_archive("The archive"):
        return b"".join(file.read(most_bytes) for _, file in opened([member]))


@contextmanager
def explained_archive(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise InputError(f"{name} is truncated or damaged. Copy or download it again.") from error
    except (RuntimeError, NotImplementedError) as error:
        raise InputError(f"{name} is encrypted, or packed in an unknown way. Unpack it first.") from error


def _tidy(name: str) -> PurePosixPath:
    return PurePosixPath(*(part for part in name.replace("\\", "/").split("/") if part.strip(".")))


def _expanded(member: Member) -> Iterator[Member]:
    name = member.path.name
    if name.startswith("._") or name == ".DS_Store" or "__MACOSX" in member.path.parts or MAP_MARK in name:
        return
    if not name.lower().endswith(ARCHIVE_SUFFIXES):
        yield member
        return
    folder = member.path.with_name(stem(name) or name)
    try:
        if len(member.inside) >= MAX_NESTING:
            raise InputError(
                f"{name} is nested past the limit of {MAX_NESTING} archives. Unpack the outer one."
            )
        if name.lower().endswith(GZIPPED_TAR_SUFFIXES):
            member = _gunzipped(member)
        names = _listing(member)
    except InputError as error:
        yield Member(folder, member.source, problem=str(error))
        return
    for inner in names:
        inside = (*member.inside, inner)
        yield from _expanded(replace(member, path=folder / _tidy(inner), inside=inside, archive=folder))


def _gunzipped(member: Member) -> Member:
    with explained_archive(member.path.name):
        for _, file in opened([member]):
            is_gzipped = file.read(2) == b"\x1f\x8b"  # some browsers undo the gzip, and keep the name
            file.seek(0)
            if is_gzipped:
                member = replace(member, gunzipped=Gunzipped(file, len(member.inside)))
    return member


def _listing(member: Member) -> list[str]:
    name = member.path.name
    with explained_archive(name), _open_archive(*member.route()) as archive:
        if isinstance(archive, zipfile.ZipFile):
            sizes = {info.filename: info.file_size for info in archive.infolist() if not info.is_dir()}
        else:
            sizes = {info.name: info.size for info in archive if info.isfile()}  # never links or devices
    for found, limit, what in (
        (len(sizes), MAX_ARCHIVE_ENTRIES, "entries"),
        (max(sizes.values(), default=0), MAX_UNPACKED_FILE_BYTES, "bytes in one file"),
        (sum(sizes.values()), MAX_UNPACKED_BYTES, "bytes in all"),
    ):
        if found > limit:
            raise InputError(f"{name} has {found:,} {what}, over the limit of {limit:,}. Unpack it first.")
    return sorted(sizes)


@contextmanager
def _open_source(source: Source) -> Iterator[IO[bytes]]:
    if isinstance(source, Path):
        with source.open("rb") as file:
            yield file
    else:
        source.seek(0)
        yield source


@contextmanager
def _open_archive(source: Source, inside: tuple[str, ...]) -> Iterator[Archive]:
    with ExitStack() as stack:
        file = stack.enter_context(_open_source(source))
        for name in inside:  # seeking in a compressed member would start from its beginning each time
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(_open_in(stack.enter_context(_archive_in(file)), name), copy)
            file = copy
        yield stack.enter_context(_archive_in(file))


@contextmanager
def _archive_in(file: IO[bytes]) -> Iterator[Archive]:
    file.seek(0)
    is_zip = file.read(2) == b"PK"
    file.seek(0)
    archive: Archive = zipfile.ZipFile(file) if is_zip else tarfile.TarFile(fileobj=file)
    with archive:
        yield archive


def _open_in(archive: Archive, name: str) -> IO[bytes]:
    file = archive.open(name) if isinstance(archive, zipfile.ZipFile) else archive.extractfile(name)
    if file is None:
        raise tarfile.TarError(name)
    return file
