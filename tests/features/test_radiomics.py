import csv

import nibabel as nib
import numpy as np
import pytest
import pywt
import SimpleITK
from hypothesis import given
from hypothesis import strategies as st

from engine.features import filters
from engine.features.names import BANDS
from engine.features.tumour import Scan
from tests.features.support import case_of, features, random_case
from tests.support import load, read_folder, shared

AS_STORED = {"standardise": False}
# IBSI's tag for each feature whose definition is the same.
IBSI = {
    "shape": "MeshVolume=morph_volume VoxelVolume=morph_vol_approx SurfaceArea=morph_area_mesh "
    "SurfaceVolumeRatio=morph_av Sphericity=morph_sphericity Maximum3DDiameter=morph_diam "
    "Elongation=morph_pca_elongation Flatness=morph_pca_flatness",
    "firstorder": "Mean=stat_mean Variance=stat_var Skewness=stat_skew Median=stat_median Minimum=stat_min "
    "10Percentile=stat_p10 90Percentile=stat_p90 Maximum=stat_max InterquartileRange=stat_iqr "
    "Range=stat_range MeanAbsoluteDeviation=stat_mad RobustMeanAbsoluteDeviation=stat_rmad "
    "Energy=stat_energy RootMeanSquared=stat_rms Entropy=ih_entropy Uniformity=ih_uniformity",
    "glcm": "MaximumProbability=joint_max JointAverage=joint_avg SumSquares=joint_var "
    "JointEntropy=joint_entr DifferenceAverage=diff_avg DifferenceVariance=diff_var "
    "DifferenceEntropy=diff_entr SumEntropy=sum_entr JointEnergy=energy Contrast=contrast Id=inv_diff "
    "Idn=inv_diff_norm Idm=inv_diff_mom Idmn=inv_diff_mom_norm InverseVariance=inv_var Correlation=corr "
    "Autocorrelation=auto_corr ClusterTendency=clust_tend ClusterShade=clust_shade "
    "ClusterProminence=clust_prom Imc1=info_corr1 Imc2=info_corr2",
    "glrlm": "ShortRunEmphasis=sre LongRunEmphasis=lre LowGrayLevelRunEmphasis=lgre "
    "HighGrayLevelRunEmphasis=hgre ShortRunLowGrayLevelEmphasis=srlge ShortRunHighGrayLevelEmphasis=srhge "
    "LongRunLowGrayLevelEmphasis=lrlge LongRunHighGrayLevelEmphasis=lrhge GrayLevelNonUniformity=glnu "
    "GrayLevelNonUniformityNormalized=glnu_norm RunLengthNonUniformity=rlnu "
    "RunLengthNonUniformityNormalized=rlnu_norm RunPercentage=r_perc GrayLevelVariance=gl_var "
    "RunVariance=rl_var RunEntropy=rl_entr",
    "glszm": "SmallAreaEmphasis=sze LargeAreaEmphasis=lze LowGrayLevelZoneEmphasis=lgze "
    "HighGrayLevelZoneEmphasis=hgze SmallAreaLowGrayLevelEmphasis=szlge SmallAreaHighGrayLevelEmphasis=szhge "
    "LargeAreaLowGrayLevelEmphasis=lzlge LargeAreaHighGrayLevelEmphasis=lzhge GrayLevelNonUniformity=glnu "
    "GrayLevelNonUniformityNormalized=glnu_norm SizeZoneNonUniformity=zsnu "
    "SizeZoneNonUniformityNormalized=zsnu_norm ZonePercentage=z_perc GrayLevelVariance=gl_var "
    "ZoneVariance=zs_var ZoneEntropy=zs_entr",
    "gldm": "SmallDependenceEmphasis=lde LargeDependenceEmphasis=hde LowGrayLevelEmphasis=lgce "
    "HighGrayLevelEmphasis=hgce SmallDependenceLowGrayLevelEmphasis=ldlge "
    "SmallDependenceHighGrayLevelEmphasis=ldhge LargeDependenceLowGrayLevelEmphasis=hdlge "
    "LargeDependenceHighGrayLevelEmphasis=hdhge GrayLevelNonUniformity=glnu DependenceNonUniformity=dcnu "
    "DependenceNonUniformityNormalized=dcnu_norm GrayLevelVariance=gl_var DependenceVariance=dc_var "
    "DependenceEntropy=dc_entr",
}
TAGS = {"glcm": "cm_{}_3D_avg", "glrlm": "rlm_{}_3D_avg", "glszm": "szm_{}_3D", "gldm": "ngl_{}_3D"}


def table(name):
    return list(csv.DictReader(shared(name).read_text("utf-8").splitlines()))


@pytest.mark.parametrize(
    "column",
    ["Brats18_CBICA_AWG_1/t1ce", "Brats18_CBICA_AWG_1/flair", "Brats17_2013_0_1/t1ce", "TCGA-02-0047/flair"],
)
def test_all_960_match_pyradiomics_on_real_scans(column):
    name, sequence = column.split("/")
    found = features(read_folder(shared(f"sample/{name}")), "radiomics", [sequence])
    expected = table("reference/radiomics/expected_960.csv")
    assert len(found) == len(expected) + 1 == 961
    for row in expected:
        tolerance = 2e-2 if row["feature"].startswith("log") else 1e-6
        assert found[f"{sequence}_{row['feature']}"] == pytest.approx(float(row[column]), tolerance), row


@pytest.mark.parametrize("name", ["brain1", "brain2"])
def test_pyradiomics_own_baselines(name):
    image, label = (
        SimpleITK.ReadImage(shared(f"reference/pyradiomics/{name}_{part}.nrrd"))
        for part in ("image", "label")
    )
    inside, scan = SimpleITK.GetArrayFromImage(label) == 1, SimpleITK.GetArrayFromImage(image)
    found = features(
        case_of(inside, image.GetSpacing()[::-1], t1=scan), "radiomics", **AS_STORED, bin_width=25, shift=2000
    )
    expected = {
        row["featureName"]: float(row[name])
        for family in IBSI
        for row in table(f"reference/pyradiomics/baseline_{family}.csv")
        if f"t1_{row['featureName']}" in found
    }
    assert len(expected) == 100
    assert {name: found[f"t1_{name}"] for name in expected} == pytest.approx(expected, rel=1e-3)


def test_the_ibsi_phantom():
    scan, inside = (load(shared(f"reference/ibsi/{name}.nii.gz")).T for name in ("phantom", "mask"))
    found = features(case_of(inside > 0, (2, 2, 2), t1=scan), "radiomics", **AS_STORED, bin_width=1, shift=0)
    rows = {row["tag"]: row for row in table("reference/ibsi/ibsi1_digital_phantom_reference.csv")}
    for family, pairs in IBSI.items():
        for name, tag in (pair.split("=") for pair in pairs.split()):
            row, value = rows[TAGS.get(family, "{}").format(tag)], found[f"t1_original_{family}_{name}"]
            assert float(f"{value:.3g}") == pytest.approx(float(row["value"]), abs=float(row["tolerance"])), (
                name
            )
    assert found["t1_original_firstorder_Kurtosis"] - 3 == pytest.approx(-0.355, abs=5e-4)
    # IBSI divides the covariance by one voxel fewer.
    for name, expected in (("Major", 11.4), ("Minor", 9.31), ("Least", 8.54)):
        assert found[f"t1_original_shape_{name}AxisLength"] * (74 / 73) ** 0.5 == pytest.approx(
            expected, 2e-3
        )


def test_the_ibsi_wavelet_response():
    sphere, expected = (
        nib.load(shared(f"reference/ibsi/ibsi2/{name}.nii.gz")).get_fdata().T
        for name in ("sphere", "6_a_1-ValidCRM")
    )
    bands = dict(filters.subbands(Scan(sphere), tuple(map(slice, (0, 0, 0), sphere.shape)), "coif1", 1))
    assert np.abs(bands["HHL"] - expected).max() < 0.01 * np.ptp(expected)


BOXES = st.tuples(
    *[st.builds(lambda start, size: slice(start, start + size), st.integers(0, 6), st.integers(1, 9))] * 3
)


@given(BOXES, st.sampled_from([3, 5]))
def test_a_box_of_the_log_is_that_of_itks_whole_image(box, sigma):
    data, spacing = np.random.default_rng(0).normal(size=(15, 40, 70)).cumsum(2), np.array([5, 0.8, 1.1])
    image = SimpleITK.GetImageFromArray(data)
    image.SetSpacing(spacing[::-1].tolist())
    expected = SimpleITK.GetArrayFromImage(SimpleITK.LaplacianRecursiveGaussian(image, sigma, True))
    found = filters.laplacian_of_gaussian(Scan(data), box, sigma, spacing)
    assert np.abs(found - expected[box]).max() < 1e-3 * expected.std()


@given(BOXES)
def test_a_box_of_the_wavelets_is_that_of_the_whole_image_even_at_its_edges(box):
    data = np.random.default_rng(0).normal(size=(15, 40, 31))
    [expected] = pywt.swtn(np.pad(data, [(0, 1), (0, 0), (0, 1)], "wrap"), "coif1", 1, axes=(2, 1, 0))
    found = dict(filters.subbands(Scan(data), box, "coif1", 1, BANDS))
    assert tuple(found) == BANDS
    for name, band in found.items():
        assert band == pytest.approx(expected[name.replace("L", "a").replace("H", "d")][box])


def test_a_flat_cuboid_and_the_lesions_that_count():
    inside = np.zeros((12, 20, 30), bool)
    inside[1:4, 2:7, 3:13] = True
    found = features(case_of(inside, (2, 1, 1), t1=np.full(inside.shape, 7)), "radiomics", **AS_STORED)
    expected = {
        "shape_VoxelVolume": 300,
        "shape_Maximum2DDiameterSlice": np.hypot(10, 4),
        "shape_MajorAxisLength": 4 * (99 / 12) ** 0.5,
        "firstorder_Skewness": 0,
        "firstorder_Entropy": 0,
        "glcm_Correlation": 1,
        "glszm_LargeAreaEmphasis": 150**2,
    }
    assert {name: found[f"t1_original_{name}"] for name in expected} == pytest.approx(expected)

    inside[6:8, 10:15, 20:25] = inside[10, 1:8, 1:8] = True  # 0.1 ml, and 0.098
    case = case_of(inside, (2, 1, 1), t1=np.random.default_rng(0).random(inside.shape))
    assert features(case, "radiomics")["lesion_count"] == 2
    assert features(case, "radiomics", least_lesion_ml=0.002)["lesion_count"] == 3


def test_too_many_grey_levels_are_missing_values():
    assert np.isnan(list(features(random_case(0), "radiomics", bin_width=1e-6).values())).all()
