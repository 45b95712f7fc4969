"""From a case's files to its mask's files."""

from dataclasses import dataclass
from pathlib import Path

from engine.imaging.cautions import Caution
from engine.imaging.checks.coverage import cut_off_cautions
from engine.imaging.discovery.found import FoundCase
from engine.imaging.formats.maps import map_files
from engine.imaging.formats.masks import encode_mask
from engine.imaging.loading.reading import read_found
from engine.imaging.naming import MAP_MARK, titles
from engine.reporting.case.comparison import unassessed_note
from engine.workflows.home.outputs import save_bytes
from engine.workflows.models.runnable import Model
from engine.workflows.segmentation.compute import CaseSegmenter


@dataclass(frozen=True)
class MaskFolder:
    """Where masks go, and what is written beside each."""

    folder: Path
    with_maps: bool = False
    with_seg: bool = False

    def mask_path(self, case: str) -> Path:
        return self.folder / f"{case}.nii.gz"

    def seg_path(self, case: str) -> Path:
        return self.folder / f"{case}.dcm"

    def paths_of(self, case: str) -> list[Path]:
        """All that segmenting the case could replace."""
        paths = [self.mask_path(case)]
        if self.with_seg:
            paths.append(self.seg_path(case))
        if self.with_maps:
            paths += [path for path in self.folder.glob("*.nii.gz") if path.name.startswith(case + MAP_MARK)]
        return paths


def segment_to_file(found: FoundCase, model: Model, out: MaskFolder) -> tuple[str, tuple[Caution, ...]]:
    """Gives a line on the mask, and the warnings about the case."""
    case = read_found(found, with_mask=False)
    result = CaseSegmenter(case).segment(model)
    save_bytes(out.mask_path(case.name), encode_mask(case.output.returned(result.mask)))
    if out.with_maps:
        for name, content in map_files(case.name, result.maps, case.output):
            save_bytes(out.folder / name, content)
    if out.with_seg:
        from engine.reporting.exports.dicom_seg import encode_seg
        from engine.reporting.exports.dicom_source import Author, DicomSource

        save_bytes(out.seg_path(case.name), encode_seg(DicomSource(case), result.mask, Author(*model.key)))
    volumes = ", ".join(f"{region} {ml:.1f} ml" for region, ml in result.mask.volumes_ml().items())
    summary = f"{volumes}{unassessed_note(result.mask.regions)} (from {titles(result.sequences)})"
    return summary, (*case.warnings, *cut_off_cautions(case, result.mask))
