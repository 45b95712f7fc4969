"""Cohorts whose layout says what their files are: the Decathlon's, nnU-Net's and BIDS."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

from engine.errors import InputError
from engine.imaging.discovery.found import Entry, FoundCase
from engine.imaging.formats.archives import Member, content_of
from engine.imaging.formats.labels import HOW_TO_NAME, Scheme, scheme_of_names
from engine.imaging.naming import REFERENCE, SEQUENCES, role_of, stem

_MOST_JSON_BYTES = 50 * 1024**2
_BIDS_NAME = re.compile(
    r"(sub-[a-zA-Z0-9]+)(_ses-[a-zA-Z0-9]+)?((?:_[a-zA-Z]+-[a-zA-Z0-9+]+)*)_([a-zA-Z0-9]+)"
)
_BIDS_ROLES = {"T1w": "t1", "T2w": "t2", "FLAIR": "flair"}
# Other tools leave tissue labels and brain masks among the derivatives, under the same suffixes.
_OF_A_TUMOUR = re.compile(r"tumou?r|lesion|glioma|metasta", re.IGNORECASE)


def is_in_dataset(path: PurePosixPath, root: PurePosixPath) -> bool:
    return path.parent.parent == root and path.parent.name.startswith(("imagesT", "labelsT"))


def dataset_cases(description: Member, entries: Sequence[Entry]) -> Iterator[FoundCase]:
    """The Decathlon has one 4-D file a case; nnU-Net numbers a file for each channel."""
    try:
        listed = _json(description)
        channels = {
            int(at): str(name) for at, name in (listed.get("channel_names") or listed["modality"]).items()
        }
        scheme = _scheme(listed.get("labels", {}))
    except (ValueError, KeyError, AttributeError, TypeError):
        problem = f"{description.path} does not list its 'channel_names' or 'modality' by number. Mend it."
        yield FoundCase(description.path.parent.name, (), problem)
        return
    roles = {at: role if (role := role_of(name)) in SEQUENCES else None for at, name in channels.items()}
    reasons = {at: f"dataset.json calls it {name}" for at, name in channels.items()}
    cases: dict[str, list[Entry]] = defaultdict(list)
    for entry in entries:
        name = stem(entry.name)
        numbered = re.fullmatch(r"(.+)_(\d{4})", name)
        if _path(entry).parent.name.startswith("labels"):
            cases[name].append(replace(entry, name=f"labels/{entry.name}", role=REFERENCE))
        elif numbered and int(numbered[2]) in channels:
            at = int(numbered[2])
            cases[numbered[1]].append(replace(entry, role=roles[at], reason=reasons[at]))
        else:
            cases[name] += [
                replace(entry, name=f"{entry.name} [{at}]", role=roles[at], channel=at, reason=reasons[at])
                for at in channels
            ]
    for name, held in cases.items():
        yield FoundCase(name, tuple(held), scheme=scheme)


def is_bids(entry: Entry) -> bool:
    parts = _path(entry).parts
    return bool(_BIDS_NAME.fullmatch(stem(entry.name))) and any(
        part.startswith("sub-") for part in parts[:-1]
    )


def bids_cases(entries: Sequence[Entry]) -> Iterator[FoundCase]:
    """A case for each subject and session. Derived scans are used only where there are no others."""
    sessions: dict[tuple[str, str], list[Entry]] = defaultdict(list)
    for entry in entries:
        if named := _BIDS_NAME.fullmatch(stem(entry.name)):
            role = _BIDS_ROLES.get(named[4])
            if role == "t1" and _has_contrast(entry, named[3]):
                role = "t1ce"
            derived = str(_path(entry)).rpartition("derivatives")[2] if _is_derived(entry) else entry.name
            if named[4] in ("dseg", "mask", "seg", "roi") and _OF_A_TUMOUR.search(derived):
                role = REFERENCE
            role = None if "_part-phase" in named[3] else role
            sessions[named[1], named[2] or ""].append(replace(entry, role=role))
    for (subject, session), held in sessions.items():
        if any(entry.role in SEQUENCES and not _is_derived(entry) for entry in held):
            held = [entry for entry in held if entry.role not in SEQUENCES or not _is_derived(entry)]
        yield FoundCase(subject + session, tuple(held), details={"patient": subject})


def _has_contrast(entry: Entry, entities: str) -> bool:
    if agent := re.search(r"_ce-([a-zA-Z0-9]+)", entities):
        return not re.fullmatch(r"(?i)no\w*|pre\w*|false", agent[1])
    if role_of(f"t1{entities}") == "t1ce":
        return True
    sidecar = entry.beside.get(f"{stem(entry.name)}.json")
    try:
        return bool(sidecar and str(_json(sidecar).get("ContrastBolusIngredient", "NONE")).upper() != "NONE")
    except (ValueError, AttributeError):
        return False


def _is_derived(entry: Entry) -> bool:
    return "derivatives" in _path(entry).parts


def _path(entry: Entry) -> PurePosixPath:
    assert entry.member is not None
    return entry.member.path


def _json(member: Member) -> Any:
    return json.loads(content_of(member, _MOST_JSON_BYTES))


def _scheme(labels: dict[str, Any]) -> Scheme | str | None:
    if all(value.isdecimal() for value in labels):
        labels = {name: int(value) for value, name in labels.items()}
    named = {
        name: [int(one) for one in (values if isinstance(values, list) else [values])]
        for name, values in labels.items()
    }
    try:
        return scheme_of_names(named) if named else None
    except InputError as error:
        return f"In dataset.json: {error} {HOW_TO_NAME}"
