"""Masks from another tool or reader: which case each is of, and what is known of its model."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import PurePosixPath

from db import benchmarks, predictions
from engine.imaging.discovery.found import Entry, are_labels_of_one_mask
from engine.imaging.naming import SEQUENCES, stem
from engine.workflows.cases.store import StoredCase, cohort_cases

OVERLAP_ANSWERS = {"unknown": None, "no": False, "yes": True}
"""To the question whether a model saw these patients in training."""


@dataclass(frozen=True)
class Matching:
    pairs: list[tuple[StoredCase, list[Entry]]]
    """A case's mask is one file, or a file for each label."""
    left_over: dict[str, str]
    """For each file that will not be imported, the reason."""
    cases_without_mask: list[str]


def match_masks(entries: Sequence[Entry], cohort: str) -> Matching:
    """A file belongs to the case whose name is in its own name or, failing that, in a folder's above it."""
    rows = cohort_cases(cohort)
    by_words = defaultdict(list)
    for row in rows:
        by_words[_words(row.name)].append(row)
    files_of = defaultdict(list)
    left_over = {}
    for entry in entries:
        named = _cases_in_path(entry.name, by_words)
        if len(named) == 1:
            files_of[named[0]].append(entry)
        elif named:
            left_over[entry.name] = f"It names several cases: {', '.join(row.name for row in named)}."
        else:
            left_over[entry.name] = f"It names no case of '{cohort}'."

    pairs = []
    for row, files in files_of.items():
        # A mask is often named after the scan that it was made from, so this only settles a choice.
        masks = [entry for entry in files if entry.role not in SEQUENCES] or files
        left_over |= {entry.name: "It is named as a scan." for entry in files if entry not in masks}
        copies = _dicom_copies(masks)
        left_over |= {entry.name: "An image file of the same name is used." for entry in copies}
        masks = [entry for entry in masks if entry not in copies]
        if len(masks) == 1 or are_labels_of_one_mask(masks):
            pairs.append((row, masks))
        else:
            reason = f"It is one of {len(masks)} files for {row.name}. Keep one."
            left_over |= {entry.name: reason for entry in masks}
    matched = {row.id for row, _ in pairs}
    return Matching(pairs, left_over, [row.name for row in rows if row.id not in matched])


def _dicom_copies(entries: Sequence[Entry]) -> list[Entry]:
    """`segment` can write a SEG beside each NIfTI file."""
    stems = {stem(entry.name) for entry in entries if not entry.is_dicom_mask}
    return [entry for entry in entries if entry.is_dicom_mask and entry.name.removesuffix(".dcm") in stems]


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.casefold()))


def _cases_in_path(path: str, by_words: dict[tuple[str, ...], list[StoredCase]]) -> list[StoredCase]:
    for part in reversed(PurePosixPath(stem(path)).parts):
        named = _cases_named_in(part, by_words)
        if named:
            return named
    return []


def _cases_named_in(text: str, by_words: dict[tuple[str, ...], list[StoredCase]]) -> list[StoredCase]:
    """Whole words only, so that 'case_1' is not in 'case_12'. A name inside a longer one does not count."""
    words = _words(text)
    found = {
        frozenset(range(start, stop)): by_words[words[start:stop]]
        for start, stop in combinations(range(len(words) + 1), 2)
        if words[start:stop] in by_words
    }
    longest = [span for span in found if not any(span < other for other in found)]
    rows = list({row.id: row for span in longest for row in found[span]}.values())
    return [row for row in rows if row.name == text] or rows


def declarations_of(model: str, cohorts: Iterable[str]) -> dict[int, bool | None]:
    """By the id of each case that has a mask of this model, whether the model saw the patient."""
    return {
        row.case_id: row.saw_case for cohort in cohorts for row in benchmarks.imported_masks(model, cohort)
    }


def masks_by_cohort(model: str) -> dict[str, dict[bool | None, int]]:
    """How many of a model's masks each cohort has, by what was declared of training overlap."""
    counts: dict[str, dict[bool | None, int]] = defaultdict(dict)
    for cohort, saw_case, count in predictions.imported_counts(model):
        counts[cohort][saw_case] = count
    return counts


def declare_overlap(model: str, cohort: str, answer: str) -> None:
    predictions.declare_overlap(model, cohort, OVERLAP_ANSWERS[answer])
