"""The segmentation models by name. Importing this loads none of them."""

import importlib
from dataclasses import dataclass
from typing import TYPE_CHECKING, cast

from engine.errors import unknown_name
from engine.imaging.naming import SEQUENCES

if TYPE_CHECKING:
    from engine.segmenters.protocol import Family


@dataclass(frozen=True)
class Architecture:
    module: str
    summary: str
    sequences: tuple[str, ...]

    def family(self) -> "Family":
        return cast("Family", importlib.import_module(self.module))


_GNN = "engine.segmenters.supervoxel_gnn"
ARCHITECTURES = {
    "spatial-gnn": Architecture(_GNN, "GraphSAGE over supervoxels", SEQUENCES),
    "spectral-gnn": Architecture(_GNN, "Chebyshev convolutions over supervoxels", SEQUENCES),
    "spectral-spatial-gnn": Architecture(_GNN, "Chebyshev and GraphSAGE layers over supervoxels", SEQUENCES),
}
DEFAULT_MODEL = "spectral-spatial-gnn"


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise unknown_name("model", name, ARCHITECTURES)
    return ARCHITECTURES[name]
