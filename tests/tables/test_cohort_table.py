import datetime

import openpyxl
import pytest

from engine.errors import InputError
from engine.imaging.details import treatment_of
from engine.imaging.discovery.search import members_at
from engine.imaging.tumour_types import tumour_type_of
from engine.tables.cohort_table import read_cohort_table
from engine.workflows.cases.finding import find_cases
from engine.workflows.imports.plan import plan_import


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


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-8-sig"])
def test_what_excel_saves_is_decoded(tmp_path, encoding):
    text = "case\tsite\r\nJosé\tHôpital Pitié-Salpêtrière\r\nb\tSão Paulo\r\n"
    table = read(tmp_path, text.encode(encoding))
    assert [row["attributes"]["site"] for row in table.values()] == ["Hôpital Pitié-Salpêtrière", "São Paulo"]
    assert "José" in table


@pytest.mark.parametrize(
    "header",
    [
        "case,PatientID,ScanDate,TreatmentStatus,TumorType",
        "CaseID,Subject ID,Date of scan,treatment.status,Tumour-Type",
        "case,participant_id,StudyDate,Treated?,tumor type",
        "case,subject_code,date,Prior treatment,tumour_type",
        "case,PID,date,post_op,tumour_type",
    ],
)
def test_headers_are_known_however_they_are_spelt(tmp_path, header):
    assert read(tmp_path, f"{header}\na,P1,5 May 2024,yes,brain mets")["a"] == {
        "patient": "P1",
        "scan_date": datetime.date(2024, 5, 5),
        "treatment_status": "yes",
        "tumour_type": "brain mets",
        "split": None,
        "attributes": {},
    }


def test_a_patient_column_names_cases_if_no_other_does_and_yields_to_the_exact_name(tmp_path):
    assert read(tmp_path, "Subject ID,grade\nP1,HGG")["P1"]["patient"] == "P1"
    row = read(tmp_path, "case,Subject ID,patient\na,17,P1")["a"]
    assert (row["patient"], row["attributes"]) == ("P1", {"subject_id": "17"})
    assert read(tmp_path, "case,patient\na,n/a")["a"]["patient"] is None


@pytest.mark.parametrize(
    ("column", "cell"),
    [
        ("PatientBirthDate", "21916"),
        ("Geburtsdatum", "01.01.60"),
        ("D.O.B.", "1/1/1960"),
        ("x", "1960-01-01 00:00:00"),
        ("x", "19600101"),
        ("x", "May 5th, 1975"),
        ("x", "05-MAY-75"),
        ("x", "5 de mayo de 1975"),
        ("note", "born 3/4/2011"),
        ("surgery_date", "1/1/1960"),
        ("surname", "Example"),
    ],
)
def test_what_may_be_a_birth_date_or_a_name_is_left_out(tmp_path, column, cell):
    assert read(tmp_path, f"case;{column};grade\na;{cell};3")["a"]["attributes"] == {"grade": "3"}


def test_other_values_are_kept(tmp_path):
    kept = {
        "surgery_date": "3/4/2021",
        "birth_weight": "3400",
        "software": "1.10.12.4",
        "scanner_name": "Prisma",
        "marker": "1p/19q",
        "size": "12 x 10 x 14",
        "slices": "4 5 12",
        "idh": "none",
    }
    assert read(tmp_path, f"case,{','.join(kept)}\na,{','.join(kept.values())}")["a"]["attributes"] == kept


def touch_case(folder):
    folder.mkdir(parents=True)
    (folder / "t1.nii").touch()
    return folder


@pytest.mark.parametrize("name", ["patients.csv", "cases (1).csv", "Copy of cases.csv"])
def test_no_table_is_left_out_in_silence(tmp_path, name):
    touch_case(tmp_path / "a")
    (tmp_path / name).write_text("case,split\na,test")
    (tmp_path / "results.csv").write_text("case,split\na,val")
    plan = plan_import(members_at(tmp_path), "here")
    assert (plan.table, plan.cases[0].details["split"]) == (name, "test")
    assert plan.notes[0].startswith("Not read: results.csv.")


def test_one_cases_folder_gets_its_row_from_the_cohorts_table(tmp_path, caplog):
    (tmp_path / "cases.csv").write_text(
        "case,tumour_type\na,metastasis\nP1_baseline,lymphoma\nbaseline,other"
    )
    for folder, tumour_type in (("a", "metastasis"), ("P1/baseline", "lymphoma"), ("P2/baseline", None)):
        [found] = find_cases(touch_case(tmp_path / folder))
        assert found.details.get("tumour_type") == tumour_type
    (tmp_path / "cases.csv").write_text("case,split,tumour_type\na,holdout,metastasis")
    assert tumour_type_of(find_cases(tmp_path / "a")[0].details["tumour_type"]) == "unrecognised"
    assert "line 2, has the split 'holdout'" in caplog.text


def test_each_cohort_in_a_folder_has_its_own_table(tmp_path):
    for cohort, split in (("x", "train"), ("y", "test")):
        touch_case(tmp_path / cohort / f"{cohort}1")
        (tmp_path / cohort / "cases.csv").write_text(f"case,split\nx1,{split}\ny1,{split}")
    assert [case.details["split"] for case in find_cases(tmp_path)] == ["train", "test"]


@pytest.mark.parametrize(
    ("read_words", "texts", "meaning"),
    [
        (treatment_of, ["after surgery", "chemoradiation", "yes", "Post-Op"], "post-operative"),
        (treatment_of, ["never treated", "awaiting resection", "No"], "untreated"),
        (treatment_of, ["biopsy only", "no recurrence"], "unrecognised"),
        (treatment_of, ["n/a", "unknown", "", "?"], "not stated"),
        (tumour_type_of, ["brain mets", "Metastases"], "metastasis"),
        (
            tumour_type_of,
            ["GBM", "Glioblastoma, IDH-wildtype", "Astrocytoma, IDH-mutant, WHO grade 2"],
            "glioma",
        ),
        (tumour_type_of, ["non-metastatic glioma", "glioma vs metastasis", "glioma?", "2"], "unrecognised"),
    ],
)
def test_only_known_words_have_a_meaning(read_words, texts, meaning):
    assert [read_words(text) for text in texts] == [meaning] * len(texts)
