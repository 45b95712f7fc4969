"""A case as it was found among the user's files, before any voxel is read, and the user's corrections."""

import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, Any

from engine.errors import InputError, unknown_name
from engine.imaging.cautions import Caution, Concern
from engine.imaging.dicom.identity import Identity
from engine.imaging.formats.archives import Member, copy_out, opened
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.images import data_file_of
from engine.imaging.formats.labels import Scheme
from engine.imaging.masks.opening import joined_files
from engine.imaging.naming import REFERENCE, ROLE_TITLES, SEQUENCES, suffix_of
from engine.wording import counted, listed

if TYPE_CHECKING:
    from engine.imaging.dicom.series import Series

EXTRACTORS = ("deepbet", "hd-bet", "none")
TRUSTED = ("scans", "mask", "earlier")
_UNUSED = "none"


class Basis(StrEnum):
    """What an entry's role rests on. For an entry with no role, it is what rules the entry out."""

    NOTHING = "nothing"
    """Neither name, header nor layout says what it is, so its voxels may decide."""
    NAME = "name"
    HEADER = "DICOM header"
    LAYOUT = "layout"
    CHOICE = "choice"
    CONTENT = "content"


@dataclass(frozen=True)
class Entry:
    """An image file, one channel of it, a DICOM series, or a DICOM file that holds a mask."""

    name: str
    role: str | None
    member: Member | None = None
    beside: Mapping[str, Member] = field(default_factory=dict, repr=False)
    """The files of its folder, by name: a header's voxels are in one of them."""
    channel: int | None = None
    series: "Series | None" = None
    reason: str = ""
    """Why it has its role or is left out, where its name does not show it."""
    basis: Basis = Basis.NAME
    spare_for: str | None = None
    """The role that it could have had, where another entry was preferred."""
    label: str | None = None
    """The one label that a mask file holds, in its name's words, such as 'edema'."""
    is_dicom_mask: bool = False
    """Whether the file is a DICOM SEG or RTSTRUCT."""

    @property
    def is_unknown(self) -> bool:
        """Whether nothing says what it is. A scout, a brain mask or a spare repeat is known."""
        return self.role is None and self.basis is Basis.NOTHING

    @property
    def path(self) -> PurePosixPath:
        """Of a file, as the user knows it. It may name a patient, so it is never stored."""
        assert self.member is not None
        return self.member.path

    def chosen_as(self, role: str | None) -> "Entry":
        """With the role that the user gave or confirmed. None leaves it out."""
        return replace(self, role=role, basis=Basis.CHOICE, reason="as chosen")

    def recognised_as(self, role: str | None, reason: str) -> "Entry":
        """With the role that its voxels show."""
        return replace(self, role=role, basis=Basis.CONTENT, reason=reason)

    def left_out(self, reason: str) -> "Entry":
        """Without its role, which another entry fills better."""
        return replace(self, role=None, spare_for=self.role, reason=reason)

    def ruled_out(self, reason: str) -> "Entry":
        """Without a role, because of where it lies."""
        return replace(self, role=None, basis=Basis.LAYOUT, reason=reason)

    def on_disk(self, folder: Path) -> NamedFile:
        """The file itself if it can be read where it is, else a copy below `folder`."""
        if self.series:
            from engine.imaging.dicom.conversion import convert

            path = Path(tempfile.mkdtemp(dir=folder), "image.nii")
            convert(self.series, self.name, path)
        else:
            path = self._file_on_disk(folder)
        return NamedFile(path, self.name, self.channel, label=self.label)

    def _file_on_disk(self, folder: Path) -> Path:
        assert self.member is not None
        source = self.member.source
        file_name = self.member.path.name
        # No name in an archive or an upload decides where a file is written.
        if self.is_dicom_mask:
            path = Path(tempfile.mkdtemp(dir=folder), "mask.dcm")
            copy_out([(self.member, path)])
            return path
        if isinstance(source, Path) and source.name == file_name and not self.member.inside:
            return source
        path = Path(tempfile.mkdtemp(dir=folder), f"image{suffix_of(file_name)}")
        copies = [(self.member, path)]
        for _, header in opened([self.member]):
            data_name = data_file_of(self.name, file_name, header)
            if data_name and data_name in self.beside:
                copy_name = data_file_of(self.name, path.name, header) if ".hdr" in path.name else data_name
                copies.append((self.beside[data_name], path.with_name(str(copy_name))))
        copy_out(copies)
        return path


def mask_on_disk(entries: Sequence[Entry], folder: Path) -> NamedFile:
    """One mask, from one file or from a file for each label."""
    return joined_files([entry.on_disk(folder) for entry in entries])


def are_labels_of_one_mask(entries: Sequence[Entry]) -> bool:
    labels = {entry.label for entry in entries}
    return None not in labels and len(labels) == len(entries)


@dataclass(frozen=True)
class Choices:
    """How a case is to be prepared."""

    grid: str | None = None
    """The sequence on whose uploaded grid masks are returned."""
    drawn_on: str | None = None
    """The sequence that the reference mask was drawn on."""
    extractor: str | None = None
    """None for the first of `EXTRACTORS`."""
    trust: frozenset[str] = frozenset()
    """Which of `TRUSTED` the user vouches for, so that a doubt about them does not stop the case."""
    omitted: frozenset[str] = frozenset()
    """The roles that the user wants left empty."""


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
    left_over: tuple[str, ...] = ()
    """Sentences about the files that were searched with it and belong to no case. See `left_over_notes`."""

    def with_role(self, role: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.role == role]

    def by_role(self, *, with_reference: bool = True) -> dict[str, Entry]:
        """The entries that are used. Of a reference with a file for each label, this has the first."""
        if self.problem:
            raise InputError(self.problem)
        chosen: dict[str, Entry] = {}
        for entry in self.entries:
            if entry.role is None or (entry.role == REFERENCE and not with_reference):
                continue
            first = chosen.setdefault(entry.role, entry)
            is_one_mask = entry.role == REFERENCE and are_labels_of_one_mask(self.with_role(REFERENCE))
            if first is not entry and not is_one_mask:
                raise InputError(
                    f"{self.name} has two files for {ROLE_TITLES[entry.role]}: {first.name} and "
                    f"{entry.name}. Choose one (--use {entry.role}=NAME), and give each patient a folder "
                    "of their own."
                )
        if not chosen.keys() & set(SEQUENCES):
            reasons = "; ".join(f"{entry.name}: {entry.reason}" for entry in self.entries if entry.reason)
            explanation = f" ({reasons})" if reasons else ""
            raise InputError(
                f"{self.name}: No file is named as a T1, T1ce, T2 or FLAIR scan{explanation}. "
                "Name the files like t1.nii.gz, t1ce.nii.gz, t2.nii.gz and flair.nii.gz, "
                "or say which is which (--use t1=NAME)."
            )
        return chosen

    def on_disk(self, folder: Path, *, with_reference: bool = True) -> dict[str, NamedFile]:
        files = {}
        for role, entry in self.by_role(with_reference=with_reference).items():
            try:
                if role == REFERENCE:
                    files[role] = mask_on_disk(self.with_role(REFERENCE), folder)
                else:
                    files[role] = entry.on_disk(folder)
            except InputError as error:
                raise InputError(f"{self.name}: {error}") from error
        return files

    def cautions(self) -> tuple[Caution, ...]:
        """Which entry was preferred where several could fill a role, and what is left out and why."""
        texts = {Concern.SEQUENCE_CHOSEN: self._preferences(), Concern.FILE_LEFT_OUT: self._left_out()}
        return tuple(Caution(concern, text) for concern, text in texts.items() if text)

    def _preferences(self) -> str | None:
        sentences = {}
        for role, title in ROLE_TITLES.items():
            used = self.with_role(role)
            spares = [entry for entry in self.entries if entry.role is None and entry.spare_for == role]
            if used and spares and used[0].basis is not Basis.CHOICE:
                others = listed([f"{entry.name} ({entry.reason})" for entry in spares])
                sentences[role] = (
                    f"{title} is {' + '.join(entry.name for entry in used)}, rather than {others}."
                )
        if not sentences:
            return None
        return f"{' '.join(sentences.values())} Another can be chosen (--use {next(iter(sentences))}=NAME)."

    def _left_out(self) -> str | None:
        names_by_reason = defaultdict(list)
        for entry in self.entries:
            is_spare = entry.spare_for and self.with_role(entry.spare_for)
            if entry.role is None and entry.basis is not Basis.CHOICE and not is_spare:
                names_by_reason[entry.reason or "its name does not say what it is"].append(entry.name)
            elif entry.role and entry.series and entry.series.planning_pictures:
                pictures = counted(entry.series.planning_pictures, "planning picture")
                names_by_reason["it is not one of the slices"].append(f"{pictures} in {entry.name}")
        groups = [f"{listed(names)} ({reason})" for reason, names in names_by_reason.items()]
        return f"Left out: {'; '.join(groups)}." if groups else None

    def scheme_or(self, given: Scheme | None) -> Scheme | None:
        """The user's word goes before the layout's."""
        if given:
            return given
        if isinstance(self.scheme, str):
            raise InputError(f"{self.name}: {self.scheme}")
        return self.scheme

    def corrected(self, uses: Mapping[str, str]) -> "FoundCase":
        """By what `parse_uses` gives. A role goes to the series of that number, or by a part of a name."""
        case = self
        for role, text in uses.items():
            if role in ROLE_TITLES and not case.problem:
                case = case._with_choice(role, text)
        choices = Choices(
            grid=uses.get("grid", self.choices.grid),
            drawn_on=uses.get("drawn-on", self.choices.drawn_on),
            extractor=uses.get("extractor", self.choices.extractor),
            trust=self.choices.trust.union(uses.get("trust", "").replace(",", " ").split()),
            omitted=self.choices.omitted.union(
                role for role in ROLE_TITLES if uses.get(role, "").casefold() == _UNUSED
            ),
        )
        return replace(case, choices=choices)

    def _with_choice(self, role: str, text: str) -> "FoundCase":
        named = []
        if text.casefold() != _UNUSED:
            named = self._entries_named(text.casefold())
            is_one_mask = role == REFERENCE and bool(named) and are_labels_of_one_mask(named)
            if len(named) != 1 and not is_one_mask:
                names = ", ".join(entry.name for entry in named or self.entries)
                problem = (
                    f"{self.name} has {len(named)} files or series for --use {role}={text}. "
                    f"Name one of: {names}."
                )
                return replace(self, problem=problem)
        entries = []
        for entry in self.entries:
            if any(entry is chosen for chosen in named):
                entries.append(entry.chosen_as(role))
            elif entry.role == role and named:
                # It may be another sequence under a wrong name, so it is not dropped in silence.
                reason = f"another was chosen as {ROLE_TITLES[role]}"
                entries.append(replace(entry, role=None, reason=reason))
            elif entry.role == role:
                entries.append(entry.chosen_as(None))
            else:
                entries.append(entry)
        return replace(self, entries=tuple(entries))

    def _entries_named(self, text: str) -> list[Entry]:
        exactly = [
            entry
            for entry in self.entries
            if text == entry.name.casefold() or (entry.series and text == entry.series.number)
        ]
        partly = [entry for entry in self.entries if text in entry.name.casefold()]
        with_the_scans = [entry for entry in partly if entry.role or entry.basis is not Basis.LAYOUT]
        return exactly or with_the_scans or partly


def left_over_notes(cases: Sequence[FoundCase]) -> list[str]:
    """What to say, once, of the files that were found with these cases and belong to none."""
    return list(dict.fromkeys(note for case in cases for note in case.left_over))


def hd_bet_path() -> str | None:
    return shutil.which("hd-bet") or shutil.which("hd-bet", path=Path(sys.executable).parent)


def parse_uses(texts: list[str] | None) -> dict[str, str]:
    """From texts such as 't1=401' and 'grid=flair'."""
    options = {"grid": SEQUENCES, "drawn-on": SEQUENCES, "extractor": EXTRACTORS}
    uses: dict[str, str] = {}
    for text in texts or ():
        pair = re.fullmatch(r"([\w-]+)=(.+)", text)
        if not pair:
            raise InputError(f"--use takes a pair such as t1=401 or grid=flair, not '{text}'.")
        key = pair[1].lower()
        value = pair[2]
        if key == "trust":
            trusted = value.lower().replace(",", " ").split()
            for word in trusted:
                if word not in TRUSTED:
                    raise unknown_name("thing to trust", word, TRUSTED)
            value = " ".join([*uses.get(key, "").split(), *trusted])
        elif key in options:
            value = value.lower()
            if value not in options[key]:
                raise unknown_name(key, value, options[key])
        elif key not in ROLE_TITLES:
            raise unknown_name("choice", key, [*ROLE_TITLES, *options, "trust"])
        uses[key] = value
    return uses
