import pandas as pd
import pytest

from ser.corpora.spreadsheet import escape_formula
from ser.workflows.studies.export import escape_table_formulas


@pytest.mark.parametrize("prefix", ["=", "+", "-", "@", "＝", "＋", "－", "＠", " =", "\t=", "\r@", "'="])
def test_escape_formula_escapes_every_formula_prefix(prefix):
    assert escape_formula(f"{prefix}A1") == f"'{prefix}A1"


@pytest.mark.parametrize("cell", ["a=b", "'quoted'", "-0.8", -3, None])
def test_escape_formula_keeps_text_and_numbers(cell):
    assert escape_formula(cell) == cell


def test_escape_table_formulas_escapes_headings_and_cells():
    table = pd.DataFrame({"=heading": ["text", "@cell"]})
    assert escape_table_formulas(table).to_dict("list") == {"'=heading": ["text", "'@cell"]}
