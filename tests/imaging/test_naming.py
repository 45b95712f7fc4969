import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.imaging.naming import case_of_mask, role_of

NAMES = {
    "t1": ["t1", "t1n", "T1w", "t1_pre", "t1_precontrast", "T1_mprage", "t1_post_op"],
    "t1ce": ["t1ce", "t1c", "t1gd", "t1_post", "T1+C", "t1_mprage_post", "ce-gad_T1w", "t1_ce"],
    "t2": ["t2", "t2w", "t2_tse"],
    "flair": ["flair", "t2f", "t2_flair", "T2-FLAIR", "flair_t2"],
    "reference": ["seg", "segm", "gt", "mask", "label", "t1ce_seg", "flair_mask"],
    None: ["dwi", "brain_mask", "t2star", "t1ce_prediction"],
}
PREFIXES = [
    "",
    "BraTS-SSA-00007-000-",
    "TCGA-02-0011_1998.02.01_",
    "sub-01_",
    "Patient 7 ",
    "001",
    "Predrag_",
]


@pytest.mark.parametrize(("role", "word"), [(role, word) for role, words in NAMES.items() for word in words])
@given(prefix=st.sampled_from(PREFIXES), recase=st.sampled_from([str, str.upper, str.lower]))
def test_names_in_use(role, word, prefix, recase):
    assert role_of(recase(f"{prefix}{word}.nii.gz")) == role


def test_a_prefix_may_hold_another_roles_word():
    assert (role_of("GT-3_t1.nii"), role_of("T2-study_07_t1.nii")) == ("t1", "t1")


@pytest.mark.parametrize(
    ("name", "case"), [("a_1_seg.nii.gz", "a_1"), ("a-1.nii", "a-1"), ("A_pred.nii", "A"), ("seg.nii", "")]
)
def test_case_of_mask(name, case):
    assert case_of_mask(name) == case
