"""Sorts image files into the groups that make one case each, by their folders and their names."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from engine.imaging import vocabulary as words
from engine.imaging.discovery.found import Basis, Entry
from engine.imaging.discovery.paths import (
    identifying_tokens,
    is_container,
    is_visit,
    shared_start,
    spans,
    tokens,
)
from engine.imaging.naming import (
    REFERENCE,
    SEQUENCES,
    case_of_file,
    has_words,
    identifying_words,
    read_file_name,
    role_of,
    spaced,
    stem,
)

Folders = dict[PurePosixPath, list[Entry]]
_MaskIds = Collection[tuple[str, ...]]


@dataclass(frozen=True)
class Group:
    folder: PurePosixPath
    entries: list[Entry]
    key: str = ""
    """The part of its files' names that tells it from the other groups of its folder."""


def groups_among(
    entries: Sequence[Entry], taken: Collection[PurePosixPath]
) -> tuple[list[Group], list[Entry]]:
    """The groups that hold scans, and the files that are left. `taken` are the folders of other cases."""
    folders: Folders = defaultdict(list)
    for entry in entries:
        folders[entry.path.parent].append(entry)
    folders = _with_sequence_folders_joined(folders)
    tops = _case_folders(folders, taken)
    loose = [
        _by_its_folders(entry, entry.path.parts[1:-1])
        for folder, held in folders.items()
        if _top_above(folder, tops) is None
        for entry in held
    ]
    mask_ids = {identifying_tokens(entry.path.name) for entry in loose if entry.role == REFERENCE}
    below: Folders = defaultdict(list)
    for folder, held in folders.items():
        top = _top_above(folder, tops)
        if top is not None and top != folder:
            below[top] += _by_products(held, top)
    tops_per_archive = Counter(_archive(folders[top]) for top in tops)

    groups = []
    for top in sorted(tops):
        parts, unplaced = _split(folders[top], mask_ids)
        archive = _archive(folders[top])
        if len(parts) > 1:
            groups += [Group(top, _reread(held), key) for key, held in parts.items()]
            loose += unplaced + below[top]
        else:
            folder = archive if archive and tops_per_archive[archive] == 1 else top
            groups.append(Group(folder, with_outsiders(_reread(folders[top]), below[top])))
    return groups, loose


def with_outsiders(own: Sequence[Entry], outsiders: Sequence[Entry]) -> list[Entry]:
    """A mask that lies with the scans goes before one from elsewhere."""
    has_mask = any(entry.role == REFERENCE for entry in own)
    joined = list(own)
    for entry in outsiders:
        if has_mask and entry.role == REFERENCE:
            entry = entry.left_out("it lies further from the scans")
        joined.append(entry)
    return joined


def _scans(entries: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in entries if entry.role in SEQUENCES]


def _archive(entries: Sequence[Entry]) -> PurePosixPath | None:
    return entries[0].member.archive if entries[0].member else None


def _top_above(folder: PurePosixPath, tops: Collection[PurePosixPath]) -> PurePosixPath | None:
    """What lies below a case's folder is that case's, but an upload's top is no folder of the user's."""
    candidates = (folder, *(above for above in folder.parents if above.name))
    return next((candidate for candidate in candidates if candidate in tops), None)


def _case_folders(folders: Folders, taken: Collection[PurePosixPath]) -> set[PurePosixPath]:
    named = {folder for folder, held in folders.items() if _scans(held)}
    # One scan above several cases is a template or a stray, and does not make them its by-products.
    lone = {folder for folder in named if sum(bool(entry.role) for entry in folders[folder]) == 1}
    cases_below = Counter(above for folder in named - lone for above in folder.parents)
    tops = _highest({folder for folder in named if folder not in lone or cases_below[folder] < 2})
    return tops | _nameless_case_folders(folders, tops, taken)


def _nameless_case_folders(
    folders: Folders, tops: Collection[PurePosixPath], taken: Collection[PurePosixPath]
) -> set[PurePosixPath]:
    """Folders of files whose names say nothing, unless they hold more of a case that is elsewhere."""
    above_cases = {above for folder in (*tops, *taken) for above in folder.parents}
    known_cases = {identifying_tokens(*top.parts) for top in (*tops, *taken)}
    nameless = set()
    for folder, held in folders.items():
        if folder in above_cases or _top_above(folder, tops) is not None:
            continue
        has_unknown = any(_by_its_folders(entry, folder.parts[1:]).is_unknown for entry in held)
        is_of_known_case = identifying_tokens(*folder.parts) in known_cases and not is_visit(folder.name)
        if has_unknown and not is_of_known_case:
            nameless.add(folder)
    above_nameless = {above for folder in nameless for above in folder.parents}
    return _highest(
        {folder for folder in nameless if len(folders[folder]) > 1 or folder not in above_nameless}
    )


def _highest(folders: set[PurePosixPath]) -> set[PurePosixPath]:
    return {
        folder for folder in folders if not any(above.name and above in folders for above in folder.parents)
    }


def _by_its_folders(entry: Entry, folder_names: Sequence[str]) -> Entry:
    """A file whose name says nothing is a mask in 'labels', and diffusion in 'DWI'."""
    text = spaced(" ".join([*folder_names, entry.name]))
    is_automatic = has_words(words.AUTOMATIC, text) and not has_words(words.BY_HAND, text)
    if is_automatic and (entry.role == REFERENCE or entry.is_unknown):
        return entry.ruled_out("it is a program's output")
    if not entry.is_unknown:
        return entry
    for name in reversed(folder_names):
        reading = read_file_name(name)
        if reading.other_kind:
            return entry.ruled_out(f"it is {reading.other_kind}")
        is_for_masks = has_words(words.MASK, spaced(name)) and not any(map(str.isdigit, name))
        if is_for_masks or re.fullmatch(r"labelsT[rs]", name):
            return replace(entry, role=REFERENCE, basis=Basis.LAYOUT, label=reading.label)
    return entry


def _by_products(entries: Sequence[Entry], top: PurePosixPath) -> list[Entry]:
    """The files of a folder inside a case's. With scans of its own, it holds other work on that case."""
    judged = [_by_its_folders(entry, entry.path.parts[len(top.parts) : -1]) for entry in entries]
    if not _scans(entries):
        return judged
    reason = "it lies in a subfolder with scans of its own"
    return [entry.ruled_out(reason) if entry.role or entry.is_unknown else entry for entry in judged]


def _with_sequence_folders_joined(folders: Folders) -> Folders:
    """Many archives give each sequence a folder: p1/T1/image.nii, p1/2_T1/NIFTI/T1.nii, T1/p1.nii."""
    beneath: Folders = defaultdict(list)
    for folder, held in folders.items():
        for above in (folder, *folder.parents):
            if role_of(above.name):
                beneath[above] += held
    siblings = defaultdict(list)
    for folder, held in beneath.items():
        if _is_sequence_folder(folder, held):
            siblings[folder.parent].append(folder)
    joining: set[PurePosixPath] = set()
    for parent, children in siblings.items():
        own_roles = {entry.role for entry in _scans(folders.get(parent, ()))}
        children = [child for child in children if role_of(child.name) not in own_roles]
        roles = {role_of(child.name) for child in children}
        # T1 and T2 are also what people call their first and second time points.
        are_visits = roles == {"t1", "t2"} and any(
            len(beneath[child]) > 1 and not _scans(beneath[child]) for child in children
        )
        if len(roles | own_roles) > 1 and not are_visits:
            joining.update(child for child in children if not own_roles or role_of(child.name) != REFERENCE)

    joined: Folders = defaultdict(list)
    for folder, held in folders.items():
        child = next((above for above in (folder, *folder.parents) if above in joining), None)
        if child is None:
            joined[folder] += held
        else:
            rest = [part for part in folder.relative_to(child).parts if not is_container(part)]
            joined[child.parent.joinpath(*rest)] += [_in_sequence_folder(entry, child.name) for entry in held]
    return joined


def _is_sequence_folder(folder: PurePosixPath, entries: Sequence[Entry]) -> bool:
    role = role_of(folder.name)
    roles = {entry.role for entry in entries} - {None}
    if role != REFERENCE and REFERENCE in roles and any(map(str.isalpha, identifying_tokens(folder.name))):
        return False  # a case's folder, named after its only sequence
    return roles <= {role, REFERENCE, "t1" if role == "t1ce" else role}


def _in_sequence_folder(entry: Entry, folder_name: str) -> Entry:
    reading = read_file_name(folder_name)
    is_unstated_t1 = entry.role == "t1" and read_file_name(entry.name).has_contrast is None
    if entry.is_unknown or (is_unstated_t1 and reading.role == "t1ce"):
        name = f"{folder_name}/{entry.name}"
        return replace(entry, name=name, role=reading.role, basis=Basis.LAYOUT, label=reading.label)
    return entry


def _split(entries: Sequence[Entry], mask_ids: _MaskIds) -> tuple[dict[str, list[Entry]], list[Entry]]:
    """The patients or visits of one folder by their keys, and the files that fit none of them."""
    scans = _scans(entries)
    if not scans:
        return _split_nameless(entries, mask_ids)
    if len({entry.role for entry in scans}) < len(scans):
        for key_of in (_prefix, _identifying_part, _prefix_of_folder):
            groups, unplaced = _grouped(entries, scans, key_of)
            if _are_cases(groups, mask_ids):
                return _split_further(groups, unplaced, mask_ids)
    return {"": list(entries)}, []


def _split_further(
    groups: dict[str, list[Entry]], unplaced: list[Entry], mask_ids: _MaskIds
) -> tuple[dict[str, list[Entry]], list[Entry]]:
    parts: dict[str, list[Entry]] = {}
    for key, held in groups.items():
        inner, left = _split(held, mask_ids)
        parts |= inner if len(inner) > 1 else {key: held}
        unplaced = unplaced + left
    return parts, unplaced


def _split_nameless(
    entries: Sequence[Entry], mask_ids: _MaskIds
) -> tuple[dict[str, list[Entry]], list[Entry]]:
    """Files are several cases if each has a mask, or if the same endings follow each of several prefixes."""
    unknown = [entry for entry in entries if entry.is_unknown]
    own_masks = {identifying_tokens(entry.path.name) for entry in entries if entry.role == REFERENCE}
    all_masks = {*mask_ids, *own_masks}
    for key_of in (_prefix, _before_last_word):
        groups, unplaced = _grouped(entries, unknown, key_of)
        with_masks = [key for key in groups if identifying_tokens(key) in all_masks]
        endings = {
            frozenset(stem(entry.path.name).removeprefix(key) for entry in held if entry.is_unknown)
            for key, held in groups.items()
        }
        have_same_endings = len(endings) == 1 and len(unknown) >= 2 * len(groups)
        if len(groups) > 1 and "" not in groups and (len(with_masks) > 1 or have_same_endings):
            return groups, unplaced
    return {"": list(entries)}, []


def _grouped(
    entries: Sequence[Entry], scans: Sequence[Entry], key_of: Callable[[Entry], str]
) -> tuple[dict[str, list[Entry]], list[Entry]]:
    """The scans make the groups. Another file goes to the longest key that is in its name."""
    groups: dict[str, list[Entry]] = {key_of(entry): [] for entry in scans}
    keys = {tokens(key): key for key in groups}
    unplaced = []
    for entry in entries:
        in_name = (keys[span] for span in spans(tokens(entry.name)) if span in keys)
        key = key_of(entry) if key_of(entry) in groups else next(in_name, None)
        numbers = set(filter(str.isdecimal, identifying_tokens(key_of(entry))))
        # The mask p1_2_seg is not p1's.
        if key is None or (entry.role == REFERENCE and not numbers <= set(tokens(key))):
            unplaced.append(entry)
        else:
            groups[key].append(entry)
    return groups, unplaced


def _are_cases(groups: dict[str, list[Entry]], mask_ids: _MaskIds) -> bool:
    """A converter's series numbers also make keys, but each of those has one file."""
    if len(groups) < 2 or "" in groups:
        return False
    kinds = [{entry.role for entry in held if entry.role or entry.is_unknown} for held in groups.values()]
    for key, roles in zip(groups, kinds, strict=True):
        if identifying_tokens(key) in mask_ids:
            roles.add(REFERENCE)
    if sum(len(roles) > 1 for roles in kinds) > 1:
        return True
    are_numbered = all(re.search(r"\d", key) and re.search(r"[^\W\d_]", key) for key in groups)
    endings = [{entry.path.name.replace(key, "") for entry in _scans(held)} for key, held in groups.items()]
    return are_numbered and bool(set.intersection(*endings))


def _prefix(entry: Entry) -> str:
    """The whole stem, if it names no sequence or mask."""
    return case_of_file(entry.path.name)


def _before_last_word(entry: Entry) -> str:
    return re.sub(r"[\W_]*[^\W_]*$", "", stem(entry.path.name), count=1)


def _identifying_part(entry: Entry) -> str:
    """'T1_P07_bet' gives 'P07'."""
    kept = set(identifying_words(entry.path.name))
    return "_".join(word for word in re.findall(r"[^\W_]+", stem(entry.path.name)) if spaced(word) in kept)


def _prefix_of_folder(entry: Entry) -> str:
    return case_of_file(entry.path.parent.name)


def _reread(entries: Sequence[Entry]) -> list[Entry]:
    """In p1_post_t1 and p1_post_t1ce, 'post' names the visit: what all names start with describes none."""
    scans = _scans(entries)
    if len({entry.role for entry in scans}) == len(scans):
        return list(entries)
    start = shared_start([entry.name for entry in scans])
    roles = {id(entry): role_of(entry.name.removeprefix(start)) for entry in scans}
    if len(set(roles.values()).intersection(SEQUENCES)) < len(scans):
        return list(entries)
    return [replace(entry, role=roles.get(id(entry), entry.role)) for entry in entries]
