"""Which of a cohort's cases a model trains and validates on."""

from collections.abc import Sequence

from engine.errors import InputError
from engine.evaluation.splits import split_patients
from engine.imaging.naming import missing_sequences
from engine.imaging.volume import REGION_TITLES
from engine.segmenters.registry import architecture
from engine.workflows.library import StoredCase, cohort_cases


def split_cohort(cohort: str, seed: int, model: str) -> tuple[list[StoredCase], list[StoredCase]]:
    """The cases to train and to validate a kind of model on. Test patients are in neither."""
    kind, rows = architecture(model), [row for row in cohort_cases(cohort) if not row.synthetic]
    splits = splits_of(rows, seed)
    labelled = [row for row in rows if set(kind.regions) <= set(row.reference_volumes_ml)]
    training, validation = (
        [row for row in labelled if splits.get(row.patient) == split] for split in ("train", "val")
    )
    if not training or not validation:
        regions = ", ".join(REGION_TITLES[region].lower() for region in kind.regions)
        raise InputError(
            f"The cohort '{cohort}' has {len(training)} cases to train on and {len(validation)} to validate "
            f"on, counting those whose reference mask marks {regions}. It needs at least one of each."
        )
    for row in (*training, *validation) if kind.needs_all else ():
        if obstacle := missing_sequences(row.name, row.files, kind.sequences, model):
            raise InputError(obstacle)
    return training, validation


def splits_of(rows: Sequence[StoredCase], seed: int) -> dict[str, str]:
    """By patient: the cohort's own split, or else one drawn among the patients who have a reference."""
    splits: dict[str, str] = {}
    for row in rows:
        if row.split and splits.setdefault(row.patient, row.split) != row.split:
            raise InputError(
                f"The patient {row.patient} is in both {row.split} and {splits[row.patient]}. "
                "Give each patient one split in cases.csv, and import it again."
            )
    if not splits:
        return split_patients((row.patient for row in rows if row.reference_digest), seed)
    if "val" not in splits.values():
        drawn = split_patients((patient for patient, split in splits.items() if split == "train"), seed)
        splits |= {patient: "val" for patient, split in drawn.items() if split == "val"}
    return splits
