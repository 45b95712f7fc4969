"""A mask as a DICOM Segmentation that refers to the series it was made for."""

import io
import warnings

import highdicom as hd
from pydicom.sr.codedict import codes
from pydicom.sr.coding import Code

from engine.imaging.volume import LabelMap, Tissue
from engine.reporting.exports.dicom_source import Author, DicomSource
from engine.reporting.exports.segments import ExportedSegment, numbered, segments_of

_TYPES: dict[tuple[Tissue, ...], Code] = {
    (Tissue.CORE,): codes.SCT.Necrosis,
    (Tissue.OEDEMA,): codes.SCT.Edema,
}
_SERIES_NUMBER = 9001


def encode_seg(source: DicomSource, mask: LabelMap, author: Author) -> bytes:
    segments = segments_of(mask)
    with warnings.catch_warnings(action="ignore"):  # of a name that has no family name, or an empty mask
        seg = hd.seg.Segmentation(
            source.images,
            numbered(source.labels_of(mask), segments),
            "BINARY",
            [_description(number, segment, author) for number, segment in enumerate(segments, 1)],
            **source.new_series(_SERIES_NUMBER),
        )
        source.file_under_patient(seg)
    file = io.BytesIO()
    seg.save_as(file)
    return file.getvalue()


def _description(number: int, segment: ExportedSegment, author: Author) -> hd.seg.SegmentDescription:
    algorithm = None
    if author.model_version:
        algorithm = hd.AlgorithmIdentificationSequence(
            author.plain_name, codes.DCM.ArtificialIntelligence, author.model_version
        )
    return hd.seg.SegmentDescription(
        segment_number=number,
        segment_label=segment.title,
        segmented_property_category=codes.SCT.MorphologicallyAbnormalStructure,
        segmented_property_type=_TYPES.get(segment.tissues, codes.SCT.Neoplasm),
        algorithm_type=author.algorithm_type,
        algorithm_identification=algorithm,
        display_color=hd.color.CIELabColor.from_string(segment.colour),
    )
