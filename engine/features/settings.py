"""What can be chosen of each feature set, and the columns that follow from it."""

from collections.abc import Sequence
from typing import ClassVar, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator
from pydantic_core import PydanticCustomError

from engine.features import names
from engine.imaging.naming import SEQUENCES
from engine.imaging.tumour_types import GLIOMA_RULES, METASTASIS_RULES

SCALES_MM = (0, 1, 2, 4)
DISTANCES = (1, 2, 3, 4, 5, 6)
_VOXEL = "Resample to cubic voxels of this size first. 0 keeps the scan's own."


class FeatureSettings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, validate_default=True)

    usual_sequences: ClassVar[tuple[str, ...]] = SEQUENCES
    voxel_mm: float = Field(1, ge=0, le=5, title="Voxel size (mm)", description=_VOXEL)

    @property
    def joins_sequences(self) -> bool:
        """Whether a feature would mean something else if a sequence were left out."""
        return False

    def columns(self, sequences: Sequence[str]) -> list[str]:
        raise NotImplementedError


class RadiomicsSettings(FeatureSettings):
    voxel_mm: float = Field(0, ge=0, le=5, title="Voxel size (mm)", description=_VOXEL)
    standardise: bool = Field(True, description="100 times the z-score over the non-zero voxels.")
    bin_width: float = Field(10, gt=0, title="Bin width", description="Of a grey level.")
    shift: float = Field(300, title="Voxel shift", description="Added to intensities for the energies.")
    least_lesion_ml: float = Field(
        GLIOMA_RULES.least_lesion_ml,
        ge=0,
        title="Least lesion (ml)",
        description=f"Smaller ones are not counted; {METASTASIS_RULES.least_lesion_ml} for metastases.",
    )

    def columns(self, sequences: Sequence[str]) -> list[str]:
        return ["lesion_count", *(f"{sequence}_{name}" for sequence in sequences for name in names.RADIOMICS)]


class WaveletSettings(FeatureSettings):
    variant: Literal[
        "multispectral",
        "each-sequence",
        "maximum-fusion",
        "average-fusion",
        "single-subband",
        "ms-glcm",
        "mglcm",
    ] = Field("multispectral", description="The paper's method, or one that it is compared with.")
    wavelet: str = Field("db2", description="A discrete wavelet, by its name in PyWavelets.")
    levels: int = Field(2, ge=1, le=3, description="Each gives seven subbands.")

    @field_validator("wavelet")
    @classmethod
    def _is_known(cls, name: str) -> str:
        import pywt

        if name not in pywt.wavelist(kind="discrete"):
            raise PydanticCustomError("wavelet", "Name a discrete wavelet, such as haar, db2, sym4 or coif1")
        return name

    @property
    def joins_sequences(self) -> bool:
        return self.variant not in ("each-sequence", "ms-glcm", "mglcm")

    @property
    def matrices(self) -> list[str]:
        """The name of each of one source's co-occurrence matrices."""
        if self.variant == "ms-glcm":
            return [f"sigma-{sigma}-mm" for sigma in SCALES_MM]
        if self.variant == "mglcm":
            return [f"distance-{distance}" for distance in DISTANCES]
        return [f"level{level + 1}-{band}" for level in range(self.levels) for band in names.BANDS[1:]]

    def sources(self, sequences: Sequence[str]) -> dict[str, Sequence[str]]:
        """The sequences behind each prefix of the columns."""
        if self.joins_sequences and len(sequences) > 1:
            return {"fused": sequences}
        return {sequence: [sequence] for sequence in sequences}

    def columns(self, sequences: Sequence[str]) -> list[str]:
        return [
            f"{source}_{matrix}_{name}"
            for source in self.sources(sequences)
            for matrix in self.matrices
            for name in names.HARALICK
        ]


class NetworkSettings(FeatureSettings):
    usual_sequences = ("t2", "flair")
    window: int = Field(4, ge=2, le=16, multiple_of=2, description="Pixels along a node's side.")
    intensity_threshold: float = Field(
        12.8,
        ge=0,
        le=255,
        title="Intensity threshold",
        description="The most that linked windows differ, of 255.",
    )
    entropy_threshold: float = Field(
        0.6,
        ge=0,
        le=6,
        title="Entropy threshold",
        description="The most that linked windows differ, in bits.",
    )

    def columns(self, sequences: Sequence[str]) -> list[str]:
        return [f"{sequence}_network_{name}" for sequence in sequences for name in names.NETWORK]
