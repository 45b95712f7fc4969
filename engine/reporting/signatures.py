"""Tells from its content that a file is one of our outputs."""

import re
from typing import Any

from isal import igzip, isal_zlib

_TABLE_OPENINGS = (
    b"case,rules,region,dice,",
    b"case,mask,region,missing_reason,",
    b"case,mask,region,sequence,",
    b"case,mask,wt_ml,",
    b"case,method,target_count,",
    b"case,classifier,answer,",
    b"case,classifier,notices",
    b"case,model,region,status,",
    b"case,model,region,outcome,",
    b"case,patient,patient_name,patient_id,birth_date,study_date,folder",
    b"pipeline,n,auc,",
    b"pipeline,patient,fold,truth,",
)
_OUR_COLUMN = re.compile(
    rb"(t1|t1ce|t2|flair|fused|probability|lesions?|achievable|shape)_.*"
    rb"|.*_(mm|ml|gb|dice|count|low|high)|calibration_error|brier_score"
    rb"|case|mask|model|model_version|method|classifier|pipeline|region|rules|sequence|n|nodes|fold|split"
    rb"|patient|patient_name|patient_id|birth_date|study_date|folder|tumour_type|synthetic"
    rb"|status|failure|outcome|answer|truth|notes|notices|missing_reason|seconds|count"
    rb"|dice|iou|precision|sensitivity|specificity|(balanced_)?accuracy|f_measure|auc|ppv|npv|f1|brier"
    rb"|side|left_share|crosses_midline|measurable|Mean[A-Za-z]+|SubgraphEntropy"
    rb"|boundary_recall|homogeneity|moment_of_inertia|size_uniformity"
)
_TEXT_OPENINGS = (
    b"With Tumorboard ",
    b'<!doctype html><meta charset="utf-8"><meta name="generator" content="Tumorboard">',
    b"\\begin{table}\n\\centering\\scriptsize\n\\caption{",
)
_REPORT_JSON = re.compile(rb'\{\n  "case": .*"disclaimer": "[^"]*"\n\}', re.DOTALL)
_NIFTI_DESCRIPTION = slice(148, 228)
_DICOM_HEADER_BYTES = 4096
_GZIP_ERRORS: tuple[Any, ...] = (OSError, EOFError, isal_zlib.error)


def has_our_signature(content: bytes) -> bool:
    if content.startswith(b"\x1f\x8b"):
        return _is_our_nifti(content)
    if content.startswith(b"%PDF"):
        return b"/Creator (Tumorboard)" in content and content.count(b"%%EOF") == 1
    if content[128:132] == b"DICM":
        return b"Tumorboard" in content[:_DICOM_HEADER_BYTES]
    if content.startswith(_TABLE_OPENINGS):
        # A column that someone has added, or a spreadsheet's line ending, makes the table theirs.
        header, _, _ = content.partition(b"\n")
        return b"\r" not in header and all(map(_OUR_COLUMN.fullmatch, header.split(b",")))
    return content.startswith(_TEXT_OPENINGS) or bool(_REPORT_JSON.fullmatch(content))


def _is_our_nifti(content: bytes) -> bool:
    try:
        unpacked = igzip.decompress(content)
    except _GZIP_ERRORS:
        return False
    if not unpacked[_NIFTI_DESCRIPTION].startswith((b"tumorboard", b"supervoxels")):
        return False
    # An editor keeps our description when it saves an expert's corrections, but not our compression.
    return igzip.compress(unpacked, compresslevel=1, mtime=0) == content
