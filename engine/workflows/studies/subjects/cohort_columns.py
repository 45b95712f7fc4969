"""What `cases.csv` said of a cohort's cases, as columns. The web process reads this."""

import re
from collections.abc import Sequence

from engine.errors import unknown_name
from engine.tables.columns import column_name
from engine.tables.feature_table import Column, Columns
from engine.workflows.cases.store import StoredCase

_OWN_COLUMNS = ("tumour_type", "treatment_status")
_CLINICAL = re.compile(r"(patient )?(age|sex|gender)( .*)?|kps|ecog|karnofsky.*")


class CohortColumns(Columns):
    def __init__(self, cohort: str, rows: Sequence[StoredCase]) -> None:
        names = dict.fromkeys(name for row in rows for name in row.attributes)
        cells = {name: [row.attributes.get(name) or "" for row in rows] for name in names}
        cells |= {name: [getattr(row, name) or "" for row in rows] for name in _OWN_COLUMNS}
        super().__init__(
            cohort, [Column.of_texts(name, texts) for name, texts in cells.items() if any(texts)]
        )

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def clinical_names(self) -> list[str]:
        """The columns that are usual covariates."""
        return [column.name for column in self.columns if _CLINICAL.fullmatch(column.words)]

    def column(self, name: str) -> Column:
        if column_name(name) not in self.names:
            raise unknown_name(f"column of the cohort '{self.name}'", name, self.names)
        return super().column(column_name(name))
