"""Names cases by the parts of their paths that tell them apart, and finds whose visits they are.

A case is named after its folder, or its files' prefix, for as long as that is enough.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from engine.imaging import vocabulary as words
from engine.imaging.discovery.folders import Group
from engine.imaging.discovery.found import FoundCase
from engine.imaging.discovery.loose_files import PlacedCase
from engine.imaging.discovery.paths import VISIT, holds, is_container, is_visit, shared_start
from engine.imaging.naming import SEQUENCES, after_treatment, has_words, spaced, without_words

_Parts = tuple[str, ...]

_MOST_VISITS = 40
_DATE = r"(?:19|20)\d\d ?[01]\d ?[0-3]\d|[0-3]\d [0-3]\d (?:19|20)\d\d"
# These name a visit in a patient's folder, but a patient in a cohort's.
_VISIT_OR_PATIENT = re.compile(
    rf"(?:scan|exam|study|mri?|t|v)? ?\d\d?|(?:.* )?(?:{_DATE})(?: .*)?|raw|processed"
)
_NOT_A_PATIENT = (
    r"(?:site|cent(?:er|re)|hospital|institution|scanner|fold|batch|part|set|split|group|grade|class|cohort|"
    r"dataset|task|train|training|test|testing|val|validation|export|upload|downloads?|patients|subjects|"
    r"cases|version|release|brats)\d*|^(?:patient|subject|case|study)$|^\D*(?:19|20)\d\d$"
)
_NUMBERED_VISITS = re.compile(r"(BraTS-[A-Z]+-\d{5})-\d{3}|(UPENN-GBM-\d{5})_\d\d")


def named_cases(groups: Sequence[Group]) -> list[PlacedCase]:
    groups = _with_copies_merged(groups)
    paths = _without_containers(groups)
    patients = _patient_folders(groups, paths)
    names = _names(groups, paths, patients)
    patients_by_name = _patients_by_name(names)
    visits_above = _patients_below_visits(paths)
    cases = []
    for group, path, name, patient in zip(groups, paths, names, patients, strict=True):
        details: dict[str, Any] = {}
        patient = patient or visits_above.get(path) or patients_by_name.get(name)
        if patient:
            details["patient"] = patient
        if after_treatment(name):
            details["treatment_status"] = "post-operative"
        case = FoundCase(name, tuple(group.entries), details=details)
        aliases = (name, f"{patient} {path[-1]}") if patient else (name,)
        cases.append(PlacedCase(case, group.folder, aliases))
    return cases


def _path(group: Group) -> _Parts:
    if group.key:
        return (*group.folder.parts, group.key)
    scans = [entry for entry in group.entries if entry.role in SEQUENCES] or group.entries
    return group.folder.parts or (shared_start([entry.name for entry in scans]).strip("_-. "),)


def _with_copies_merged(groups: Sequence[Group]) -> list[Group]:
    """images/p1 and images_unstripped/p1 are one case."""
    merged: dict[tuple[str, str], Group] = {}
    for group in groups:
        *above, name = _path(group)
        place = without_words(rf"{words.PROCESSED}|raw|original", spaced(" ".join(above)))
        first = merged.setdefault((place, name), group)
        if first is not group:
            merged[place, name] = replace(first, entries=first.entries + group.entries)
    return list(merged.values())


def _without_containers(groups: Sequence[Group]) -> list[_Parts]:
    """A folder such as 'nifti' names no case if others have it too, or if it is above sequences' folders."""
    paths = [_path(group) for group in groups]
    names = Counter(path[-1].casefold() for path in paths)
    shortened = []
    for group, path in zip(groups, paths, strict=True):
        if names[path[-1].casefold()] > 1 or _lies_deep(group):
            while len(path) > 1 and is_container(path[-1]):
                path = path[:-1]
        shortened.append(path)
    counts = Counter(shortened)
    return [short if counts[short] == 1 else path for short, path in zip(shortened, paths, strict=True)]


def _lies_deep(group: Group) -> bool:
    """Whether each scan is in a container in its sequence's folder, as XNAT exports them."""
    folders = [entry.path.parent for entry in group.entries if entry.role in SEQUENCES]
    return len(set(folders)) > 1 and all(is_container(folder.name) for folder in folders)


def _patient_folders(groups: Sequence[Group], paths: Sequence[_Parts]) -> list[str | None]:
    """For each case, the folder above it if that is clearly a patient's. A cohort's must never pass."""
    visits = Counter(path[:-1] for path in paths)
    shapes = Counter(_shape(above) for above in visits)
    patients: list[str | None] = []
    for group, path in zip(groups, paths, strict=True):
        above = path[:-1]
        folder = above[-1] if above else ""
        if not folder or is_container(folder) or has_words(_NOT_A_PATIENT, spaced(folder)):
            patients.append(None)
            continue
        is_numbered = any(map(str.isdigit, folder))
        has_peers = shapes[_shape(above)] > 1
        is_in_file_names = all(holds(entry.path.name, folder) for entry in group.entries if entry.role)
        # MR_EGD-0001 in EGD-0001
        is_session = holds(path[-1], folder) and has_words(r"mri?\d*", spaced(path[-1]))
        may_be_visit = bool(_VISIT_OR_PATIENT.fullmatch(spaced(path[-1])))
        if is_visit(path[-1]):
            is_patient = len(paths) > 1 or is_numbered
        else:
            is_patient = is_numbered and (is_session or (may_be_visit and (has_peers or is_in_file_names)))
        patients.append(folder if is_patient and visits[above] <= _MOST_VISITS else None)
    return patients


def _shape(parts: _Parts) -> _Parts:
    return (*parts[:-1], *(re.sub(r"[^\W_]*\d[^\W_]*", "#", part) for part in parts[-1:]))


def _names(groups: Sequence[Group], paths: Sequence[_Parts], patients: Sequence[str | None]) -> list[str]:
    counts = Counter(path[-1].casefold() for path in paths)
    visits = Counter(patients)
    # Where two patients have a week-000, every visit takes its patient's name, so that they look alike.
    visits_clash = any(
        patient and counts[path[-1].casefold()] > 1 for path, patient in zip(paths, patients, strict=True)
    )
    names = []
    for group, path, patient in zip(groups, paths, patients, strict=True):
        if patient and visits[patient] == 1 and _lies_deep(group) and holds(path[-1], patient):
            names.append(patient)
        elif patient and visits_clash:
            names.append(_joined([patient, path[-1]]))
        else:
            names.append(path[-1])
    namesakes = defaultdict(list)
    for index, name in enumerate(names):
        namesakes[name.casefold()].append(index)
    for indices in namesakes.values():
        telling = _telling_parts([paths[index][:-1] for index in indices])
        for index, parts in zip(indices, telling, strict=True):
            names[index] = _joined([*parts, names[index]])
    return names


def _telling_parts(paths: Sequence[_Parts]) -> list[_Parts]:
    """Of each path, the last parts that differ between them, and no more than tell all apart."""
    telling: list[_Parts] = [() for _ in paths]
    for level in range(1, max(map(len, paths)) + 1):
        parts = [path[-level] if level <= len(path) else "" for path in paths]
        longer = [(part, *known) for part, known in zip(parts, telling, strict=True)]
        if len(set(longer)) > len(set(telling)):
            telling = longer
    return telling


def _joined(parts: Sequence[str]) -> str:
    """Leaves out a part that the last one repeats."""
    *above, last = parts
    kept = [part for part in above if part and not (len(part) > 2 and holds(last, part))]
    return "_".join([*kept, last])


def _patients_below_visits(paths: Sequence[_Parts]) -> dict[_Parts, str]:
    """preop/p1 and postop/p1 are one patient's."""
    in_visits = [path for path in paths if len(path) > 1 and is_visit(path[-2])]
    counts = Counter((path[:-2], path[-1]) for path in in_visits)
    return {path: path[-1] for path in in_visits if counts[path[:-2], path[-1]] > 1}


def _patients_by_name(names: Sequence[str]) -> dict[str, str]:
    """p1_baseline and p1_week12 are one patient's."""
    patients = {name: _before_visit(name) for name in names}
    counts = Counter(patients.values())
    return {name: patient for name, patient in patients.items() if counts[patient] > 1}


def _before_visit(name: str) -> str:
    numbered = _NUMBERED_VISITS.fullmatch(name)
    if numbered:
        return numbered[1] or numbered[2]
    name = name.removesuffix("_nifti")
    for separator in re.finditer(r"[\W_]+", name):
        patient = name[: separator.start()]
        is_patient = any(map(str.isdigit, patient)) and not has_words(_NOT_A_PATIENT, spaced(patient))
        if is_patient and re.fullmatch(f"{VISIT}|{_DATE}", spaced(name[separator.end() :])):
            return patient
    return name
