import datetime

import numpy as np
import openpyxl
import pytest

from engine.errors import InputError
from engine.tables.sheets import header_of
from engine.workflows.studies.request import StudyRequest
from engine.workflows.studies.table_subjects import table_subjects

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
