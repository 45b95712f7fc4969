import datetime

import openpyxl
import pytest

from engine.errors import InputError
from engine.imaging.discovery.search import members_at
from engine.tables.cohort_table import read_cohort_table
from engine.workflows.cases.plan import plan_import


def read(tmp_path, content):
    (tmp_path / "cases.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    table, _ = read_cohort_table(tmp_path / "cases.csv", "cases.csv")
    return {case: row.details for case, row in table.items()}


@pytest.mark.parametrize(
    "text",
    [
        "case,split,date,grade\n007,val,2024-01-31,HGG\n",
        "\ufeffCase;Split;Date;Grade\r\n007;Validation;2024-01-31;HGG\r\n;;;\r\n",
        'Our cohort\n\ncase\tsplit\tdate\tgrade\t\n\n 007 \tval\t2024-01-31 00:00:00\t"HGG"\t',
        'sep=;\n"case";"split";"date";"grade"\n"007";"val";"2024-01-31";"HGG"',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    row = read(tmp_path, text)["007"]
    assert (row["split"], row["scan_date"], row["attributes"]) == (
        "val",
        datetime.date(2024, 1, 31),
        {"grade": "HGG"},
    )


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,split\na,val", "no column named 'case'"),
        ("case,split\na,holdout", "line 2, has the split 'holdout'"),
        ("case,split\na,val\na,test", "line 3, lists the case of line 2 again"),
        ("case,date\na,01/02/2024", "year-month-day"),
        ("case,split\na,#REF!", "spreadsheet error #REF!"),
        ("case,note\na,b,c", "more cells than the header"),
        ('case,note\na,"b\nc,d', "unmatched quote"),
        ("case,split,Split\na,val,test", "two columns named 'split'"),
        ("case;note\na;после операции\nb;без лечения".encode("cp1251"), "CSV UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)


def test_numbers_dates_and_error_cells_read_as_in_the_clean_file(tmp_path):
    clean = read(tmp_path, "case,date,age,site\na,2024-02-01,45.5,007\nb,2024-02-13,,012")
    assert read(tmp_path, "case;date;age;site\na;01.02.2024;45,50;007\nb;13.02.2024;#DIV/0!;012") == clean
    assert read(tmp_path, "case,date,age,site\na,2/1/2024,45.5,007\nb,2/13/2024,#N/A,012") == clean
    book = openpyxl.Workbook()
    for row in (
        ["Cohort"],
        ["Case", "Date", "Age", "Site"],
        ["a", datetime.date(2024, 2, 1), 45.5, "007"],
        ["b", datetime.date(2024, 2, 13), "#N/A", "012"],
    ):
        book.active.append(row)
    book.save(tmp_path / "cases.xlsx")
    table, _ = read_cohort_table(tmp_path / "cases.xlsx", "cases.xlsx")
    assert {case: row.details for case, row in table.items()} == clean


def test_joining_keeps_leading_zeros_and_lists_what_is_left_over(tmp_path):
    for name in ("007", "008"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "t1.nii").touch()
    (tmp_path / "Cases.CSV").write_text("case,split\n007,test\n8,val")
    plan = plan_import(members_at(tmp_path), "here")
    assert [case.details.get("split") for case in plan.cases] == ["test", None]
    assert plan.notes[:2] == ["In Cases.CSV but not found: 8.", "Not in Cases.CSV: 008."]
    assert "leading zeros" in plan.notes[2]
