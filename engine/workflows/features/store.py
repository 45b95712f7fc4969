"""The features that are kept for stored cases. The web process reads this."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from db import predictions
from engine.features.protocol import Features
from engine.features.registry import FEATURES_VERSION, FeatureRequest
from engine.imaging.naming import REFERENCE
from engine.imaging.preprocessing.preparation import PREPARATION_VERSION
from engine.reporting.features.tables import REFERENCE_MASK, CaseFeatures
from engine.reporting.figures import Figure
from engine.workflows.cases.results import ResultKey, Values, find_results, save_result, scope_of
from engine.workflows.cases.store import StoredCase
from engine.workflows.models.runnable import Model

_VALUES = "features"
_PICTURE = "feature picture"


def mask_files(rows: Sequence[StoredCase], model: Model | None) -> dict[int, str]:
    """By the ids of the cases that have the model's mask, or else a reference. A new mask has a new name."""
    if model:
        return predictions.mask_files(model.key, PREPARATION_VERSION, *scope_of(rows))
    return {row.id: row.files[REFERENCE]["stored"] for row in rows if REFERENCE in row.files}


def mask_obstacles(rows: Sequence[StoredCase], model: Model | None) -> dict[int, str]:
    """By id, why cases neither have the mask nor can get it."""
    files = mask_files(rows, model)
    obstacles = {}
    for row in rows:
        if row.id in files:
            continue
        if model is None:
            obstacles[row.id] = f"{row.name} has no reference mask."
        elif obstacle := model.obstacle(row.name, row.files):
            obstacles[row.id] = obstacle
    return obstacles


@dataclass(frozen=True)
class FeatureStore:
    """For one request, in one model's masks or else the references. Rows are of one cohort."""

    request: FeatureRequest
    model: Model | None = None

    def features(self, rows: Sequence[StoredCase]) -> dict[int, CaseFeatures]:
        """By the ids of the cases that have them, in the order of `rows`."""
        stored = self._find(_VALUES, rows)
        return {row.id: self._decoded(row, stored[row.id]) for row in rows if row.id in stored}

    def pictures(self, row: StoredCase) -> dict[str, Figure] | None:
        """By their titles."""
        stored = self._find(_PICTURE, [row])
        return dict(stored[row.id]["figures"]) if stored else None

    def save_features(self, row: StoredCase, mask_file: str, features: Features) -> None:
        encoded = base64.b64encode(features.values.astype("<f8").tobytes()).decode()
        values = {"values": encoded, "slices": features.slices, "reason": features.reason}
        save_result(_VALUES, self._key(row, mask_file), values)

    def save_pictures(self, row: StoredCase, mask_file: str, figures: dict[str, Figure]) -> None:
        save_result(_PICTURE, self._key(row, mask_file), {"figures": list(figures.items())})

    def _decoded(self, row: StoredCase, stored: Values) -> CaseFeatures:
        values = np.frombuffer(base64.b64decode(stored["values"]), "<f8")
        return CaseFeatures(
            case=row.name,
            mask=self.model.name if self.model else REFERENCE_MASK,
            request=self.request,
            sequences=self.request.sequences_of(row.files),
            features=Features(values, stored["slices"], stored["reason"]),
        )

    def _key(self, row: StoredCase, mask_file: str) -> ResultKey:
        model_name = self.model.name if self.model else ""
        inputs = f"{row.scan_digest} {mask_file} {FEATURES_VERSION}"
        return ResultKey(row, f"{self.request.key} {model_name}", inputs)

    def _find(self, kind: str, rows: Sequence[StoredCase]) -> dict[int, Values]:
        files = mask_files(rows, self.model)
        keys = [self._key(row, files[row.id]) for row in rows if row.id in files]
        return {key.row.id: values for key, values in find_results(kind, keys).items()}
