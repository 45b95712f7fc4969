import datetime

import numpy as np
import openpyxl
import pytest

from engine.errors import InputError
from engine.tables.repeated_rows import copied_rows
from engine.tables.sheets import header_of
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.subjects.table import table_subjects
from tests.support import shared

HEADER = ["Patient ID", "Grade", "size", "glcm_Id"]
ROWS = [[f"p{at}", ("LGG", "HGG")[at % 2], 1234.5 + at * at, -0.25 * (at % 7)] for at in range(12)]


def written(path, header=HEADER, rows=ROWS, delimiter=",", number=str, before=""):
    lines = [
        delimiter.join(cell if isinstance(cell, str) else number(cell) for cell in row)
        for row in (header, *rows)
    ]
    path.write_text(before + "\r\n".join(lines), "utf-8")
    return path


def read(path, **options):
    return table_subjects(StudyRequest("grade", table=str(path), **options))


def workbook(path, rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet()
    for row in (["Our cohort"], [], *rows):
        sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize(
    "save",
    [
        lambda folder: written(folder / "t.csv", before="\ufeffOur cohort\n\n"),
        lambda folder: written(
            folder / "t.csv", delimiter=";", number=lambda one: str(one).replace(".", ",")
        ),
        lambda folder: written(folder / "t.csv", number=lambda one: f'"{one:,}"'.replace("-", "\u2212")),
        lambda folder: written(folder / "t.tsv", delimiter="\t", number=lambda one: f" {one:E} "),
        lambda folder: written(folder / "t.csv", number=lambda one: f"({-one})" if one < 0 else str(one)),
        lambda folder: workbook(folder / "t.xlsx", [HEADER, *ROWS]),
    ],
)
def test_tables_as_people_save_them(tmp_path, save):
    found = read(path := save(tmp_path))
    assert (found.classes, found.samples.columns) == (["LGG", "HGG"], ["size", "glcm_Id"])
    assert found.samples.values.tolist() == [row[2:] for row in ROWS]
    assert found.samples.labels.tolist() == [0, 1] * 6
    assert header_of(path.read_bytes(), path.name) == HEADER


def test_gaps_are_kept_for_the_fold_and_unfit_columns_are_dropped_and_all_are_listed(tmp_path):
    extra = ["Seen", "Site", "Serial", "WHO", "Sex"]
    rows = [
        [*row, datetime.date(2024, 1, 1 + at), 3, 100 + at, 2 + 2 * (at % 2), "FfM"[at % 3]]
        for at, row in enumerate(ROWS)
    ]
    rows[0][2], rows[1][2], rows[2][3], rows[3][3], rows[4][1] = "#DIV/0!", None, "inf", "<0.1", None
    found = read(workbook(tmp_path / "t.xlsx", [HEADER + extra, *rows]))
    assert found.samples.columns == ["size", "glcm_Id", "Sex = M"]
    assert np.argwhere(np.isnan(found.samples.values)).tolist() == [[0, 0], [1, 0], [2, 1], [3, 1]]
    notes = " ".join(found.notes)
    for words in (
        "dates: Seen",
        "constant: Site",
        "identifiers: Serial",
        "it): WHO",
        "4 gaps",
        "'<0.1'",
        "no Grade: line 8",
    ):
        assert words in notes
    assert "WHO" in read(tmp_path / "t.xlsx", keep=["who"], drop=["size"]).samples.columns


def test_repeated_patients_and_repeated_rows_are_one_patient(tmp_path):
    values = np.random.default_rng(0).random((14, 10)).tolist()
    rows = [[f"p{at}", at % 2, *row] for at, row in enumerate(values)]
    rows[2][0], rows[3][2:] = "p0", values[1]
    patients = read(written(tmp_path / "t.csv", ["subject", "grade", *"abcdefghij"], rows)).samples.patients
    assert patients[:5].tolist() == ["p0", "p1", "p0", "p1", "p4"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (ROWS[::2], "one class only, LGG"),
        (ROWS[:9], "too few patients: HGG has 4"),
        ([], "no rows"),
        ([[*row[:2], 1, 1] for row in ROWS], "no column that can be a feature"),
        ([[*row[:2], '"1,234"', at] for at, row in enumerate(ROWS)], "line 2, has 1,234, whose comma"),
        ([*ROWS, ["q", "HGG", '"1,5"', 0]], "1234.5 in line 2, but 1,5 in line 14"),
    ],
)
def test_what_cannot_be_studied_is_named(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(written(tmp_path / "t.csv", rows=rows))


def test_a_damaged_workbook(tmp_path):
    with pytest.raises(InputError, match="damaged"):
        read(written(tmp_path / "t.xlsx"))


def repeated(path, names, *, likeness=0.1, features=4, **options):
    """Noise: 30 patients with four rows each. `names` has a function for the cells of each column."""
    rng = np.random.default_rng(0)
    own = rng.normal(size=(30, features))
    rows = [
        [
            patient % 2,
            *(cell(patient, visit) for cell in names.values()),
            *(own[patient] + rng.normal(0, likeness, features)),
        ]
        for patient in range(30)
        for visit in range(4)
    ]
    return read(
        written(path / "t.csv", ["grade", *names, *(f"f{at}" for at in range(features))], rows), **options
    )


def code(patient, visit):
    return f"X{patient * 7919 % 1000}"


def first_row_only(patient, visit):
    return "" if visit else code(patient, visit)


@pytest.mark.parametrize("likeness", [0.1, 5])
@pytest.mark.parametrize(
    "names",
    [
        {"BraTS21ID": lambda patient, visit: f"{patient * 31:05}"},
        {"Pseudonym": code},
        {"qzx": code},
        {"qzx": lambda patient, visit: 1000 + patient * 37},
        {"Patient ID": first_row_only},
        {"qzx": first_row_only},
        {"id": lambda patient, visit: 4 * patient + visit, "donor": code},
        {"donor": code, "age": lambda patient, visit: 40 + patient % 22},
        {"patient": code, "scan id": lambda patient, visit: f"S{patient}-{visit // 2}"},
    ],
)
def test_any_identifier_that_repeats_groups_the_rows(tmp_path, names, likeness):
    found = repeated(tmp_path, names, likeness=likeness)
    assert (found.samples.patients[::4] == found.samples.patients.reshape(30, 4).T).all()
    assert len(set(found.samples.patients)) == 30
    assert set(found.samples.columns) - {"age"} == {"f0", "f1", "f2", "f3"}


def test_two_identifiers_are_asked_about(tmp_path):
    names = {"donor": code, "Block ID": lambda patient, visit: f"B{(4 * patient + visit) % 41}"}
    with pytest.raises(InputError, match="both 'donor' and 'Block ID' repeat"):
        repeated(tmp_path, names)
    assert len(set(repeated(tmp_path, names, patient_column="donor").samples.patients)) == 30


def test_blank_identifiers_that_cannot_be_merged_cells_are_refused(tmp_path):
    with pytest.raises(InputError, match="blank in 105 of 120 rows, as merged cells"):
        repeated(
            tmp_path, {"Patient ID": lambda patient, visit: "" if visit or patient % 2 else f"p{patient}"}
        )


@pytest.mark.parametrize(("likeness", "patients"), [(0.01, 30), (0.2, 30), (50, 120)])
def test_near_copies_are_one_patient_and_strangers_are_not(tmp_path, likeness, patients):
    found = repeated(
        tmp_path,
        {"age": lambda patient, visit: 30 + (patient * 17 + visit * 11) % 49},
        likeness=likeness,
        features=30,
    )
    assert len(set(found.samples.patients)) == patients
    assert "age" in found.samples.columns


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "patients"), [("glioblastoma_vs_metastasis", 167), ("meningioma_grade", 258)]
)
def test_real_tables_keep_every_patient(name, patients):
    found = table_subjects(StudyRequest("Label", table=str(shared(f"tables/{name}.csv"))))
    assert len(set(found.samples.patients)) == patients
    values = found.samples.values
    assert not any(copied_rows(values[:, :count]) for count in (8, 14, 39, 100))
    rounded_otherwise = values[7] * (1 + np.random.default_rng(0).normal(0, 1e-4, values.shape[1]))
    assert set(copied_rows(np.vstack([values, rounded_otherwise]))) == {(7, patients), (patients, 7)}


def test_none_and_signs_are_values_in_text(tmp_path):
    rows = [
        [
            ("none", "mild", "severe")[at % 3],
            ("none", "ring", "solid", "#N/A", "")[at % 5],
            "+-"[at % 2],
            at**0.5,
        ]
        for at in range(30)
    ]
    found = read(written(tmp_path / "t.csv", ["grade", "enhancement", "IDH", "size"], rows))
    assert (found.classes, len(found.cases)) == (["mild", "none", "severe"], 30)
    assert found.samples.columns == [
        *(f"enhancement = {kind}" for kind in ("none", "ring", "solid")),
        "IDH = -",
        "size",
    ]
    assert found.samples.values[:3, 0].tolist() == [1, 0, 0]
    assert np.isnan(found.samples.values).sum(0).tolist() == [12, 12, 12, 0, 0]


@pytest.mark.parametrize(
    ("names", "asked", "baseline"),
    [
        (["VOLUME_ET", "VOLUME_WT"], None, "VOLUME_WT"),
        (["VOLUME_ET", "VOLUME_WT"], "volume_et", "VOLUME_ET"),
        (["edema_shape_VoxelVolume", "whole_shape_VoxelVolume"], None, "whole_shape_VoxelVolume"),
        (
            ["VOLUME_BRAIN", "VOLUME_WT_OVER_BRAIN", "core volume", "Tumour volume (ml)"],
            None,
            "Tumour volume (ml)",
        ),
    ],
)
def test_the_volume_baseline_is_the_whole_tumours(tmp_path, names, asked, baseline):
    rows = [[at % 2, *np.random.default_rng(at).random(len(names))] for at in range(12)]
    assert read(written(tmp_path / "t.csv", ["grade", *names], rows), volume=asked).volume.name == baseline


@pytest.mark.parametrize(
    "classes",
    [
        "LGG,GBM", "LGG,HGG", "0,1", "2,10", "II,IV", "grade 3,grade 4", "-,+", "none,severe", "no,yes",
        "low-grade glioma,glioblastoma", "meningioma,glioma", "GBM,metastasis",
        "pseudoprogression,progression",
        "non-GBM,GBM", "other,coc2", "low grade,high grade", "IDH-,IDH+",
    ],
)  # fmt: skip
def test_the_graver_class_is_the_positive_one(tmp_path, classes):
    mild, grave = classes.split(",")
    path = written(
        tmp_path / "t.csv", ["grade", "size"], [[(mild, grave)[at % 2], at**0.5] for at in range(12)]
    )
    assert read(path).classes == [mild, grave]
    assert read(path, positive=mild).classes == [grave, mild]
