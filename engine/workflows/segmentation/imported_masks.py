"""Masks from another tool or reader: which case each is of, and what is known of its model."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

from db import predictions
from engine.imaging.discovery.found import Entry
from engine.imaging.naming import SEQUENCES, stem
from engine.workflows.cases.store import StoredCase, cohort_cases

OVERLAP_ANSWERS = {"unknown": None, "no": False, "yes": True}
"""To the question whether a model saw these patients in training."""


@dataclass(frozen=True)
class Matching:
    pairs: list[tuple[StoredCase, Entry]]
    left_over: dict[str, str]
    """For each file that will not be imported, the reason."""
    cases_without_mask: list[str]


def match_masks(entries: Sequence[Entry], cohort: str) -> Matching:
    """A file belongs to the case whose name is in its own name or, failing that, in a folder's above it."""
    rows = cohort_cases(cohort)
    by_words = defaultdict(list)
    for row in rows:
        by_words[_words(row.name)].append(row)
    found, left_over = defaultdict(list), {}
    for entry in entries:
        parts = reversed(PurePosixPath(stem(entry.name)).parts)
        named = next(filter(None, (_cases_named_in(part, by_words) for part in parts)), [])
        if len(named) == 1:
            found[named[0]].append(entry)
        else:
            several = f"It names several cases: {', '.join(row.name for row in named)}."
            left_over[entry.name] = several if named else f"It names no case of '{cohort}'."

    pairs = []
    for row, files in found.items():
        # A mask is often named after the scan that it was made from, so this only settles a choice.
        masks = [entry for entry in files if entry.role not in SEQUENCES] or files
        left_over |= {entry.name: "It is named as a scan." for entry in files if entry not in masks}
        if len(masks) == 1:
            pairs.append((row, masks[0]))
        else:
            left_over |= {
                entry.name: f"It is one of {len(masks)} files for {row.name}. Keep one." for entry in masks
            }
    matched = {row.id for row, _ in pairs}
    return Matching(pairs, left_over, [row.name for row in rows if row.id not in matched])


def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W_]+", name.casefold()))


def _cases_named_in(text: str, by_words: dict[tuple[str, ...], list[StoredCase]]) -> list[StoredCase]:
    """Whole words only, so that 'case_1' is not in 'case_12'. A name inside a longer one does not count."""
    words = _words(text)
    spans = [
        (a, b) for a in range(len(words)) for b in range(a + 1, len(words) + 1) if words[a:b] in by_words
    ]
    longest = [(a, b) for a, b in spans if not any(c <= a and b <= d and (c, d) != (a, b) for c, d in spans)]
    rows = list({row.id: row for a, b in longest for row in by_words[words[a:b]]}.values())
    return [row for row in rows if row.name == text] or rows


def masks_by_cohort(model: str) -> dict[str, dict[bool | None, int]]:
    """How many of a model's masks each cohort has, by what was declared of training overlap."""
    counts: dict[str, dict[bool | None, int]] = defaultdict(dict)
    for cohort, saw_case, count in predictions.imported_counts(model):
        counts[cohort][saw_case] = count
    return counts


def declare_overlap(model: str, cohort: str, answer: str) -> None:
    predictions.declare_overlap(model, cohort, OVERLAP_ANSWERS[answer])
