"""Segment brain tumours in MRI, measure and classify them, and compare models.

    import tumorboard as tb

    case = tb.load("patient/")
    result = tb.segment(case)
    tb.report(case).to_pdf("report.pdf")

Each function gives what the command of the same name does. Bad input raises `InputError`, with the
command's message. For research use; not a medical device.
"""

import importlib
from typing import TYPE_CHECKING, Any

from engine.errors import InputError

if TYPE_CHECKING:
    from engine.reporting.studies.estimates import Diagnosis, Estimate
    from tumorboard._benchmarks import BenchmarkResult, benchmark, import_cases
    from tumorboard._cases import LoadedCase, load
    from tumorboard._classifiers import StudyResult, diagnose, study, validate
    from tumorboard._features import features
    from tumorboard._inputs import InputWarning
    from tumorboard._masks import SegmentationResult, score, segment
    from tumorboard._reports import Report, report

__all__ = [
    "BenchmarkResult",
    "Diagnosis",
    "Estimate",
    "InputError",
    "InputWarning",
    "LoadedCase",
    "Report",
    "SegmentationResult",
    "StudyResult",
    "benchmark",
    "diagnose",
    "features",
    "import_cases",
    "load",
    "report",
    "score",
    "segment",
    "study",
    "validate",
]

_NAMES_BY_MODULE = {
    "engine.reporting.studies.estimates": ("Diagnosis", "Estimate"),
    "tumorboard._benchmarks": ("BenchmarkResult", "benchmark", "import_cases"),
    "tumorboard._cases": ("LoadedCase", "load"),
    "tumorboard._classifiers": ("StudyResult", "diagnose", "study", "validate"),
    "tumorboard._features": ("features",),
    "tumorboard._inputs": ("InputWarning",),
    "tumorboard._masks": ("SegmentationResult", "score", "segment"),
    "tumorboard._reports": ("Report", "report"),
}


def __getattr__(name: str) -> Any:
    # A name's module is imported when it is first used, so `import tumorboard` loads nothing heavy.
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(importlib.import_module(module), name)
    raise AttributeError(f"module 'tumorboard' has no attribute '{name}'")


def __dir__() -> list[str]:
    return __all__
