"""Features' names in plain words."""

import re

from engine.imaging.naming import ROLE_TITLES

_MEASURES = {
    "MeshVolume": "volume by its surface",
    "VoxelVolume": "volume",
    "SurfaceVolumeRatio": "surface for its volume",
    "Sphericity": "roundness",
    "Maximum3DDiameter": "longest diameter",
    "Maximum2DDiameterSlice": "longest axial diameter",
    "Maximum2DDiameterColumn": "longest coronal diameter",
    "Maximum2DDiameterRow": "longest sagittal diameter",
    "Elongation": "width for its length",
    "Flatness": "thickness for its length",
    "Minimum": "darkest value",
    "Maximum": "brightest value",
    "10Percentile": "brightness of the darkest tenth",
    "90Percentile": "brightness of the brightest tenth",
    "Mean": "mean brightness",
    "Median": "median brightness",
    "RootMeanSquared": "overall brightness",
    "Energy": "summed brightness",
    "TotalEnergy": "summed brightness by volume",
    "Range": "range of brightness",
    "InterquartileRange": "middle spread of brightness",
    "Variance": "variance of brightness",
    "MeanAbsoluteDeviation": "mean spread of brightness",
    "RobustMeanAbsoluteDeviation": "spread of brightness without extremes",
    "Skewness": "lean towards bright values",
    "Kurtosis": "weight of extreme values",
    "Entropy": "variety of brightness",
    "Uniformity": "evenness of brightness",
    "Contrast": "contrast between neighbours",
    "Correlation": "likeness of neighbours",
    "Autocorrelation": "joint brightness of neighbours",
    "JointAverage": "mean grey level",
    "SumAverage": "mean grey level of pairs",
    "SumSquares": "variance of grey levels",
    "SumVariance": "variance among pairs",
    "ClusterTendency": "variance among pairs",
    "ClusterShade": "lean towards bright pairs",
    "ClusterProminence": "weight of extreme pairs",
    "SumEntropy": "variety of pairs' brightness",
    "JointEntropy": "randomness of texture",
    "JointEnergy": "orderliness of texture",
    "MaximumProbability": "share of the commonest pair",
    "DifferenceAverage": "mean step between neighbours",
    "DifferenceVariance": "variance of steps between neighbours",
    "DifferenceEntropy": "variety of steps between neighbours",
    "InverseVariance": "share of small steps",
    **{name: f"smoothness ({name})" for name in ("Id", "Idn", "Idm", "Idmn")},
    **{name: f"predictability of neighbours ({name})" for name in ("Imc1", "Imc2")},
    "MeanDegree": "links between alike windows",
    "MeanShortestPath": "path length between windows",
    "MeanIntensity": "mean brightness of windows",
    "MeanBetweenness": "centrality of windows",
    "SubgraphEntropy": "fragmentation",
}
_GROUPS = {"glrlm": "streaks", "glszm": "patches", "gldm": "neighbourhoods"}
_EMPHASIS = re.compile(
    r"(Short|Long|Small|Large)?(?:Run|Area|Dependence)?(?:(Low|High)GrayLevel)?(?:Run|Zone)?Emphasis"
)
_WITH_FAMILY = re.compile(
    r"(?:(?P<image>.*)_)?(?P<family>shape|firstorder|glcm|glrlm|glszm|gldm|ngtdm|network)_(?P<measure>\w+)"
)
_OF_WAVELET_SET = re.compile(r"(?P<image>.+_(?:level|sigma|distance)[\w-]+?)_(?P<measure>[A-Z]\w+)")
_PARTS = (
    (r"original", ""),
    (r"log-sigma-(\d+)-0-mm-3D", r"blobs of \1 mm"),
    (r"wavelet-LLL", "smoothed"),
    (r"wavelet-(\w+)", r"\1 detail"),
    (r"level(\d)-(\w+)", r"level \1 \2 detail"),
    (r"sigma-(\d+)-mm", r"smoothed by \1 mm"),
    (r"distance-(\d+)", r"\1 voxels apart"),
    (r"fused", "Fused"),
)


def plain_name(column: str) -> str:
    """Such as 'T1ce, blobs of 3 mm: mean brightness'. Names of other kinds only lose their underscores."""
    match = _WITH_FAMILY.fullmatch(column) or _OF_WAVELET_SET.fullmatch(column)
    if match is None:
        return column.replace("_", " ")
    measure = _measure(match.groupdict().get("family", ""), match["measure"])
    words = [_image_words(part) for part in (match["image"] or "").split("_")]
    image = " ".join(word for word in words if word)
    return f"{image}: {measure}" if image else measure.capitalize()


def _image_words(part: str) -> str:
    for pattern, words in _PARTS:
        if match := re.fullmatch(pattern, part):
            return match.expand(words)
    return ROLE_TITLES.get(part, part)


def _measure(family: str, name: str) -> str:
    spelt = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower().replace("gray", "grey")
    if family == "ngtdm":
        return f"{spelt} (NGTDM)"
    if family not in _GROUPS:
        return _MEASURES.get(name, spelt)
    groups = _GROUPS[family]
    if emphasis := _EMPHASIS.fullmatch(name):
        size, level = emphasis.groups()
        kind = [(size or "").lower(), {"Low": "dark", "High": "bright"}.get(level, "")]
        return f"share of {' '.join(filter(None, kind))} {groups}"
    about = "brightness" if name.startswith("GrayLevel") else "size"
    for ending, text in (
        ("NonUniformityNormalized", f"sameness in {about} of {groups}"),
        ("NonUniformity", f"number of {groups} alike in {about}"),
        ("Variance", f"variance in {about} of {groups}"),
        ("Entropy", f"variety of {groups}"),
        ("Percentage", f"fineness of {groups}"),
    ):
        if name.endswith(ending):
            return text
    return spelt
