"""One study of one patient."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from engine.imaging.cautions import Caution
from engine.imaging.details import CaseDetails
from engine.imaging.grid import Grid
from engine.imaging.origin import Origin, Upload
from engine.imaging.skull import has_skull
from engine.imaging.volume import LabelMap, Volume


@dataclass(frozen=True, eq=False)
class Case:
    """Named sequences on one grid."""

    name: str
    sequences: Mapping[str, Volume]
    reference: LabelMap | None = None
    origin: Origin | None = None
    """None for a case that was never in files."""
    warnings: tuple[Caution, ...] = ()
    assumed_scheme: str | None = None
    """How the reference's labels were read, when nobody said."""
    details: CaseDetails = field(default_factory=CaseDetails)

    @property
    def grid(self) -> Grid:
        return next(iter(self.sequences.values())).grid

    @property
    def has_skull(self) -> bool:
        return any(map(has_skull, self.sequences.values()))

    @property
    def output(self) -> Upload:
        """The file that masks and maps are returned for."""
        return self.origin.uploads[self.origin.output] if self.origin else Upload(self.grid)
