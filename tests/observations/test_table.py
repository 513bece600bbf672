import zipfile
from datetime import datetime, time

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


@pytest.mark.parametrize(
    ("heading", "cell", "error"),
    [
        (name, "3", 3)
        for name in ("stdev", "St. Dev.", "SD", "OBS_ERROR", "std_err", "σ", "error (1σ)", "Abs error")
    ]
    + [(name, "0.1", 400) for name in ("error (relative)", "rel_error", "RelativeUncertainty", "error_rel")]
    + [(name, "10", 400) for name in ("% error", "error_pct", "error [percent]", "relative error (%)")],
)
@pytest.mark.parametrize("key", ["WOPR:P1", "A"])
def test_an_error_column_under_another_name_is_used(read, key, heading, cell, error):
    assert read(f"key,date,value,{heading}\n{key},2001-07-16,4000,{cell}", error=7).errors.tolist() == [error]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [(name, "2") for name in ("variance", "stdev", "error_min", "weight", "2σ", "+/-", "CI95", "tolerance")]
    + [("ScaleFactor", "1000"), ("depth correction", "-1.5"), ("hour", "6"), ("start_time", "06:00")]
    + [
        ("klokke", "06:00"),
        ("enhet", "psia"),
        ("MEASERROR", "2"),
        ("time (h)", "196"),
        ("time zone", "CET"),
        ("use", "no"),
        ("is_active", "0"),
        ("time", "600"),
        ("completion", "2"),
    ],
)
def test_a_column_that_could_change_a_datum_is_refused_unless_ignored(read, rows, heading, cell):
    text = f"key,date,value,error,{heading}\nWOPR:P1,2001-07-16,1234.5,0.25,{cell}"
    with pytest.raises(InputError, match=r"obs.txt:\d: .*ignore_columns"):
        read(text)
    assert rows(read(text, ignore_columns=[heading.upper()])) == EXPECTED[:1]


@pytest.mark.parametrize(
    ("heading", "cell"),
    [(name, "5") for name in ("Messgenauigkeit", "delta", "s", "", "Unnamed: 4", "gauge class", "p90")]
    + [("band", "±5"), ("band", "5 %"), ("band", "0,5 bar"), ("band", "2.5E-1"), ("until", "2001-08-01")]
    + [("kind", "REL")],
)
def test_numbers_under_an_unknown_heading_are_refused_unless_ignored(read, rows, heading, cell):
    text = f"key;date;{heading};value\nWOPR:P1;2001-07-16;{cell};1234.5"
    with pytest.raises(InputError, match=f"obs.txt:1: the column '{heading}' .*ignore_columns"):
        read(text, error=0.25)
    assert rows(read(text, error=0.25, ignore_columns=[heading])) == EXPECTED[:1]


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("", ("0", "1")),
        ("Comment", ("2", "psi")),
        ("operator", ("2nd shift", "A. Berg")),
        ("Gauge depth (m)", ("2500", "2510.5")),
        ("sample_id", ("17", "18")),
    ],
)
def test_a_column_of_text_or_of_labels_is_harmless(read, rows, heading, cells):
    lines = zip(CLEAN.splitlines(), (heading, *cells), strict=True)
    assert rows(read("".join(f"{cell},{line}\n" for line, cell in lines))) == EXPECTED


PLACES = {
    "title": ("{}\n\n" + CLEAN, 1),
    "comment above": ("Wells\n# {}\n" + CLEAN, 2),
    "comment below": (CLEAN.replace("WOPR", "# {}\nWOPR"), 2),
    "footnote": (CLEAN + "\n{}", 5),
}


@pytest.mark.parametrize("place", PLACES)
@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("Pressures in psi", "psi"),
        ("BHP [kPa]", "kPa"),
        ("Gauges (barg)", "barg"),
        ("Oil rates in STB/D and pressures in bar", "STB/D"),
        ("Rates in BOPD", "BOPD"),
        ("Oil in 1000 Sm3/d", "1000 Sm3/d"),
        ("Oil in MSm³ per day", "MSm³ per day"),
        ("Monthly volumes in Sm3", "Sm3"),
        ("All in field units", "field units"),
        ("Units: FIELD", "FIELD"),
        ("Unit: mmHg", "mmHg"),
        ("Figures in thousands", "thousands"),
        ("Errors in %", "%"),
        ("Errors are 2 sigma", "2 sigma"),
        ("With relative errors", "relative errors"),
    ],
)
def test_a_unit_stated_in_words_must_be_the_models(read, place, words, said):
    text, line = PLACES[place]
    with pytest.raises(InputError, match=f"obs.txt:{line}: this line says '{said}', but .* remove"):
        read(text.format(words))


@pytest.mark.parametrize(
    "title",
    [
        "Rates in Sm³/day, totals in Sm3, pressures in bara",
        "Metric units",
        "Field report on PA-1 and M3-2, separator at 150 psi, 40 % choke, depths in ft",
        ",,Sm3/d or bar",
    ],
)
def test_a_title_that_fits_the_model_changes_nothing(read, rows, title):
    assert rows(read(f"{title}\n{CLEAN}")) == EXPECTED


@pytest.mark.parametrize("row", [",,{},", "\n,,[{}],", "units,-,{},-", "# ,,{},", "[-],[date],({}),", "{}"])
def test_a_unit_in_a_row_under_the_header_is_checked(read, row):
    text = f"{HEADER}{row}\nWBHP:P1,2001-07-16,250,1"
    assert read(text.format("bar")).values.tolist() == [250]
    with pytest.raises(InputError, match=r"psi.*BARSA"):
        read(text.format("psi"))
    with pytest.raises(InputError, match=r"psi.*BARSA"):
        read(text.format("bar").replace("value", "value (psi)"))


def test_a_sheets_name_may_state_a_unit(workbook):
    with pytest.raises(InputError, match="says 'psia'"):
        workbook({"Tests (psia)": SHEET})


def test_columns_that_only_describe_are_passed_over(read, rows):
    text = "number,key,date,value,error,error source,year,region,weight,time zone,used gauge,md\n"
    assert (
        rows(read(text + "7,WOPR:P1,2001-07-16,1234.5,0.25,vendor,2001,North,,UTC,G2,2500")) == EXPECTED[:1]
    )


@pytest.mark.parametrize(
    ("date", "time", "expected"),
    [
        ("2001-07-16", "06:00", "2001-07-16T06:00:00"),
        ("16.07.2001", "6:30:15 PM", "2001-07-16T18:30:15"),
        ("2001-07-16", "24:00", "2001-07-17"),
        ("2001-07-16", "", "2001-07-16"),
        ("2001-07-16 06:00", "06:00", "2001-07-16T06:00:00"),
        ("2001-07-16", "2001-07-16T06:00", "2001-07-16T06:00:00"),
        ("2001-02-01", "31.25", "2001-02-01T06:00:00"),
        ("2001-02-01", "30.99999", "2001-02-01"),
    ],
)
def test_a_time_column_completes_the_date(read, rows, date, time, expected):
    assert rows(read(f"key,date,time,value,error\nA,{date},{time},1,1"))[0][1] == expected
    assert rows(read(f"key,time,value,error\nA,{expected},1,1"))[0][1] == expected


def test_labels_that_start_as_comments_do(read):
    labels = ["#1", "DST", "#N/A", "--", "# old"]
    text = "test," + HEADER + "".join(f"{label},A,2001-07-16,{n},1\n" for n, label in enumerate(labels))
    data = read(text + "# by hand, from reports")
    assert data.values.tolist() == [0, 1, 2, 3]
    assert [fault.place[-2:] for fault in data.set_aside] == [":6"]
    for row in ("#DST,A,2001-07-16,9,1", "2,A,2001-07-16,9,1"):
        with pytest.raises(InputError, match="could be a label or start a comment"):
            read(text + row)
    assert read("well," + HEADER + "#1,WOPR,2001-07-16,1,1\n#P2,WOPR,2001-07-16,1,1").keys == ["WOPR:#1"]


def test_a_row_that_is_commented_out_is_listed(read, rows):
    data = read(CLEAN + "#WOPR:P1,2001-09-01,1,1\n-- WOPR:P1,2001-10-01,1,1")
    assert rows(data) == EXPECTED and len(data.set_aside) == 2


@pytest.mark.parametrize("use", ["table", "ert"])
@pytest.mark.parametrize(
    ("columns", "cells", "key"),
    [
        ("number", "RPR,3", "RPR:3"),
        ("well,region", "RPR,P1,3.0", "RPR:3"),
        ("number", "RPR:3,3", "RPR:3"),
        ("nx,ny,nz", "BPR,4,7,2", "BPR:4,7,2"),
        ("number,nx,ny", "BPR,114,10,8", "BPR:4,4,2"),
        ("well,number,nx,ny", "CPR,P1,80,10,8", "CPR:P1:10,8,1"),
        ("well,i,j,k", "CPR:7,7,1,2,3", "CPR:7:1,2,3"),
        ("well,number", "SOFR,P1,4", "SOFR:P1:4"),
        ("segment", "SOFR:P1,4", "SOFR:P1:4"),
        ("well,completion", "WOPRL,P1,2", "WOPRL:P1:2"),
        ("well,number", "WOPRL__1,A3,", "WOPRL__1:A3"),
        ("well,completion", "WOPRL__1:A3,A3,1", "WOPRL__1:A3"),
        ("well", "WOPRL:P1:2,P1", "WOPRL:P1:2"),
        ("well,number", "SOFR:P1:4,P1,4", "SOFR:P1:4"),
        ("well,group", "GOPR,,NORTH", "GOPR:NORTH"),
        ("well,lgr_name", "LWBHP,P1,FINE", "LWBHP:FINE:P1"),
        ("well,number,nx,ny,nz", "FOPR,,,,,", "FOPR"),
    ],
)
def test_columns_complete_the_key(read, tmp_path, use, columns, cells, key):
    text = f"keyword,{columns},date,value,error\n{cells},2001-07-16,1,1"
    (tmp_path / "bulk.csv").write_text(text)
    assert read(text if use == "table" else "SUMMARY { VALUES = bulk.csv; };", use).keys == [key]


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
        ("A\tB,2001-07-16,1,1", "control character"),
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
        (
            "key\tdate\tvalue\terror\nA\t16.07.2001\t4.200\t400\nA\t16.08.2001\t950\t95",
            "could be 4.2 .* or 4200",
        ),
        ("key,date,value (psi),error\n,,,[bar]\nWBHP:P1,2001-07-16,3000,1", "psi.*BARSA"),
        ("key,date,value,rel_error\nA,2001-07-16,3000,10", "write 10%"),
        ("key,date,value,error (2 sigma)\nA,2001-07-16,3000,10", "one standard deviation"),
        ("key,date,value,error (95 %)\nA,2001-07-16,3000,10", "one standard deviation"),
        ("key,date,value (x1000),error\nA,2001-07-16,3,1", "plain values"),
        ("key,date,value (bar),error (psi)\nA,2001-07-16,3,1", "both in bar and in psi"),
        ("key,date,value (%),error\nWWCT:P1,2001-07-16,35,1", "divide by 100"),
        ("key,date,value (%),error (%)\nA,2001-07-16,35,1", "relative or absolute"),
        ("key,date,time,value,error\nA,2001-07-16 06:00,07:00,1,1", "06:00:00, and the column time 07"),
        ('key,i,j,k,date,value,error\n"BPR:1,2,3",1,2,4,2001-07-16,1,1', "other columns give 1,2,4"),
        ("key,region,date,value,error\nRPR:1,2,2001-07-16,1,1", "other columns give 2"),
        ("key,well,date,value,error\nSOFR:P1:2,P2,2001-07-16,1,1", "another well"),
        ("key,nx,ny,date,value,error\nBPR,1,2,2001-07-16,1,1", "nx, ny, nz must hold"),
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


def test_a_workbook_with_a_time_column(workbook, rows):
    data = workbook(
        {"Data": [["key", "date", "time", "value"], ["A", datetime(2001, 7, 16), time(6, 30), 1]]}, error=1
    )
    assert rows(data)[0][1] == "2001-07-16T06:30:00"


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


@pytest.mark.parametrize(
    ("heading", "cells"), [("Status", ("OK", "REJECTED")), ("QC", ("1", "0")), ("Usikkerhet", ("7", "7"))]
)
def test_a_column_that_rejects_rows_or_gives_other_errors_is_refused(read, heading, cells):
    lines = zip(CLEAN.splitlines(), (heading, *cells), strict=True)
    with pytest.raises(InputError, match=f"the column '{heading}' may"):
        read("".join(f"{line},{cell}\n" for line, cell in lines))


def test_a_water_cut_may_be_a_percentage_and_an_error_a_standard_error(read, rows):
    text = "key,date,value,SE\nWWCT:P1,2001-07-16,35%,{}\n"
    assert rows(read(text.format(0.05))) == [("WWCT:P1", "2001-07-16", 0.35, 0.05)]
    for error, message in (("5%", "relative or absolute"), ("5", "must be a fraction")):
        with pytest.raises(InputError, match=message):
            read(text.format(error))
