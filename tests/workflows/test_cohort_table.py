import datetime

import pytest

from engine.errors import InputError
from engine.workflows.cohort_table import read_cohort_table


def read(tmp_path, content):
    (tmp_path / "cases.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_cohort_table(tmp_path / "cases.csv")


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
        ("case,split\na,val\na,test", "line 3, lists a again"),
        ("case,date\na,01/02/2024", "year-month-day"),
        ("case,note\na,b,c", "more cells than the header"),
        ('case,note\na,"b\nc,d', "unmatched quote"),
        ("case,split,Split\na,val,test", "two columns named 'split'"),
        ("case\nJosé".encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_what_is_ambiguous_is_named(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, content)
