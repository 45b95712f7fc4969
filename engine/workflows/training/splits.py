"""Which of a cohort's cases a model trains and validates on."""

from collections.abc import Sequence

from engine.errors import InputError
from engine.evaluation.splits import split_patients
from engine.imaging.naming import missing_sequences
from engine.imaging.volume import REGION_TITLES
from engine.segmenters.registry import architecture
from engine.workflows.cases.patients import patients_of
from engine.workflows.cases.store import StoredCase, cohort_cases


def split_cohort(cohort: str, seed: int, model: str) -> tuple[list[StoredCase], list[StoredCase]]:
    """The cases to train and to validate a kind of model on. Test patients are in neither."""
    kind, rows = architecture(model), [row for row in cohort_cases(cohort) if not row.synthetic]
    splits = dict(zip(rows, splits_of(rows, seed), strict=True))
    labelled = [row for row in rows if set(kind.regions) <= set(row.reference_volumes_ml)]
    training, validation = ([row for row in labelled if splits[row] == split] for split in ("train", "val"))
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


def splits_of(rows: Sequence[StoredCase], seed: int) -> list[str | None]:
    """Each case's split: the cohort's own, or else one drawn among the patients who have a reference."""
    stated: dict[str, str] = {}
    for row in rows:
        if row.split and stated.setdefault(row.patient, row.split) != row.split:
            raise InputError(
                f"The patient {row.patient} is in both {row.split} and {stated[row.patient]}. "
                "Give each patient one split in cases.csv, and import it again."
            )
    patients = patients_of(rows)
    pairs = list(zip(patients, rows, strict=True))
    # Repeats of one scan under two names all go to the split that is held out most.
    splits: dict[str, str] = {
        patient: split for split in ("train", "val", "test") for patient, row in pairs if row.split == split
    }
    if not splits:
        splits = split_patients((patient for patient, row in pairs if row.reference_digest), seed)
    elif "val" not in splits.values():
        drawn = split_patients((patient for patient, split in splits.items() if split == "train"), seed)
        splits |= {patient: "val" for patient, split in drawn.items() if split == "val"}
    return [splits.get(patient) for patient in patients]
