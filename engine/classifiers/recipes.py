"""The studies that can be run by name: our full grid, and each paper's own."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from engine.classifiers.plans import CLASSIFIERS, LESION_COUNT, Plan
from engine.features.registry import FeatureRequest
from engine.imaging.naming import ROLE_TITLES, SEQUENCES


@dataclass(frozen=True)
class Variant:
    """The same patients and pipelines, with one thing changed."""

    changes: Mapping[str, object] = field(default_factory=dict)
    """To the features' settings, which a table does not have."""
    columns: str = ""
    """A pattern that the names of the features must contain."""
    leave_one_out: bool = False


@dataclass(frozen=True)
class StudyKind:
    title: str
    plan: Plan | None
    """None for the network, which takes slices."""
    features: FeatureRequest = field(default_factory=lambda: FeatureRequest("radiomics"))
    columns: str = ""
    """A pattern that the names of the main comparison's features must contain."""
    variants: Mapping[str, Variant] = field(default_factory=dict)
    shows_slice_leak: bool = False


_WITHOUT_COUNT = {"without lesion count": Variant(columns=f"^(?!{LESION_COUNT}$)")}
_PAPERS_THREE = "(MeanDegree|MeanIntensity|SubgraphEntropy)$"
_OTHER_WAVELETS = {
    "maximum fusion": "maximum-fusion",
    "average fusion": "average-fusion",
    "single subband": "single-subband",
    "MS-GLCM": "ms-glcm",
    "MGLCM": "mglcm",
}
RECIPES = {
    "grid": StudyKind("Every selector and classifier", Plan(), variants=_WITHOUT_COUNT),
    "radiomics-ensemble": StudyKind(
        "Paper: radiomics ensemble",
        Plan(classifiers=tuple(CLASSIFIERS)[:6]),
        FeatureRequest("radiomics", sequences=["t1ce", "flair"]),
        variants=_WITHOUT_COUNT,
    ),
    "wavelet-svm": StudyKind(
        "Paper: wavelet co-occurrence",
        Plan(("all",), ("svm-linear",)),
        FeatureRequest("wavelet"),
        variants={
            "leave-one-out": Variant(leave_one_out=True),
            **{f"level {levels}": Variant({"levels": levels}) for levels in (1, 3)},
            **{
                f"{ROLE_TITLES[name]} alone": Variant({"variant": "each-sequence"}, f"^{name}_")
                for name in SEQUENCES
            },
            **{title: Variant({"variant": name}) for title, name in _OTHER_WAVELETS.items()},
        },
    ),
    "complex-network": StudyKind(
        "Paper: complex network",
        Plan(("pca",), ("svm-rbf", "forest", "logistic", "naive-bayes", "knn")),
        FeatureRequest("network"),
        columns=_PAPERS_THREE,
        variants={
            **{
                f"{ROLE_TITLES[name]} alone": Variant(columns=f"^{name}_network_{_PAPERS_THREE}")
                for name in ("t2", "flair")
            },
            "all five measures": Variant(columns="_network_"),
        },
        shows_slice_leak=True,
    ),
    "alexnet-gru": StudyKind("Paper: AlexNet and BiGRU", None),
}
