import numpy as np
from scipy import ndimage

from engine.segmenters.postprocessing import Cleaning, to_labels


def labels(cleaning):
    chances = np.float32([[1, 1, 1, 1, 0, 1, 0, 1], [0, 1, 1, 0, 0, 0, 0, 0], [0, 0, 1, 0, 0, 0, 0, 0]])
    brain = np.arange(8).reshape(1, 1, 8) < 7
    return (
        to_labels(dict(zip(("WT", "TC", "ET"), chances.reshape(3, 1, 1, 8), strict=True)), brain, cleaning)
        .ravel()
        .tolist()
    )


def test_regions_nest_and_stay_in_the_brain():
    assert labels(Cleaning()) == [2, 1, 3, 2, 0, 2, 0, 0]


def test_specks_go_and_a_trace_of_enhancement_is_core():
    assert labels(Cleaning(least_lesion_mm3=2, least_enhancing_mm3=2)) == [2, 1, 1, 2, 0, 0, 0, 0]


def test_smoothing_a_crop_is_smoothing_the_whole():
    chances = np.random.default_rng(0).uniform(0, 0.39, (3, 30, 30, 30))
    chances[:, 10:18, 12:20, 9:15] += 0.4
    mask = to_labels(
        {"WT": chances[0]}, np.ones((30, 30, 30), bool), Cleaning(smoothing_mm=0.8, threshold=0.4)
    )
    assert np.array_equal(mask > 0, ndimage.gaussian_filter(chances[0], 0.8, radius=2) > 0.4)


def test_a_small_piece_stays_if_it_enhances_or_the_model_is_sure():
    whole = np.float32([[[0.6, 0, 0.9, 0, 0.6, 0, 0.6, 0.99, 0, 0.6, 0.9]]])
    enhancing = np.float32(np.arange(11) == 4).reshape(whole.shape)
    mask = to_labels({"WT": whole, "ET": enhancing}, whole >= 0, Cleaning(least_doubtful_mm3=2))
    assert mask.ravel().tolist() == [0, 0, 2, 0, 3, 0, 2, 2, 0, 0, 0]
