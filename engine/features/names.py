"""The features' names, in the order in which they are computed. Radiomics' are PyRadiomics' own."""

from itertools import product

SHAPE = (
    *("MeshVolume", "VoxelVolume", "SurfaceArea", "SurfaceVolumeRatio", "Sphericity", "Maximum3DDiameter"),
    *("Maximum2DDiameterSlice", "Maximum2DDiameterColumn", "Maximum2DDiameterRow"),
    *("MajorAxisLength", "MinorAxisLength", "LeastAxisLength", "Elongation", "Flatness"),
)
FIRST_ORDER = (
    *("Minimum", "10Percentile", "Median", "90Percentile", "Maximum", "InterquartileRange", "Range"),
    *("Mean", "Variance", "Skewness", "Kurtosis", "MeanAbsoluteDeviation", "RobustMeanAbsoluteDeviation"),
    *("RootMeanSquared", "Energy", "TotalEnergy", "Entropy", "Uniformity"),
)
GLCM = (
    *("JointAverage", "SumSquares", "Autocorrelation", "Correlation"),
    *("ClusterTendency", "ClusterShade", "ClusterProminence", "SumEntropy"),
    *("Contrast", "DifferenceAverage", "DifferenceVariance", "DifferenceEntropy"),
    *("Id", "Idn", "Idm", "Idmn", "InverseVariance"),
    *("JointEnergy", "JointEntropy", "MaximumProbability", "Imc1", "Imc2"),
)
CO_OCCURRENCE = (*GLCM, "SumAverage", "SumVariance")
HARALICK = ("Contrast", "Correlation", "Idm", "SumAverage", "SumVariance", "SumEntropy", "DifferenceVariance")
"""The seven of the wavelet paper."""

# Runs, zones and dependence share sixteen formulas. None is one that a family leaves out.
_GROUP_MEASURES = (
    ("ShortRunEmphasis", "SmallAreaEmphasis", "SmallDependenceEmphasis"),
    ("LongRunEmphasis", "LargeAreaEmphasis", "LargeDependenceEmphasis"),
    ("LowGrayLevelRunEmphasis", "LowGrayLevelZoneEmphasis", "LowGrayLevelEmphasis"),
    ("HighGrayLevelRunEmphasis", "HighGrayLevelZoneEmphasis", "HighGrayLevelEmphasis"),
    ("ShortRunLowGrayLevelEmphasis", "SmallAreaLowGrayLevelEmphasis", "SmallDependenceLowGrayLevelEmphasis"),
    (
        "ShortRunHighGrayLevelEmphasis",
        "SmallAreaHighGrayLevelEmphasis",
        "SmallDependenceHighGrayLevelEmphasis",
    ),
    ("LongRunLowGrayLevelEmphasis", "LargeAreaLowGrayLevelEmphasis", "LargeDependenceLowGrayLevelEmphasis"),
    (
        "LongRunHighGrayLevelEmphasis",
        "LargeAreaHighGrayLevelEmphasis",
        "LargeDependenceHighGrayLevelEmphasis",
    ),
    ("GrayLevelNonUniformity",) * 3,
    ("GrayLevelNonUniformityNormalized", "GrayLevelNonUniformityNormalized", None),
    ("RunLengthNonUniformity", "SizeZoneNonUniformity", "DependenceNonUniformity"),
    tuple(f"{size}NonUniformityNormalized" for size in ("RunLength", "SizeZone", "Dependence")),
    ("RunPercentage", "ZonePercentage", None),
    ("GrayLevelVariance",) * 3,
    ("RunVariance", "ZoneVariance", "DependenceVariance"),
    ("RunEntropy", "ZoneEntropy", "DependenceEntropy"),
)
GROUP_FAMILIES = dict(zip(("glrlm", "glszm", "gldm"), zip(*_GROUP_MEASURES, strict=True), strict=True))

BANDS = tuple(map("".join, product("LH", repeat=3)))
"""Low or high along x, y and z. All but the first are details."""
LOG_SIGMAS_MM = (3, 5)
RADIOMICS_IMAGES = (
    "original",
    *(f"log-sigma-{sigma}-0-mm-3D" for sigma in LOG_SIGMAS_MM),
    *(f"wavelet-{band}" for band in BANDS),
)
OF_EACH_IMAGE = (
    *(f"firstorder_{name}" for name in FIRST_ORDER),
    *(f"glcm_{name}" for name in GLCM),
    *(f"{family}_{name}" for family, names in GROUP_FAMILIES.items() for name in names if name),
)
RADIOMICS = (
    *(f"original_shape_{name}" for name in SHAPE),
    *(f"{image}_{name}" for image in RADIOMICS_IMAGES for name in OF_EACH_IMAGE),
)
NETWORK = ("MeanDegree", "MeanShortestPath", "MeanIntensity", "MeanBetweenness", "SubgraphEntropy")
