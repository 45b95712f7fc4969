"""A case as it was found among the user's files, before any voxel is read, and the user's corrections."""

import re
import shutil
import sys
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.errors import InputError, unknown_name
from engine.imaging.dicom.identity import Identity
from engine.imaging.formats.archives import Member, copy_out, opened
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.images import data_file_of
from engine.imaging.formats.labels import Scheme
from engine.imaging.naming import REFERENCE, ROLE_TITLES, SEQUENCES, suffix_of

if TYPE_CHECKING:
    from engine.imaging.dicom.series import Series

EXTRACTORS = ("deepbet", "hd-bet", "none")
_UNUSED = "none"


@dataclass(frozen=True)
class Entry:
    """An image file, one channel of it, or a DICOM series."""

    name: str
    role: str | None
    member: Member | None = None
    beside: Mapping[str, Member] = field(default_factory=dict, repr=False)
    """The files of its folder, by name: a header's voxels are in one of them."""
    channel: int | None = None
    series: "Series | None" = None
    reason: str = ""
    """For its role, where its name does not show it."""

    def on_disk(self, folder: Path) -> NamedFile:
        """The file itself if it can be read where it is, else a copy in `folder`."""
        if self.series:
            from engine.imaging.dicom.series import convert

            convert(self.series, self.name, path := folder / f"{self.role}.nii")
            return NamedFile(path, self.name)
        assert self.member is not None
        source, file_name = self.member.source, self.member.path.name
        if isinstance(source, Path) and source.name == file_name and not self.member.inside:
            return NamedFile(source, self.name, self.channel)
        # Named by role, so that no name in an archive or an upload decides where it is written.
        (folder := folder / str(self.role)).mkdir(exist_ok=True)
        path = folder / f"image{suffix_of(file_name)}"
        copies = [(self.member, path)]
        for _, header in opened([self.member]):
            if (data := data_file_of(self.name, file_name, header)) and data in self.beside:
                copy = data_file_of(self.name, path.name, header) if ".hdr" in path.name else data
                copies.append((self.beside[data], folder / str(copy)))
        copy_out(copies)
        return NamedFile(path, self.name, self.channel)


@dataclass(frozen=True)
class Choices:
    """How a case is to be prepared."""

    grid: str | None = None
    """The sequence on whose uploaded grid masks are returned."""
    drawn_on: str | None = None
    """The sequence that the reference mask was drawn on."""
    extractor: str | None = None
    """None for the first of `EXTRACTORS`."""


@dataclass(frozen=True)
class FoundCase:
    name: str
    entries: tuple[Entry, ...]
    problem: str | None = None
    """Why its files could not be listed. Raised when it is read, so that it fails alone."""
    scheme: Scheme | str | None = None
    """What its layout says that the labels mean, or the question that it leaves open."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """What its layout or headers say of `patient`, `scan_date` and `treatment_status`."""
    identity: Identity | None = None
    folder_name: str = field(default="", repr=False)
    """What a table may call it, where a pseudonym has taken that name's place."""
    choices: Choices = Choices()

    def by_role(self, *, with_reference: bool = True) -> dict[str, Entry]:
        if self.problem:
            raise InputError(self.problem)
        chosen: dict[str, Entry] = {}
        for entry in self.entries:
            if entry.role is None or (entry.role == REFERENCE and not with_reference):
                continue
            if entry.role in chosen:
                raise InputError(
                    f"{self.name} has two files for {ROLE_TITLES[entry.role]}: {chosen[entry.role].name} and "
                    f"{entry.name}. Choose one (--use {entry.role}=NAME), and give each patient a folder "
                    "of their own."
                )
            chosen[entry.role] = entry
        if not chosen.keys() & set(SEQUENCES):
            unused = "; ".join(
                filter(None, (entry.reason and f"{entry.name}: {entry.reason}" for entry in self.entries))
            )
            raise InputError(
                f"{self.name}: No file is named as a T1, T1ce, T2 or FLAIR scan{unused and f' ({unused})'}. "
                "Name the files like t1.nii.gz, t1ce.nii.gz, t2.nii.gz and flair.nii.gz, "
                "or say which is which (--use t1=NAME)."
            )
        return chosen

    def on_disk(self, folder: Path, *, with_reference: bool = True) -> dict[str, NamedFile]:
        entries = self.by_role(with_reference=with_reference)
        try:
            return {role: entry.on_disk(folder) for role, entry in entries.items()}
        except InputError as error:
            raise InputError(f"{self.name}: {error}") from error

    def scheme_or(self, given: Scheme | None) -> Scheme | None:
        """The user's word goes before the layout's."""
        if given or not isinstance(self.scheme, str):
            return given or (self.scheme if isinstance(self.scheme, Scheme) else None)
        raise InputError(f"{self.name}: {self.scheme}")

    def corrected(self, uses: Mapping[str, str]) -> "FoundCase":
        """By what `parse_uses` gives. A role goes to the series of that number, or by a part of a name."""
        entries = self.entries
        for role in (role for role in uses if role in ROLE_TITLES and not self.problem):
            text = uses[role].casefold()
            named = [
                one for one in entries if text in (one.name.casefold(), one.series and one.series.number)
            ]
            named = named or [one for one in entries if text in one.name.casefold()]
            if text != _UNUSED and len(named) != 1:
                names = ", ".join(one.name for one in named or entries)
                problem = (
                    f"{self.name} has {len(named)} files or series for --use "
                    f"{role}={uses[role]}. Name one of: {names}."
                )
                return replace(self, problem=problem)
            entries = tuple(
                replace(one, role=role, reason="as chosen")
                if text != _UNUSED and one is named[0]
                else replace(one, role=None, reason="")
                if one.role == role
                else one
                for one in entries
            )
        choices = {key.replace("-", "_"): value for key, value in uses.items() if key not in ROLE_TITLES}
        return replace(self, entries=entries, choices=replace(self.choices, **choices))


def hd_bet_path() -> str | None:
    return shutil.which("hd-bet") or shutil.which("hd-bet", path=Path(sys.executable).parent)


def parse_uses(texts: list[str] | None) -> dict[str, str]:
    """From texts such as 't1=401' and 'grid=flair'."""
    allowed = dict.fromkeys(ROLE_TITLES, ()) | {
        "grid": SEQUENCES,
        "drawn-on": SEQUENCES,
        "extractor": EXTRACTORS,
    }
    uses = {}
    for text in texts or ():
        if not (pair := re.fullmatch(r"([\w-]+)=(.+)", text)):
            raise InputError(f"--use takes a pair such as t1=401 or grid=flair, not '{text}'.")
        key, value = pair[1].lower(), pair[2]
        if key not in allowed:
            raise unknown_name("choice", key, allowed)
        if allowed[key] and (value := value.lower()) not in allowed[key]:
            raise unknown_name(key, value, allowed[key])
        uses[key] = value
    return uses
