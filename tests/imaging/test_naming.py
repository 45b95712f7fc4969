# ruff: noqa: RUF001
import pytest

from engine.imaging.naming import case_of_mask, read_description, read_file_name, role_of, sequence_in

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


DESCRIPTIONS = {
    "t1": (
        "AX T1 W/O CONTRAST; T1 NO GAD; T1 senza mdc; T1 SIN GD; T1 vor KM; T1 avant gado; T1 POST FOSSA; "
        "Ax_T1_FLAIR; FLAIR T1; T1 sem contraste; T1 zonder contrast; T1 ohne KM; T1 bez kontrastu; T1 S/C; "
        "T1 non-contrast; T1 noncon; T1 unenhanced; T1 PRE-GAD; pre gd T1; T1 -C; T1 (C-); T1 kontrastsiz; "
        "T1 без контраста; T1平扫; T1 post-op; T1 post surgery; sT1W_3D_TFE; 3D MPRAGE; T1 prä KM; T1pre; "
        "t1_tirm_tra_dark-fluid; "
        "T1 sans injection; T1 nativ; T1 w/wo contrast; T1 FOV 24 cm; "
        "T1 w/out contrast; T1 WOUT GAD; T1 GAD-; T1 Gd(-); T1 CE (-); T1 contrast-free; T1 ohne i.v. KM; "
        "T1 sin medio de contraste; T1 sans produit de contraste; T1 senza mezzo di contrasto; "
        "AX T1 wo gad"
    ),
    "t1ce": (
        "T1 CON CONTRASTE; T1 mit Kontrast; T1 POSTGAD; T1 Dotarem; T1 POST GD FLAIR; T1 après gado; "
        "+C AX T1; "
        "T1 C+; POST AX T1; T1 W/ CONTRAST; T1 con mdc; t1_mprage_sag_KM; T1 Gadovist; T1 с контрастом; "
        "T1增强; T1postGad; AX T1 +C POST FOSSA; T1 w/o FS post; 3DT1GD; Ax FSPGR BRAVO +C; T1 post-op +C; "
        "T1 kontrastlı; T1 na contrast; ceT1; T1 pós contraste; T1 +; AX T1 WITH"
    ),
    "t2": "t2tra; AxT2 FRFSE; T2 POST GD; eT2W_TSE; t2_space_sag; PD T2",
    "flair": "AxFLAIR; T2FLAIR; t2_tirm_tra_dark-fluid; FLAIR +C; 3DFLAIR; t2_spc_da-fl_sag; T2 SPACE FLAIR",
}
OTHER_KINDS = (
    "3D FIESTA; t2_ci3d_tra; CISS; gre_field_mapping; B0 map; T1 map; T2 star; T2* GRE; "
    "T1 SUB; AAHead_Scout; "
    "Ax T2 GRE; T2W FFE; T1 localizer; ep2d_diff_b1000; T1 DCE; t1gd_subtraction; T2_SWI"
)


@pytest.mark.parametrize(("role", "word"), [(role, word) for role, words in NAMES.items() for word in words])
def test_names_in_use(role, word):
    for prefix in PREFIXES:
        name = f"{prefix}{word}.nii.gz"
        assert {role_of(name), role_of(name.upper()), role_of(name.lower())} == {role}, name


@pytest.mark.parametrize("role", DESCRIPTIONS)
def test_a_description_reads_the_same_as_a_series_and_as_a_file(role):
    for text in DESCRIPTIONS[role].split("; "):
        assert read_description(text).role == role, text
        assert role_of(f"p07_{text.replace('/', '_').replace(' ', '_')}.nii.gz") == role, text


def test_other_kinds_of_scan_are_known_and_a_silent_name_is_not():
    for text in OTHER_KINDS.split("; "):
        assert read_description(text).other_kind, text
        assert read_file_name(f"p07_{text}.nii").other_kind, text
    for name in ("IM_0003.nii", "x_fla_bet.nii", "CT1.nii.gz", "sub-01_image.nii", "SET1.nii"):
        assert read_file_name(name) == read_file_name("")


@pytest.mark.parametrize(
    ("name", "role"),
    [
        ("flair_to_t1", "flair"),
        ("T2_in_T1ce", "t2"),
        ("KM_t1", "t1"),
        ("FA_012_t1", "t1"),
        ("DTI-study_07_t1", "t1"),
        ("x_segmentations", "reference"),
        ("x_GlistrBoost_ManuallyCorrected", "reference"),
        ("Segmentation.seg", "reference"),
        ("mask_t1_post", "reference"),
        ("x_tumormask", "reference"),
        ("x_GlistrBoost", None),
        ("x_automated_approx_segm", None),
        ("x_brain_parenchyma_segmentation", None),
    ],
)
def test_what_archives_call_their_files(name, role):
    assert role_of(f"{name}.nii.gz") == role


def test_a_mask_of_one_label_says_which():
    labels = {
        "mask_edema": "edema",
        "mask_enhancing": "enhancing",
        "p1_non-enhancing_mask": "non enhancing",
        "p1_seg_ET": "et",
        "necrosis": "necrosis",
        "IDH_wt_seg": None,
        "p1_tumor_segmentation": None,
    }
    readings = {name: read_file_name(f"{name}.nii.gz") for name in labels}
    assert {reading.role for reading in readings.values()} == {"reference"}
    assert {name: reading.label for name, reading in readings.items()} == labels
    assert (sequence_in("mask_enhancing.nii"), sequence_in("mask_t1_post.nii")) == (None, "t1ce")


def test_a_prefix_may_hold_another_roles_word():
    assert (role_of("GT-3_t1.nii"), role_of("T2-study_07_t1.nii")) == ("t1", "t1")


@pytest.mark.parametrize(
    ("name", "case"),
    [
        ("a_1_seg.nii.gz", "a_1"),
        ("a-1.nii", "a-1"),
        ("A_pred.nii", "A"),
        ("seg.nii", ""),
        ("c1_mask_edema.nii", "c1"),
        ("c1_ET_seg.nii", "c1"),
        ("c1_seg.seg.nrrd", "c1"),
    ],
)
def test_case_of_mask(name, case):
    assert case_of_mask(name) == case
