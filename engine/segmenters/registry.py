"""The segmentation models by name. Importing this loads none of them."""

from dataclasses import dataclass

from engine.errors import unknown_name
from engine.imaging.naming import SEQUENCES
from engine.imaging.tumour_types import TumourType
from engine.imaging.volume import REGIONS


@dataclass(frozen=True)
class Architecture:
    module: str
    """It follows the protocol `Family`."""
    summary: str
    sequences: tuple[str, ...] = SEQUENCES
    needs_all: bool = True
    """False for a model that works with any of its sequences."""
    regions: tuple[str, ...] = tuple(REGIONS)
    tumour_type: TumourType = TumourType.GLIOMA
    partial_labels: bool = False
    """True for a model that also learns from masks that mark only some of its regions."""


_GNN = "engine.segmenters.supervoxel_gnn"
_VSA = "engine.segmenters.vsa_gcnn"
_DENSE = "engine.segmenters.dense_attention_unet"
ARCHITECTURES = {
    "cascade-unet": Architecture(
        "engine.segmenters.cascade_unet",
        "Two 3-D U-Nets, at 2 mm and then 1 mm",
        needs_all=False,
        partial_labels=True,
    ),
    "spatial-gnn": Architecture(_GNN, "GraphSAGE over supervoxels"),
    "spectral-gnn": Architecture(_GNN, "Chebyshev convolutions over supervoxels"),
    "spectral-spatial-gnn": Architecture(_GNN, "Chebyshev and GraphSAGE layers over supervoxels"),
    "cnn": Architecture(_VSA, "A plain encoder and decoder on slices"),
    "resnet": Architecture(_VSA, "cnn with a two-branch residual encoder"),
    "gcnn": Architecture(_VSA, "resnet with graph convolutions over superpixels"),
    "vsa-gcnn": Architecture(_VSA, "gcnn with variational spatial attention"),
    "unet-2d": Architecture(
        "engine.segmenters.unet_2d", "The 23-convolution U-Net on slices", ("t2", "flair"), regions=("WT",)
    ),
    "dense-attention-unet": Architecture(
        _DENSE, "A dense U-Net with self-attention on slabs", ("t1ce", "flair")
    ),
    "dense-attention-unet-metastasis": Architecture(
        _DENSE,
        "The dense U-Net for metastases",
        ("t1ce", "flair"),
        regions=("WT", "TC"),
        tumour_type=TumourType.METASTASIS,
    ),
}
CONSENSUS = "consensus"
DEFAULT_MODEL = "cascade-unet"
DEFAULT_COMPARISON = (DEFAULT_MODEL, "spectral-spatial-gnn", "vsa-gcnn")
REPORT_MODELS = (DEFAULT_MODEL, "resnet", "dense-attention-unet")
"""For the report command: three kinds that need no PyTorch Geometric, which is slow to import."""


def architecture(name: str) -> Architecture:
    if name not in ARCHITECTURES:
        raise unknown_name("kind of model", name, ARCHITECTURES)
    return ARCHITECTURES[name]
