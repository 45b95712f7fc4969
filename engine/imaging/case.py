"""One study of one patient."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from engine.imaging.grid import Grid
from engine.imaging.volume import LabelMap, Volume


@dataclass(frozen=True, eq=False)
class Case:
    """Named sequences on one grid, which is the grid that masks are returned on."""

    name: str
    sequences: Mapping[str, Volume]
    reference: LabelMap | None = None
    uploaded_grids: Mapping[str, Grid] = field(default_factory=dict)
    """Each file's own grid, by role: `mask.on(grid)` is the way back to it."""
    warnings: tuple[str, ...] = ()
    assumed_scheme: str | None = None
    """How the reference's labels were read, when nobody said."""

    @property
    def grid(self) -> Grid:
        return next(iter(self.sequences.values())).grid
