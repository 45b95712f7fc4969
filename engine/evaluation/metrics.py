"""The measures by name: what each is called, which way is better, and what a miss scores."""

from dataclasses import dataclass

MISS_MM = 374.0
"""The distance when one mask is empty: the diagonal of a BraTS volume."""
SURFACE_TOLERANCE_MM = 1.0


@dataclass(frozen=True)
class Metric:
    title: str
    digits: int = 3
    higher_is_better: bool = True
    miss: float | None = 0.0
    """For a case on which a model failed. None where that depends on the case."""
    unit: str = ""
    of_run: bool = False
    """It belongs to the whole run on a case, not to a region."""

    @property
    def label(self) -> str:
        title = self.title[0].upper() + self.title[1:]
        return f"{title} ({self.unit})" if self.unit else title

    def text(self, value: float) -> str:
        return f"{value:.{self.digits}f}"


def _distance(title: str) -> Metric:
    return Metric(title, 1, False, MISS_MM, "mm")


METRICS = {
    "dice": Metric("Dice"),
    "iou": Metric("IoU"),
    "hd95_mm": _distance("HD95"),
    "hausdorff_mm": _distance("Hausdorff distance"),
    "average_hausdorff_mm": Metric("average Hausdorff distance", 2, False, MISS_MM, "mm"),
    "surface_dice": Metric("surface Dice"),
    "precision": Metric("precision"),
    "sensitivity": Metric("sensitivity"),
    "specificity": Metric("specificity", 4),
    "accuracy": Metric("accuracy", 4),
    "f_measure": Metric("F-measure"),
    "absolute_volume_error_ml": Metric("absolute volume error", 1, False, None, "ml"),
    "lesion_dice": Metric("lesion-wise Dice"),
    "lesion_hd95_mm": _distance("lesion-wise HD95"),
    "lesions_found": Metric("number of found lesions", 2),
    "lesions_missed": Metric("number of missed lesions", 2, False, None),
    "lesions_false": Metric("number of false lesions", 2, False),
    "calibration_error": Metric("calibration error", 3, False, 1.0),
    "brier_score": Metric("Brier score", 3, False, 1.0),
    "seconds": Metric("time", 2, False, None, "s", of_run=True),
    "memory_gb": Metric("working memory", 2, False, None, "GB", of_run=True),
}
