"""The features that are kept for stored cases. The web process reads this."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from db import case_results, predictions
from db.tables import CaseResultRow
from engine.features.protocol import Features
from engine.features.registry import FEATURES_VERSION, FeatureRequest
from engine.imaging.naming import REFERENCE
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.reporting.features.tables import REFERENCE_MASK, CaseFeatures
from engine.reporting.figures import Figure
from engine.workflows.cases.store import StoredCase
from engine.workflows.models.runnable import Model

_VALUES, _PICTURE = "features", "feature picture"


def mask_files(rows: Sequence[StoredCase], model: Model | None) -> dict[int, str]:
    """By the ids of the cases that have the model's mask, or else a reference. A new mask has a new name."""
    if model:
        return predictions.mask_files(model.key, PREPARATION_VERSION, *_scope(rows))
    return {row.id: row.files[REFERENCE]["stored"] for row in rows if REFERENCE in row.files}


def mask_obstacles(rows: Sequence[StoredCase], model: Model | None) -> dict[int, str]:
    """By id, why cases neither have the mask nor can get it."""
    files = mask_files(rows, model)
    reasons = {
        row.id: model.obstacle(row.name, row.files) if model else f"{row.name} has no reference mask."
        for row in rows
        if row.id not in files
    }
    return {case_id: reason for case_id, reason in reasons.items() if reason}


@dataclass(frozen=True)
class FeatureStore:
    """For one request, in one model's masks or else the references. Rows are of one cohort."""

    request: FeatureRequest
    model: Model | None = None

    def features(self, rows: Sequence[StoredCase]) -> dict[int, CaseFeatures]:
        """By the ids of the cases that have them, in the order of `rows`."""
        held, source = self._find(_VALUES, rows), self.model.name if self.model else REFERENCE_MASK
        return {
            row.id: CaseFeatures(
                row.name,
                source,
                self.request,
                self.request.sequences_of(row.files),
                Features(np.frombuffer(base64.b64decode(one["values"]), "<f8"), one["slices"], one["reason"]),
            )
            for row in rows
            if (one := held.get(row.id))
        }

    def pictures(self, row: StoredCase) -> dict[str, Figure] | None:
        """By their titles."""
        held = self._find(_PICTURE, [row])
        return dict(held[row.id]["figures"]) if held else None

    def save_features(self, row: StoredCase, mask_file: str, found: Features) -> None:
        values = base64.b64encode(found.values.astype("<f8").tobytes()).decode()
        self._save(
            _VALUES, row, mask_file, {"values": values, "slices": found.slices, "reason": found.reason}
        )

    def save_pictures(self, row: StoredCase, mask_file: str, figures: dict[str, Figure]) -> None:
        self._save(_PICTURE, row, mask_file, {"figures": list(figures.items())})

    @property
    def _key(self) -> str:
        return f"{self.request.key} {self.model.name if self.model else ''}"

    def _find(self, kind: str, rows: Sequence[StoredCase]) -> dict[int, dict[str, Any]]:
        files = mask_files(rows, self.model)
        inputs = {row.id: _inputs(row, files[row.id]) for row in rows if row.id in files}
        found = case_results.find(kind, [self._key], *_scope(rows))
        return {one.case_id: one.values for one in found if inputs.get(one.case_id) == one.inputs}

    def _save(self, kind: str, row: StoredCase, mask_file: str, values: dict[str, Any]) -> None:
        case_results.save(
            CaseResultRow(
                case_id=row.id, kind=kind, settings=self._key, inputs=_inputs(row, mask_file), values=values
            )
        )


def _inputs(row: StoredCase, mask_file: str) -> str:
    return f"{row.scan_digest} {mask_file} {FEATURES_VERSION}"


def _scope(rows: Sequence[StoredCase]) -> tuple[str, int | None]:
    return rows[0].cohort, rows[0].id if len(rows) == 1 else None
