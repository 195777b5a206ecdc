"""Reading of panel scores from sheets."""

import numpy as np
import pytest

from foodqc.errors import FoodQCError
from foodqc.formats.panel_sheets import read_panel_sheet
from foodqc.formats.table_reader import read_table
from foodqc.io.files import File
from tests.factories import create_text_file

SELECTED_ROLES_BY_DATASET = {
    "ham": {"Information": "replicate"},
    "tvbo": {"TVset": "product", "Picture": "product"},
    "wine": {"NJ": "assessor", "NR": "replicate"},
    "wine-missing": {"NJ": "assessor", "NR": "replicate"},
}
WIDE_SHEET = "Judge;Brand;Salt;Sweet\nA;07;1,5;\nA;07;2;3\na;8;0;4\n"
LONG_SHEET = (
    "assessor,product,attribute,score\nA,07,Salt,1.5\nA,07,Sweet,\nA,07,Salt,2\nA,07,Sweet,3\nA,8,Salt,0\nA,8,Sweet,4\n"
)


def read_sheet_text(text):
    return read_panel_sheet(read_table(create_text_file(text)))


def test_read_panel_sheet_of_original_files_equals_cleaned_files(reference_directory):
    original_paths = sorted((reference_directory / "sensory").glob("*/original.*"))
    assert len(original_paths) == 8
    for path in original_paths:
        dataset = path.parent.name
        sheet = read_panel_sheet(read_table(File.from_disk(path)), SELECTED_ROLES_BY_DATASET.get(dataset))
        expected = read_panel_sheet(read_table(File.from_disk(path.with_name("data.csv")))).scores
        product_names = sheet.scores.products.names
        if dataset == "tvbo":
            product_names = [name.replace("_", "_P") for name in product_names]
        assert not sheet.errors, dataset
        assert sheet.scores.attributes == expected.attributes, dataset
        assert product_names == expected.products.names, dataset
        np.testing.assert_allclose(sheet.scores.values, expected.values, err_msg=dataset)


@pytest.mark.parametrize("text", [WIDE_SHEET, LONG_SHEET], ids=["wide", "long"])
def test_read_panel_sheet_in_either_layout_keeps_blanks_missing(text):
    scores = read_sheet_text(text).scores
    assert scores.assessors.names == ["A"]
    assert scores.products.names == ["07", "8"]
    assert scores.replicates.names == ["1", "2"]
    np.testing.assert_array_equal(scores.values, [[1.5, np.nan], [2, 3], [0, 4]])


def test_read_panel_sheet_without_assessor_column_raises():
    with pytest.raises(FoodQCError, match="which column is the assessor"):
        read_sheet_text("who,product,x\nA,B,1\n")


def test_read_panel_sheet_with_repeated_replicate_warns_once():
    sheet = read_sheet_text("assessor,product,rep,x\nA,B,1,1\nA,B,1,2\nA,B,1,3\n")
    assert sheet.scores.replicates.names == ["1", "1.2", "1.3"]
    assert len(sheet.warnings) == 1
    assert "row 3" in sheet.warnings[0]


def test_read_panel_sheet_with_missing_product_reports_the_row():
    (error,) = read_sheet_text("assessor,product,x\nA,B,1\nA,,2\n").errors
    assert "row 3: the product is missing" in error
