"""Scores from counts of voxels."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Overlap:
    """As in the BraTS evaluator, a ratio of nothing is 1 when both masks agree on that, and else 0."""

    shared: float
    reference: float
    predicted: float

    @classmethod
    def of(cls, reference: np.ndarray, prediction: np.ndarray) -> "Overlap":
        return cls(
            shared=int(np.count_nonzero(reference & prediction)),
            reference=int(np.count_nonzero(reference)),
            predicted=int(np.count_nonzero(prediction)),
        )

    @property
    def dice(self) -> float:
        return self._share_of((self.reference + self.predicted) / 2)

    @property
    def iou(self) -> float:
        return self._share_of(self.reference + self.predicted - self.shared)

    @property
    def precision(self) -> float:
        return self._share_of(self.predicted)

    @property
    def sensitivity(self) -> float:
        return self._share_of(self.reference)

    def specificity(self, voxel_count: int) -> float:
        neither = voxel_count - self.reference - self.predicted + self.shared
        return Overlap(neither, voxel_count - self.reference, voxel_count - self.predicted).sensitivity

    def accuracy(self, voxel_count: int) -> float:
        return 1 - (self.reference + self.predicted - 2 * self.shared) / voxel_count

    def _share_of(self, whole: float) -> float:
        if whole:
            return self.shared / whole
        return 1.0 if self.reference == self.predicted else 0.0
