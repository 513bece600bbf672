import zipfile
from datetime import datetime

import numpy as np
import openpyxl
import pytest

from seismatch.api import InputError, Model
from seismatch_adapters import tables

HEADER = "key,date,value,error\n"
CLEAN = HEADER + "WOPR:P1,2001-07-16,1234.5,0.25\nWBHP:P2,2001-08-01,250.125,2\n"
EXPECTED = [("WOPR:P1", "2001-07-16", 1234.5, 0.25), ("WBHP:P2", "2001-08-01", 250.125, 2.0)]
SAME = {
    "clean": CLEAN,
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "aligned": CLEAN.replace(",", "    "),
    "padded": CLEAN.replace(",", " , "),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "lower case": CLEAN.lower(),
    "upper case": CLEAN.upper(),
    "title": "Rates; by key, date and value\n\n" + CLEAN,
    "separator line": "sep=;\n" + CLEAN.replace(",", ";"),
    "blank rows": CLEAN.replace("\n", "\n\n,,,\n  \n"),
    "trailing separators": CLEAN.replace("\n", ",,\n"),
    "repeated header": CLEAN.replace(
        "WBHP", HEADER + "# pressures, by hand, from reports, 2001, scanned\nWBHP"
    ),
    "dots": CLEAN.replace("2001-07-16", "16.07.2001").replace("2001-08-01", "01.08.2001"),
    "american": CLEAN.replace("2001-07-16", "7/16/2001").replace("2001-08-01", "8/1/2001"),
    "names": CLEAN.replace("2001-07-16", "16-Jul-2001").replace("2001-08-01", "1 'AUG' 2001"),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "european thousands": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "spaced thousands": CLEAN.replace("1234.5", "1\xa0234.5"),
    "exponents": CLEAN.replace("1234.5", "1.2345D+03").replace("0.25", "2.500E-01"),
    "well column": "Well,Note,Error,Value,Keyword,Date\n"
    "P1,x,.25,1234.5,WOPR,2001-07-16\nP2,,2,250.125,WBHP,20010801",
    "units": HEADER[:-1] + ",unit\nWOPR:P1,2001-07-16,1234.5,0.25,Sm³/d\nWBHP:P2,2001-08-01,250.125,2,bar",
}


@pytest.mark.parametrize("name", SAME)
def test_same_data_however_it_is_saved(read, rows, name):
    data = read(SAME[name])
    assert rows(data) == EXPECTED
    assert not data.set_aside


def test_keys_keep_their_case_unless_the_model_ignores_it(read):
    assert read(CLEAN.lower(), model=Model()).keys == ["wopr:p1", "wbhp:p2"]


def test_ambiguous_dates_name_the_setting_that_resolves_them(read, rows):
    text = HEADER + "A,01/02/2003,1,1"
    with pytest.raises(InputError, match=r"obs.txt:2: .*date_order: day_first"):
        read(text)
    assert rows(read(text, date_order="day_first"))[0][1] == "2003-02-01"
    assert rows(read(text, date_order="month_first"))[0][1] == "2003-01-02"
    with pytest.raises(InputError, match="both orders"):
        read(text + "\nA,13/02/2003,1,1\nA,02/14/2003,1,1")


@pytest.mark.parametrize(
    ("separator", "cell", "point", "comma"), [(",", '"1,234"', 1234, 1.234), (";", "1.234", 1.234, 1234)]
)
def test_ambiguous_numbers_name_the_setting_that_resolves_them(read, separator, cell, point, comma):
    text = (HEADER + "A,2003-01-01,@,1").replace(",", separator).replace("@", cell)
    with pytest.raises(InputError, match=r"obs.txt:2: .*decimal: comma"):
        read(text)
    assert read(text, decimal="point").values[0] == point
    assert read(text, decimal="comma").values[0] == comma


def test_any_numbers_are_read_right_or_refused(read):
    rng, refused = np.random.default_rng(1), 0
    for _ in range(60):
        values = np.round(rng.standard_normal(4) * 10.0 ** rng.integers(0, 7), digits := rng.integers(0, 5))
        for grouping in ("", ","):
            text = "key;date;value;error\n"
            text += "".join(f"A;2003-01-01;{value:{grouping}.{digits}f};0.5\n" for value in values)
            for written in (text.translate(str.maketrans(".,", ",.")), text.replace(";", "\t")):
                try:
                    assert read(written).values.tolist() == values.tolist()
                except InputError as error:
                    assert "could be" in str(error) and grouping and not digits
                    refused += 1
    assert refused < 24


def test_another_column_never_makes_a_number_a_thousand_times_larger(read):
    with pytest.raises(InputError, match="could be"):
        read("key;date;value;error\nA;2003-01-01;250.125;0,5")


def test_rft_and_block_pressures(read):
    typed = HEADER + 'RFT:P1:4,7,2,2001-07-16,250,1\n"BPR:1, 2, 3",2001-07-16,250,1'
    columns = "key,well,i,j,k,date,value,error\nrft,P1,4,7,2,2001-07-16,250,1\nBPR,P1,1,2,3,2001-07-16,250,1"
    assert read(typed).keys == read(columns).keys == ["RFT:P1:4,7,2", "BPR:1,2,3"]


def test_errors_from_the_case(read):
    text = "key,date,value\nWOPR:P1,2001-07-16,1000\nWOPR:P2,2001-07-16,0\nWBHP:P1,2001-07-16,200"
    data = read(text, error={"relative": 0.1, "floor": 50}, errors={"WBHP:*": 2})
    assert data.errors.tolist() == [100, 50, 2]
    assert data.errors_for(["WBHP:P1", "WOPR:P1"], np.array([1.0, -3000.0])).tolist() == [2, 300]
    with pytest.raises(InputError, match=r"obs.txt:3: WOPR:P2 on 2001-07-16 is 0.*floor"):
        read(text, error={"relative": 0.1})
    with pytest.raises(InputError, match="no column error"):
        read(text)
    with pytest.raises(InputError, match=r"WHBP.* matches no key"):
        read(text, error=1, errors={"WHBP:*": 2})


def test_errors_in_the_table_come_first(read):
    data = read(HEADER + "A,2001-07-16,200,3\nB,2001-07-16,200,\nC,2001-07-16,-200,10 %", error=7)
    assert data.errors.tolist() == [3, 7, 20]
    assert data.errors_for is None
    assert read("key,date,value,error (%)\nA,2001-07-16,200,5").errors.tolist() == [10]


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "-999.25", "1e30", "9999900"])
def test_missing_values_are_set_aside(read, rows, cell):
    data = read(CLEAN + f"WOPR:P1,2001-09-01,{cell},1")
    assert rows(data) == EXPECTED
    assert [fault.place[-9:] for fault in data.set_aside] == ["obs.txt:4"]


def test_a_twin_needs_no_values(read):
    data = read("key,date,error\nA,2001-07-16,3", synthetic=True)
    assert np.isnan(data.values).all() and data.errors.tolist() == [3]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("A,2001-07-16,1,5,0,1", "decimal comma"),
        ("A;2001-07-16;1;1", "not separated by"),
        ("A,2001-07-16,12 bar,1", "not a number"),
        ("A,2001-07-16,inf,1", "not a number"),
        ("A,2001-07-16,1,0", "above 0"),
        ("A,2001-07-16,1,-1", "above 0"),
        ("A,2001-07-16,1", "no error"),
        ("A,2001-02-30,1,1", "no such day"),
        (",2001-07-16,1,1", "no key"),
        ("RFT:P1,2001-07-16,1,1", "well and cell"),
        ('"A,2001-07-16,1,1\nB,2001-07-16,1,1', "quotation mark"),
    ],
)
def test_faults_name_file_and_row(read, row, cause):
    with pytest.raises(InputError, match=f"obs.txt:6: .*{cause}"):
        read("Title\n\n" + CLEAN + row)


def test_all_faults_come_at_once(read):
    with pytest.raises(InputError) as raised:
        read(HEADER + "A,x,1,1\nA,2001-07-16,y,1")
    assert len(raised.value.faults) == 2


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no column key"),
        (HEADER, "no rows"),
        ("key,date,amount,error\nA,2001-07-16,1,1", "no column value"),
        ("key,date,value,Value,error\nA,2001-07-16,1,2,1", "both 'value' and 'Value'"),
        ("key,date,value (psi),error\nWBHP:P1,2001-07-16,3000,1", "psi.*BARSA"),
        (HEADER + ",,[psi],\nWBHP:P1,2001-07-16,3000,1", "psi.*BARSA"),
        ("key,date,value,error,error_mode\nA,2001-07-16,3000,0.1,REL", "no error modes"),
        ("key,well,date,value,error\nWOPR:P1,P2,2001-07-16,1,1", "another well"),
    ],
)
def test_tables_that_cannot_be_trusted(read, text, cause):
    with pytest.raises(InputError, match=f"obs.txt.*{cause}"):
        read(text)


@pytest.mark.parametrize(("encoding", "line"), [("cp1252", 2), ("utf-16", 1)])
@pytest.mark.parametrize("use", ["table", "ert"])
def test_text_that_is_not_utf8_is_refused(reader, model, tmp_path, use, encoding, line):
    text = HEADER + "WOPR:Ø-1,2001-07-16,1,1\nWOPR:Å-1,2001-07-16,2,1"
    (tmp_path / "obs.txt").write_text(text, encoding)
    with pytest.raises(InputError, match=f"obs.txt:{line}: this is not UTF-8"):
        reader(use, file="obs.txt").read(model, False)


def test_limits(read, reader, model, tmp_path, monkeypatch):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(InputError, match="at most 50,000,000 bytes"):
        reader("table", file="huge.csv").read(model, False)
    with pytest.raises(InputError, match="at most 500,000 rows"):
        read(HEADER + "A,2001-07-16,1,1\n" * 500_200)
    with pytest.raises(InputError, match="at most 200 columns"):
        read(HEADER[:-1] + ",x" * 300 + "\n")


@pytest.fixture
def workbook(tmp_path, reader, model):
    def read(sheets, percent=None, **settings):
        book = openpyxl.Workbook()
        for name, cells in sheets.items():
            sheet = book.create_sheet(name)
            for row in cells:
                sheet.append(row)
        if percent:
            sheet[percent].number_format = "0%"
        book.save(tmp_path / "obs.xlsx")
        return reader("table", file="obs.xlsx", **settings).read(model, False)

    return read


SHEET = [
    ["Well data"],
    [],
    [None, "Key", "Date", "Value", "Error"],
    [None, "WOPR:P1", datetime(2001, 7, 16), 1234.5, "0,25"],
    [],
    [None, "WBHP:P2", "1-Aug-2001", 250.125, 2],
]


def test_workbook(workbook, rows):
    data = workbook({"Notes": [["by hand"]], "Data": SHEET})
    assert rows(data) == EXPECTED
    assert data.places[1].endswith("obs.xlsx[Data]:6")


def test_workbook_with_two_tables(workbook, rows):
    with pytest.raises(InputError, match=r"Old, New.*`sheet`"):
        workbook({"Old": SHEET[:4], "New": SHEET})
    assert rows(workbook({"Old": SHEET[:4], "New": SHEET}, sheet="new")) == EXPECTED


def test_a_cell_shown_as_a_percentage_is_a_relative_error(workbook):
    data = workbook({"Data": [SHEET[2][1:], ["A", "2001-07-16", 300, 0.1]]}, percent="D2")
    assert data.errors.tolist() == [30]


def test_dates_that_a_spreadsheet_half_converted_are_refused(workbook):
    with pytest.raises(InputError, match="swapped day and month"):
        workbook({"Data": [SHEET[2][1:], ["A", "16/07/2001", 1, 1], ["A", datetime(2001, 1, 8), 1, 1]]})


def test_a_damaged_workbook(tmp_path, reader, model):
    (tmp_path / "obs.xlsx").write_text(CLEAN)
    with pytest.raises(InputError, match=r"obs.xlsx: this cannot be read"):
        reader("table", file="obs.xlsx").read(model, False)


@pytest.mark.parametrize(
    ("row", "cause"), [(b"<row><c><v>1</v></c></row>", "500,000 rows"), (b" " * 400, "unpack")]
)
def test_an_oversized_workbook_is_refused_unparsed(tmp_path, reader, model, row, cause):
    with zipfile.ZipFile(tmp_path / "obs.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("xl/worksheets/sheet1.xml", row * 510_000)
    with pytest.raises(InputError, match=cause):
        reader("table", file="obs.xlsx").read(model, False)
