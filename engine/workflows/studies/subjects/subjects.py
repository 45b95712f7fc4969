"""The rows that a study is run on, and all that is known of them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from engine.classifiers.plans import Samples
from engine.classifiers.records import Source
from engine.errors import InputError
from engine.tables.feature_table import MOST_CATEGORIES, Column, Columns
from engine.workflows.cases.store import StoredCase
from engine.workflows.models.runnable import Model
from engine.workflows.studies.request import StudyRequest

_LEAST_ROWS_A_BATCH = 3


@dataclass(frozen=True)
class MaskedCase:
    """A stored case, and whose mask it is described in."""

    row: StoredCase
    model: Model | None
    branch: int
    volume_ml: float


@dataclass(frozen=True, eq=False)
class Subjects:
    samples: Samples
    """With the imaging features alone."""
    classes: list[str]
    cases: list[str]
    source: Source
    notes: list[str]
    in_test_split: np.ndarray
    left_out: list[str] = field(default_factory=list)
    stored: list[MaskedCase] = field(default_factory=list)
    """For a cohort."""
    groups: Mapping[str, Sequence[str | None]] = field(default_factory=dict)
    volume: Column | None = None
    covariates: list[Column] = field(default_factory=list)
    covariate_features: Mapping[str, np.ndarray] = field(default_factory=dict)
    supplied: Mapping[str, np.ndarray] = field(default_factory=dict)
    """Other classifiers' probabilities of the positive class."""
    fold_column: Column | None = None
    batch_column: Column | None = None
    with_changes: Callable[[Mapping[str, object]], Samples] | None = None
    """The same rows, with other settings of the features."""
    slices: Samples | None = None
    """A row for each of the patients' slices."""

    def rows(self, chosen: np.ndarray) -> "Subjects":
        places = np.flatnonzero(chosen)
        samples = self.samples.rows(chosen)
        described = self.with_changes
        return replace(
            self,
            samples=samples,
            cases=[self.cases[place] for place in places.tolist()],
            in_test_split=self.in_test_split[chosen],
            stored=[self.stored[place] for place in places.tolist()] if self.stored else [],
            groups={name: [cells[place] for place in places.tolist()] for name, cells in self.groups.items()},
            volume=self.volume.rows(places) if self.volume else None,
            covariates=[column.rows(places) for column in self.covariates],
            covariate_features={name: values[chosen] for name, values in self.covariate_features.items()},
            supplied={name: values[chosen] for name, values in self.supplied.items()},
            fold_column=self.fold_column.rows(places) if self.fold_column else None,
            batch_column=self.batch_column.rows(places) if self.batch_column else None,
            with_changes=(lambda changes: described(changes).rows(chosen)) if described else None,
            slices=self.slices.rows(np.isin(self.slices.patients, samples.patients)) if self.slices else None,
        )

    def imaging(self, samples: Samples) -> Samples:
        """These features of the rows, with their batches if ComBat is asked for."""
        if self.batch_column is None:
            return samples
        return replace(samples, batches=np.array(self.batch_column.texts), other_masks={})

    def combined(self, samples: Samples) -> Samples:
        return self.imaging(samples).with_covariates(self.covariate_features)

    def clinical(self) -> Samples:
        return self.samples.only([]).with_covariates(self.covariate_features)


def with_named_columns(subjects: Subjects, request: StudyRequest, columns: Columns) -> Subjects:
    """Adds the covariates, groups and batches that the request names. `columns` have the subjects' rows."""
    covariates = list(dict.fromkeys(columns.column(name) for name in request.covariates))
    features: dict[str, np.ndarray] = {}
    for column in covariates:
        _require_covariate(column, request)
        features |= column.as_features()
    fold_column = _complete(columns.column(request.group)) if request.group else None
    batch_column = _complete(columns.column(request.combat)) if request.combat else None
    if batch_column:
        for batch in batch_column.levels:
            if batch_column.texts.count(batch) < _LEAST_ROWS_A_BATCH:
                raise InputError(
                    f"ComBat needs {_LEAST_ROWS_A_BATCH} rows of each {batch_column.name}, and "
                    f"{batch} has fewer. "
                    "Merge or remove such rows."
                )
    dividing = [*covariates, *filter(None, [fold_column, batch_column])]
    return replace(
        subjects,
        source=subjects.source.model_copy(update={"covariates": [column.name for column in covariates]}),
        groups={**subjects.groups, **{column.name: column.texts for column in dividing}},
        covariates=covariates,
        covariate_features=features,
        fold_column=fold_column,
        batch_column=batch_column,
    )


def _require_covariate(column: Column, request: StudyRequest) -> None:
    if column.name.casefold() == request.target.casefold():
        raise InputError(f"'{column.name}' is the target, so it cannot be a covariate too.")
    if len(column.levels) < 2:
        raise InputError(f"The covariate '{column.name}' does not vary in {request.data}. Leave it out.")
    if not column.is_numeric and len(column.levels) > MOST_CATEGORIES:
        raise InputError(
            f"The covariate '{column.name}' is text with {len(column.levels):,} values, over the limit "
            f"of {MOST_CATEGORIES}. Group them."
        )


def _complete(column: Column) -> Column:
    if None in column.texts:
        raise InputError(
            f"'{column.name}' is blank in {column.texts.count(None):,} rows. Give every row one."
        )
    if len(column.levels) < 2:
        raise InputError(f"'{column.name}' has one value only, {column.levels[0]}. It needs two or more.")
    return column
