"""Stores another tool's or a reader's masks of stored cases, as a model."""

import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from engine.errors import InputError
from engine.imaging.cautions import Caution
from engine.imaging.formats.image_file import NamedFile
from engine.imaging.formats.labels import Scheme, SchemeError, UnknownLabelsError
from engine.imaging.formats.masks import GivenMask, encode_mask, read_mask
from engine.imaging.loading.placing import place_mask
from engine.imaging.masks.settling import Verdict, cohort_finding, judge
from engine.imaging.naming import sequence_in
from engine.wording import counted, listed
from engine.workflows.cases.store import StoredCase, load_case
from engine.workflows.progress import Progress, silent
from engine.workflows.segmentation.imported_masks import declarations_of
from engine.workflows.segmentation.run import keep_mask


@dataclass(frozen=True)
class CaseMask:
    row: StoredCase
    on_disk: Callable[[Path], NamedFile]
    """Gives the file, or a copy of it in this folder."""


@dataclass
class MaskImport:
    imported: list[str] = field(default_factory=list)
    """The names of the cases."""
    replaced: list[str] = field(default_factory=list)
    undeclared: int = 0
    """How many are marked 'training overlap unknown'."""
    notes: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    def replacement_note(self, model: str) -> str | None:
        if not self.replaced:
            return None
        return f"Replaced {counted(len(self.replaced), 'mask')} that '{model}' had: {listed(self.replaced)}."


@dataclass(frozen=True)
class _Read:
    """A mask that is placed and judged. Its voxels wait on disk, since a cohort's would not fit in memory."""

    row: StoredCase
    path: Path
    warnings: tuple[Caution, ...]
    assumed: str | None
    verdict: Verdict | None

    def read_as(self, scheme: Scheme | None) -> GivenMask:
        guess = self.verdict.guess if self.verdict else None
        given = GivenMask(self.row.name, read_mask(self.path)[0], self.warnings, self.assumed, guess)
        return given.read_as(scheme) if scheme else given


def import_masks(
    masks: Sequence[CaseMask],
    model: str,
    scheme: Scheme | None,
    saw_cases: bool | None,
    progress: Progress = silent,
) -> MaskImport:
    """Reads every mask before it stores any, so that a wrong scheme stores nothing.

    Each takes the place of any mask that the model had for its case. Where `saw_cases` is None, what was
    declared of that mask stays.
    """
    result = MaskImport()
    with tempfile.TemporaryDirectory() as scratch:
        accepted = _read_all(masks, scheme, Path(scratch), result, progress)
        declared = declarations_of(model, {read.row.cohort for read, _ in accepted})
        for index, (read, settled_scheme) in enumerate(accepted):
            row = read.row
            progress(0.5 + 0.5 * index / len(accepted), f"Scoring {row.name}")
            given = read.read_as(settled_scheme)
            saw_case = declared.get(row.id) if saw_cases is None else saw_cases
            try:
                keep_mask(row, load_case(row).reference, model, given.mask, saw_case)
            except InputError as error:
                result.problems.append(_about(row, error))
                continue
            result.imported.append(row.name)
            if row.id in declared:
                result.replaced.append(row.name)
            if saw_case is None:
                result.undeclared += 1
            result.notes += map(str, given.warnings)
            if given.assumed:
                result.notes.append(f"Masks with these labels are read as {given.assumed}.")
    result.notes = list(dict.fromkeys(result.notes))
    return result


def import_mask(
    row: StoredCase, file: NamedFile, model: str, scheme: Scheme | None, saw_case: bool | None
) -> list[str]:
    """Imports a mask that comes alone, and returns notes on how it was read."""
    result = import_masks([CaseMask(row, lambda _: file)], model, scheme, saw_case)
    if result.problems:
        raise InputError(result.problems[0])
    return result.notes


def _read_all(
    masks: Sequence[CaseMask], scheme: Scheme | None, scratch: Path, result: MaskImport, progress: Progress
) -> list[tuple[_Read, Scheme | None]]:
    """Returns the masks to store, each with the scheme that settles its guess. The rest become problems."""
    reads = []
    refusals = Counter[type[InputError]]()
    for index, mask in enumerate(masks):
        progress(0.5 * index / len(masks), f"Reading the mask of {mask.row.name}")
        try:
            reads.append(_read(mask, scheme, scratch))
        except InputError as error:
            result.problems.append(_about(mask.row, error))
            refusals[type(error)] += 1

    cohort = cohort_finding(read.verdict for read in reads)
    accepted = []
    in_doubt = 0
    for read in reads:
        try:
            accepted.append((read, read.verdict.scheme(cohort) if read.verdict else None))
        except SchemeError as error:
            result.problems.append(_about(read.row, error))
            in_doubt += 1

    refused = refusals[SchemeError] + refusals[UnknownLabelsError] + in_doubt
    if accepted and (refusals[SchemeError] or refused > len(accepted)):
        result.problems.append(
            f"Nothing was stored: the labels of {refused:,} of {len(masks):,} masks were refused, so the "
            "others may be misread too. Name the right label scheme (--labels), or leave those files out."
        )
        return []
    return accepted


def _read(mask: CaseMask, scheme: Scheme | None, scratch: Path) -> _Read:
    case = load_case(mask.row)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        file = mask.on_disk(Path(folder))
        drawn_on = sequence_in(file.name) or (case.origin.output if case.origin else None)
        given = place_mask(file, case, scheme, drawn_on)
    path = scratch / f"{mask.row.id}.nii.gz"
    path.write_bytes(encode_mask(given.mask))
    verdict = judge(given, case.sequences.get("t1ce"))
    return _Read(mask.row, path, given.warnings, given.assumed, verdict)


def _about(row: StoredCase, error: InputError) -> str:
    message = str(error)
    return message if message.startswith(row.name + ":") else f"{row.name}: {message}"
