"""Reading and writing tables."""

import contextlib
import csv
import datetime as dt
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from foodqc.errors import FoodQCError
from foodqc.formats.study_sheets import read_study_sheet
from foodqc.formats.table_reader import read_table
from foodqc.formats.table_writer import encode_csv, encode_xlsx
from foodqc.formats.tables import TableOptions
from foodqc.io.files import File
from tests.factories import create_text_file

HEADER = "sample,product,date,brix"
CLEAN_CSV = f"{HEADER}\n1,Crème brûlée,2027-01-13,4.25\n2,Pâté,2027-02-01,\n3,Pâté,2027-02-01,-1.5\n"
EXPECTED_RECORDS = [
    ({"sample": "1", "product": "Crème brûlée"}, dt.date(2027, 1, 13), [4.25]),
    ({"sample": "2", "product": "Pâté"}, dt.date(2027, 2, 1), []),
    ({"sample": "3", "product": "Pâté"}, dt.date(2027, 2, 1), [-1.5]),
]
CSV_VARIANTS = {
    "clean": CLEAN_CSV,
    "semicolons-and-decimal-commas": CLEAN_CSV.replace(",", ";").replace(".", ","),
    "tabs": CLEAN_CSV.replace(",", "\t"),
    "space-after-delimiter": CLEAN_CSV.replace(",", ", "),
    "carriage-returns": CLEAN_CSV.replace("\n", "\r"),
    "trailing-blanks": CLEAN_CSV.replace("\n", ",\n") + ",,,\n\n",
    "title-rows": "Brix trial, January\n\nOperator:,Lab 2\n" + CLEAN_CSV,
    "sep-directive": "sep=;\n" + CLEAN_CSV.replace(",", ";"),
    "unit-row-and-missing-marker": (
        CLEAN_CSV.replace(HEADER, "Sample ,PRODUCT,Date,Brix\n,,,°Bx").replace("2027-02-01,\n", "2027-02-01,n/a\n")
    ),
    "total-row": CLEAN_CSV + "Total,,,2.75\n",
    "unicode-minus-and-exponent": CLEAN_CSV.replace("-1.5", "−1.5").replace("4.25", "4.25E0"),
    "day-first-dates": CLEAN_CSV.replace("2027-01-13", "13/01/2027").replace("2027-02-01", "01/02/2027"),
    "month-first-dates": CLEAN_CSV.replace("2027-01-13", "1/13/27").replace("2027-02-01", "2/1/27"),
    "month-name-and-cjk-dates": CLEAN_CSV.replace("2027-01-13", "13 Jan 2027").replace("2027-02-01", "2027年2月1日"),
    "float-identifiers": CLEAN_CSV.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,").replace("\n3,", "\n3.0,"),
    "decomposed-accents": CLEAN_CSV.replace("é", "e\u0301"),
}
FORMULA_ROWS = [["name", "value"], ["=1+1", -2.5]]


def parse_sheet(text, **options):
    return read_study_sheet(read_table(create_text_file(text), TableOptions(**options)))


def read_valid_records(file):
    sheet = read_study_sheet(read_table(file))
    assert not sheet.errors
    return [(record.texts, record.date, list(record.values.values())) for record in sheet.records]


@pytest.fixture
def workbook_file():
    """The records of `CLEAN_CSV` below a title, on the second sheet."""
    workbook = openpyxl.Workbook()
    workbook.active.append(["Read me first"])
    sheet = workbook.create_sheet("Data")
    for row in [["Brix trial"], [], HEADER.split(",")]:
        sheet.append(row)
    for texts, date, values in EXPECTED_RECORDS:
        sheet.append([int(texts["sample"]), texts["product"], date, *values])
    buffer = io.BytesIO()
    workbook.save(buffer)
    return File.from_bytes("lab.XLSX", buffer.getvalue())


@pytest.mark.parametrize("variant", CSV_VARIANTS)
def test_read_table_csv_variant_matches_clean_csv(variant):
    assert read_valid_records(create_text_file(CSV_VARIANTS[variant])) == EXPECTED_RECORDS


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_read_table_western_encoding_is_detected(encoding):
    assert read_valid_records(create_text_file(CLEAN_CSV, encoding=encoding)) == EXPECTED_RECORDS


def test_read_table_gbk_encoding_is_detected():
    file = create_text_file("sample,product,brix\n1,太仓肉松,3\n2,美珍香,4\n", encoding="gbk")
    assert read_table(file).read_texts("product") == ["太仓肉松", "美珍香"]


def test_read_table_workbook_with_title_and_notes_sheet_matches_clean_csv(workbook_file):
    assert read_valid_records(workbook_file) == EXPECTED_RECORDS


def test_describe_cell_below_title_uses_spreadsheet_row_number(workbook_file):
    assert read_table(workbook_file).describe_cell(0, "brix") == "lab.XLSX, row 4, column “brix”"


def test_study_sheet_invalid_cell_is_reported_and_others_are_read():
    sheet = parse_sheet("Title\nsample,brix\n\n1,4\n2,about 5\n3,6\n")
    assert sheet.errors == ["sheet.csv, row 5, column “brix”: “about 5” is not a plain number."]
    assert [record.values for record in sheet.records] == [{"brix": 4}, {}, {"brix": 6}]


def test_study_sheet_ambiguous_date_is_reported():
    assert "day/month or month/day" in parse_sheet("sample,date\n1,01/02/2027\n").errors[0]


def test_study_sheet_date_order_option_resolves_ambiguous_date():
    sheet = parse_sheet("sample,date\n1,01/02/2027\n", date_order="mdy")
    assert (sheet.errors, sheet.records[0].date) == ([], dt.date(2027, 1, 2))


def test_study_sheet_ambiguous_comma_is_reported():
    assert "decimal or a thousands comma" in parse_sheet("sample;mass\n1;1,250\n2;2,500\n").errors[0]


def test_study_sheet_decimal_option_resolves_ambiguous_comma():
    sheet = parse_sheet("sample;mass\n1;1,250\n", decimal=",")
    assert (sheet.errors, sheet.records[0].values) == ([], {"mass": 1.25})


def test_study_sheet_numbers_with_units_are_reported():
    assert "“12 g” is not a plain number" in parse_sheet("sample,mass\n1,12 g\n2,14 g\n").errors[0]


@pytest.mark.parametrize(
    ("text", "expected_message"),
    [
        ("", "is empty"),
        ("sample,brix\n", "no rows"),
        ("lot no,brix\n1,2\n", "needs a column named"),
        ("sample,brix,brix\n1,2,3\n", "two columns are named"),
        ("sample,brix\n1,2,5\n2,3,5\n", "row 2: there are 3 cells"),
    ],
)
def test_study_sheet_invalid_table_is_rejected_with_cause(text, expected_message):
    with pytest.raises(FoodQCError, match=expected_message):
        parse_sheet(text)


def test_study_sheet_long_layout_with_selected_roles_yields_named_values():
    table = read_table(create_text_file("Batch,measure,value,oven\n7,brix,4,1\n7,pH,5,1\n"))
    sheet = read_study_sheet(table, {"batch": "sample", "oven": "ignore"})
    assert [(record.texts, record.values) for record in sheet.records] == [
        ({"sample": "7"}, {"brix": 4}),
        ({"sample": "7"}, {"pH": 5}),
    ]


@given(
    numbers=st.lists(st.none() | st.floats(-1e9, 1e9), min_size=1, max_size=12),
    delimiter=st.sampled_from(",;\t"),
    decimal_mark=st.sampled_from(".,"),
)
def test_read_numbers_any_dialect_round_trips(numbers, delimiter, decimal_mark):
    expected_numbers = [0.5, *numbers]
    stream = io.StringIO()
    writer = csv.writer(stream, delimiter=delimiter)
    writer.writerow(["sample", "x"])
    for index, number in enumerate(expected_numbers):
        writer.writerow([f"s{index}", "" if number is None else repr(number).replace(".", decimal_mark)])
    errors = []
    assert read_table(create_text_file(stream.getvalue())).read_numbers("x", errors) == expected_numbers
    assert not errors


@given(st.text('sample,;\t"\n\r1.-e x\0', max_size=60), st.sampled_from(["a.csv", "a.xlsx"]))
def test_study_sheet_arbitrary_text_is_read_or_rejected(text, name):
    with contextlib.suppress(FoodQCError):
        sheet = read_study_sheet(read_table(create_text_file("sample,date,x\n" + text, name)))
        assert len(sheet.records) == len(sheet.table.rows)


def test_encode_csv_formula_text_is_escaped():
    assert encode_csv(FORMULA_ROWS).decode("utf-8-sig").splitlines()[1] == "'=1+1,-2.5"


def test_encode_xlsx_formula_text_is_stored_as_string():
    cell = openpyxl.load_workbook(io.BytesIO(encode_xlsx({"a/b": FORMULA_ROWS}))).active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")
