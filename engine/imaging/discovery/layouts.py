"""Cohorts whose layout says what their files are: the Decathlon's, nnU-Net's and BIDS."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from engine.errors import InputError
from engine.imaging.discovery.found import Basis, Entry, FoundCase
from engine.imaging.discovery.preferring import with_best_files
from engine.imaging.formats.archives import Member, content_of
from engine.imaging.formats.labels import HOW_TO_NAME, Scheme, scheme_of_names
from engine.imaging.naming import REFERENCE, SEQUENCES, read_description, role_of, stem

_MOST_JSON_BYTES = 50 * 1024**2
_BIDS_NAME = re.compile(
    r"(?P<subject>sub-[a-zA-Z0-9]+)(?P<session>_ses-[a-zA-Z0-9]+)?"
    r"(?P<entities>(?:_[a-zA-Z]+-[a-zA-Z0-9+]+)*)_(?P<suffix>[a-zA-Z0-9]+)"
)
_BIDS_ROLES = {"T1w": "t1", "T2w": "t2", "FLAIR": "flair"}
_BIDS_MASKS = ("dseg", "mask", "seg", "roi")
# Other tools leave tissue labels and brain masks among the derivatives, under the same suffixes.
_OF_A_TUMOUR = re.compile(r"tumou?r|lesion|glioma|metasta", re.IGNORECASE)


def is_in_dataset(path: PurePosixPath, root: PurePosixPath) -> bool:
    return path.parent.parent == root and path.parent.name.startswith(("imagesT", "labelsT"))


def dataset_cases(description: Member, entries: Sequence[Entry]) -> Iterator[FoundCase]:
    """The Decathlon has one 4-D file a case; nnU-Net numbers a file for each channel."""
    try:
        described = _json(description)
        listed = described.get("channel_names") or described["modality"]
        channels = {int(number): str(name) for number, name in listed.items()}
        scheme = _scheme(described.get("labels", {}))
    except (ValueError, KeyError, AttributeError, TypeError):
        problem = f"{description.path} does not list its 'channel_names' or 'modality' by number. Mend it."
        yield FoundCase(description.path.parent.name, (), problem)
        return
    cases: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        name = stem(entry.name)
        numbered = re.fullmatch(r"(.+)_(\d{4})", name)
        if entry.path.parent.name.startswith("labels"):
            mask = replace(entry, name=f"labels/{entry.name}", role=REFERENCE, reason="", label=None)
            cases[name].append(replace(mask, basis=Basis.LAYOUT))
        elif numbered and int(numbered[2]) in channels:
            cases[numbered[1]].append(_as_channel(entry, channels[int(numbered[2])]))
        else:
            for number, channel in channels.items():
                volume = replace(entry, name=f"{entry.name} [{number}]", channel=number)
                cases[name].append(_as_channel(volume, channel))
    for name, held in cases.items():
        yield FoundCase(name, tuple(held), scheme=scheme)


def is_bids(entry: Entry) -> bool:
    in_subject_folder = any(part.startswith("sub-") for part in entry.path.parts[:-1])
    return in_subject_folder and bool(_BIDS_NAME.fullmatch(stem(entry.name)))


def bids_cases(entries: Sequence[Entry]) -> Iterator[FoundCase]:
    """A case for each subject and session. Derived scans are used only where there are no others."""
    sessions: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        named = _BIDS_NAME.fullmatch(stem(entry.name))
        assert named is not None
        sessions[named["subject"], named["session"] or ""].append(_bids_entry(entry, named))
    for (subject, session), held in sessions.items():
        has_raw_scans = any(entry.role in SEQUENCES and not _is_derived(entry) for entry in held)
        kept = []
        for entry in held:
            if has_raw_scans and entry.role in SEQUENCES and _is_derived(entry):
                entry = replace(entry.left_out("it is a derivative"), name=f"derivatives/{entry.name}")
            kept.append(entry)
        best = with_best_files(kept, of_one_patient=True)
        yield FoundCase(subject + session, tuple(best), details={"patient": subject})


def _as_channel(entry: Entry, channel: str) -> Entry:
    """A channel called 'MRI' or 'zscore' is left to its voxels."""
    reading = read_description(channel)
    basis = Basis.LAYOUT if reading.role or reading.other_kind else Basis.NOTHING
    return replace(
        entry, role=reading.role, basis=basis, reason=f"dataset.json calls it {channel}", label=None
    )


def _bids_entry(entry: Entry, named: re.Match[str]) -> Entry:
    suffix = named["suffix"]
    if "_part-phase" in named["entities"]:
        return entry.ruled_out("it is a phase image")
    if suffix in _BIDS_MASKS:
        described_by = str(entry.path).rpartition("derivatives")[2] if _is_derived(entry) else entry.name
        if not _OF_A_TUMOUR.search(described_by):
            return entry.ruled_out("its path does not say that it marks a tumour or lesion")
        return replace(entry, role=REFERENCE, basis=Basis.LAYOUT, reason="")
    role = _BIDS_ROLES.get(suffix) or read_description(suffix).role  # such as T1c, which BIDS lacks
    if role is None:
        return entry.ruled_out(f"it is named as {suffix}")
    if role == "t1" and _has_contrast(entry, named["entities"]):
        role = "t1ce"
    return replace(entry, role=role, basis=Basis.LAYOUT, reason="")


def _has_contrast(entry: Entry, entities: str) -> bool:
    agent = re.search(r"_ce-([a-zA-Z0-9]+)", entities)
    if agent:
        return not re.fullmatch(r"(?i)no\w*|pre\w*|false", agent[1])
    if role_of(f"t1{entities}") == "t1ce":
        return True
    sidecar = entry.beside.get(f"{stem(entry.name)}.json")
    try:
        return bool(sidecar and str(_json(sidecar).get("ContrastBolusIngredient", "NONE")).upper() != "NONE")
    except (ValueError, AttributeError):
        return False


def _is_derived(entry: Entry) -> bool:
    return "derivatives" in entry.path.parts


def _json(member: Member) -> Any:
    return json.loads(content_of(member, _MOST_JSON_BYTES))


def _scheme(labels: dict[str, Any]) -> Scheme | str | None:
    if all(value.isdecimal() for value in labels):
        labels = {name: int(value) for value, name in labels.items()}
    named = {}
    for name, values in labels.items():
        named[name] = [int(value) for value in values] if isinstance(values, list) else [int(values)]
    try:
        return scheme_of_names(named) if named else None
    except InputError as error:
        return f"In dataset.json: {error} {HOW_TO_NAME}"
