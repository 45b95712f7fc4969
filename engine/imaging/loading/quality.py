"""Plain checks of a case's scans. They give warnings, which follow the case into its report."""

from collections.abc import Iterator, Mapping

import numpy as np

from engine.imaging.case import Case
from engine.imaging.cautions import Caution, Concern
from engine.imaging.grid import Grid
from engine.imaging.naming import ROLE_TITLES, titles

SPARSE = (slice(None, None, 4),) * 3
_THICK_MM = 3.0
_LEAST_COVERED = 0.9


def quality_warnings(case: Case, uploaded: Mapping[str, Grid]) -> Iterator[Caution]:
    spacings = {role: grid.spacing_mm for role, grid in uploaded.items()}
    thick = [role for role, mm in spacings.items() if mm.max() > max(_THICK_MM, 2 * mm.min())]
    if thick:
        yield Caution(
            Concern.THICK_SLICES,
            f"The slices of {titles(thick)} are up to "
            f"{max(spacings[role].max() for role in thick):.2g} mm apart. "
            "Small lesions may be missed, and volumes are less exact.",
        )
    if case.has_skull:
        return
    signal = {role: scan.data[SPARSE] != scan.background for role, scan in case.sequences.items()}
    whole = max(np.logical_or.reduce(list(signal.values())).sum(), 1)
    for role, has_signal in signal.items():
        covered = has_signal.sum() / whole
        if covered < _LEAST_COVERED:
            yield Caution(
                Concern.PARTIAL_COVERAGE,
                f"{ROLE_TITLES[role]} covers only {covered:.0%} of the brain. "
                "Tumour beyond it may be missed.",
            )
    if set(signal) == {"t1"}:
        yield Caution(
            Concern.FEW_SEQUENCES,
            "There is only a T1 scan, on which the models miss much of a tumour. Add FLAIR or T2.",
        )
