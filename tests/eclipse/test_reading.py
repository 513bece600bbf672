"""The deck reader, with no simulation."""

import numpy as np
import pytest
import resfo

from eclipse.decks import CELLS, deck_text, flow, initial, simulate, times, write_deck
from seismatch.api import InputError
from seismatch_adapters.eclipse import Flow

PORO = np.linspace(0.1, 0.33, CELLS)


def model_of(folder, **parts):
    return flow(folder, **parts).describe()


def test_a_block_grid_has_its_centres_wells_and_dates(tmp_path):
    model = model_of(tmp_path, grid="EQUALS\n ACTNUM 0 1 1 2 2 1 1 /\n/\n")
    assert (model.grid.shape, model.grid.size) == ((4, 3, 2), 23)
    assert not model.grid.active[0, 1, 0]
    np.testing.assert_allclose(model.grid.centres[[0, -1]], [[50, 25, 2005], [350, 125, 2020]])
    assert model.wells == {"P1": (3, 2), "I1": (0, 0)}
    assert list(model.report_times) == list(times("2020-02-01", "2020-03-01"))


def test_corner_points_agree_with_xtgeo_from_text_and_from_a_grid_file(tmp_path):
    import xtgeo

    grid = xtgeo.create_box_grid(
        (4, 3, 2), origin=(450000, 7320000, 2000), increment=(100, 50, 10), rotation=30
    )
    grid.to_file(tmp_path / "g.grdecl", fformat="grdecl")
    grid.to_file(tmp_path / "g.EGRID", fformat="egrid")
    centres = np.column_stack([axis.values.ravel("F") for axis in grid.get_xyz()])
    for geometry in ("INCLUDE\n g.grdecl /\n", "GDFILE\n 'g' /\n"):
        np.testing.assert_allclose(model_of(tmp_path, geometry=geometry).grid.centres, centres, atol=0.5)


def test_map_axes_turn_and_move_the_cells(tmp_path):
    model = model_of(tmp_path, grid="MAPAXES\n 900 5000 1000 5000 1000 5100 /\n")
    np.testing.assert_allclose(model.grid.centres[0], [1000 - 25, 5000 + 50, 2005])


def test_cells_without_pores_are_not_part_of_the_study(tmp_path):
    assert model_of(tmp_path, poro="PORO\n 5*0.2 0 18*0.2 /\n").grid.size == 23


@pytest.mark.parametrize(
    "poro",
    [
        "poro -- it's the porosity / a fraction\n 0.1 2*0.2\n-- PERMX /\n\n 21*3D-1/ and 5 more\n",
        "  PORO\r\n\t.1,0.2,0.2 21*0.3 /\r\n",
        "PORO 0.1 2*0.2 21*0.3 /\n",
        "EQUALS\n 'poro' 0.3 /\n/\nPORO\n 0.1 2*0.2 21* /\n",
        "PORO\n 0.1 2*0.2 21*0.3 /\nSKIP\nPORO\n 24*0.9 /\nINCLUDE\n 'none' /\nENDSKIP\n",
    ],
)
def test_an_array_as_people_type_it(tmp_path, poro):
    np.testing.assert_allclose(model_of(tmp_path, poro=poro).value("PORO"), [0.1, 0.2, 0.2] + [0.3] * 21)


def test_includes_follow_aliases_and_are_all_listed(tmp_path):
    (tmp_path / "in c").mkdir()
    (tmp_path / "in c/a.inc").write_text("INCLUDE\n './b--1.inc' /\nENDINC\nPORO\n 24*0.9 /")
    (tmp_path / "b--1.inc").write_bytes(b"\xef\xbb\xbfPORO -- por\xf8sitet\n 24*0.125 /")
    simulator = flow(tmp_path, output="PATHS\n 'DIR' 'in c' /\n/\n", poro="INCLUDE\n '$DIR\\a.inc' /\n")
    assert [path.name for path in simulator.files()] == ["BOX.DATA", "a.inc", "b--1.inc"]
    assert simulate(simulator, surveys=["2020-02-01"])[0].states["porosity"] == pytest.approx(0.125)


def test_an_imported_array_is_read_and_goes_with_the_run(tmp_path):
    resfo.write(tmp_path / "poro.bin", [("PORO    ", PORO)])
    simulator = flow(tmp_path, poro="IMPORT\n 'poro.bin' /\n")
    np.testing.assert_array_equal(simulator.describe().value("PORO"), PORO)
    np.testing.assert_allclose(initial(simulate(simulator)[1])["PORO"], PORO, rtol=1e-6)


def test_edits_of_arrays_give_what_flow_computes(tmp_path):
    grid = """\
FLUXNUM
 8*1 8*2 8*3 /
BOX
 2 3 1 2 1 1 /
PERMX
 1 2 3 4 /
MULTIPLY
 PERMX 10 /
/
ENDBOX
EQUALS
 PERMY 7 1 2 1 1 2 2 /
 PERMZ 8 /
/
MULTIREG
 PERMX 3 2 F /
/
ADD
 PERMY 1 1 4 3 3 1 2 /
/
OPERATE
 PERMZ 1 4 1 3 1 1 MULTA PERMX 0.5 2 /
/
MAXVALUE
 PERMX 500 /
/
"""
    simulator = flow(tmp_path, grid=grid)
    found = initial(simulate(simulator)[1])
    for name in ("PERMX", "PERMY", "PERMZ"):
        np.testing.assert_allclose(simulator.describe().properties.final(name)[0], found[name], rtol=1e-6)


@pytest.mark.parametrize(
    "date",
    ["16 'JUL' 2020", "16 JLY 2020", "16 'jul' 2020 00:00:00.001", "16 7 2020", "016 \"Jul\" 2020 '00:00'"],
)
def test_every_spelling_of_a_date(tmp_path, date):
    assert model_of(tmp_path, schedule=f"DATES\n {date}/\n/\n").report_times == times("2020-07-16")


def test_steps_count_from_a_start_at_noon(tmp_path):
    model = model_of(
        tmp_path, start="1 JAN 2020 12:00:00", schedule="TSTEP\n 2*0.75 /\nDATES\n 5 JAN 2020 /\n/\n"
    )
    assert list(model.report_times) == list(times("2020-01-02T06", "2020-01-03", "2020-01-05"))


@pytest.mark.parametrize(
    ("parts", "line_with", "message"),
    [
        ({"poro": "PORO\n 20*0.2\n 0.2 O.3 2*0.2 /\n"}, "O.3", "O.3 in PORO is not a number"),
        ({"poro": "PORO\n 23*0.2 /\n"}, "PORO", "23 values for 24 cells"),
        ({"poro": "PORO\n 24*0,2 /\n"}, "PORO", "Decimals need a point"),
        ({"poro": "PORO\n 4000000000*0.2 /\n"}, "PORO", "room for 24"),
        ({"poro": "PORO\n 24*0.2\n"}, "PERMX", "closing / missing"),
        ({"grid": "INCLUDE\n 'gone.inc' /\n"}, "INCLUDE", "there is no file"),
        ({"grid": "INCLUDE\n 'BOX.DATA' /\n"}, "INCLUDE", "includes itself"),
        ({"grid": "EQUALS\n NTG 1 1 5 1 1 1 1 /\n/\n"}, "NTG", "does not fit"),
        ({"grid": "EQUALS\n NTG 999999999* /\n/\n"}, "NTG", "at most 100,000 items"),
        ({"schedule": "DATES\n 30 FEB 2020 /\n/\n"}, "30 FEB", "is not a date"),
        ({"schedule": "DATES\n 1 FEB 2020 /\n 9 JAN 2020 /\n/\n"}, "9 JAN", "is before 2020-02-01"),
        ({"schedule": "WELOPEN\n P1 SHUT /\nDATES\n 1 FEB 2020 /\n/\n"}, "WELOPEN", "only / before DATES"),
        ({"schedule": "TSTEP\n 200000*1 /\n"}, "TSTEP", "room for 100,000"),
        ({"solution": "RESTART\n 'BASE' 3 /\n"}, "RESTART", "the deck of the whole history"),
        ({"output": "DIMENS\n 9000 9000 900 /\n"}, "9000 9000", "outside the limit"),
    ],
)
def test_a_fault_names_its_file_and_line(tmp_path, parts, line_with, message):
    line = next(n for n, text in enumerate(deck_text(**parts).split("\n"), 1) if line_with in text)
    with pytest.raises(InputError, match=rf"BOX.DATA:{line}: .*{message}"):
        model_of(tmp_path, **parts)


@pytest.mark.parametrize(("depth", "width", "message"), [(30, 1, "nested at most 20"), (15, 10, "10,000")])
def test_includes_past_the_limits_are_refused(tmp_path, depth, width, message):
    for level in range(depth):
        (tmp_path / f"{level}.inc").write_text(f"INCLUDE\n '{level + 1}.inc' /\n" * width)
    (tmp_path / f"{depth}.inc").write_text("")
    with pytest.raises(InputError, match=message):
        model_of(tmp_path, grid="INCLUDE\n '0.inc' /\n")


def test_utf16_is_named_as_the_cause(tmp_path):
    write_deck(tmp_path).write_text(deck_text(), "utf-16")
    with pytest.raises(InputError, match="save it as UTF-8"):
        Flow(deck=tmp_path / "BOX.DATA").describe()


HISTORY = """\
WCONHIST
 'P*' 'OPEN' 'ORAT' 100 25 9000 3* 180 /
/
WCONINJH
 'I1' 'WATER' 'OPEN' 150 /
/
TSTEP
 10 /
WELOPEN
 'P1' 'SHUT' /
/
TSTEP
 10 /
WCONHIST
 'P1' 'OPEN' 'ORAT' 0 0 0 /
/
TSTEP
 10 /
WEFAC
 'P1' 0.5 /
/
WCONHIST
 'P1' 'OPEN' 'ORAT' 200 0 18000 /
/
TSTEP
 10 /
WELOPEN
 'P1' 'SHUT' 0 0 0 /
/
TSTEP
 10 /
"""


def test_history_is_what_flow_reports_and_nan_while_shut(tmp_path):
    simulator = flow(tmp_path, schedule=HISTORY)
    model, nan = simulator.describe(), np.nan
    np.testing.assert_array_equal(model.history("WOPR:P1").values, [100, nan, nan, 200, nan])
    np.testing.assert_array_equal(model.history("WBHP:P1").values, [180, nan, nan, nan, nan])
    assert np.isnan(model.history("WOPR:I1").values).all()
    keys = ["WOPRH:P1", "WWCTH:P1", "WGORH:P1", "WOPT:P1", "WLPRH:P1", "WWIRH:I1", "FOPR", "GOPT:G"]
    result, _ = simulate(simulator, series=dict.fromkeys(keys, ()))
    for key in keys:
        ours = model.history(key).values
        np.testing.assert_allclose(ours[[0, 3]], result.series[key].values[[0, 3]], rtol=1e-6, err_msg=key)
    with pytest.raises(InputError, match="not RPR:1"):
        model.history("RPR:1")


@pytest.mark.parametrize(
    ("key", "date", "reason"),
    [
        ("wopr:p1", "2020-02-20", None),
        ("WOPR:P1", "2020-01-15", None),
        ("RFT:P1:4,3,1", "2020-01-15", None),
        (None, "2020-01-01", None),
        ("WOPR:P1", "2020-02-21", "ends on 2020-02-20"),
        (None, "2019-12-31", "starts on 2020-01-01"),
        ("WOPR:P11", "2020-01-11", "did you mean P1"),
        ("WOPR", "2020-01-11", "form of WOPR:WELL"),
        ("WOPX:P1", "2020-01-11", "no common summary vector"),
        ("WOPRH:P1", "2020-01-11", "use WOPR"),
        ("WBHP:P1", "2020-01-15", "P1 is shut then"),
        ("BPR:5,1,1", "2020-01-11", "outside the grid"),
        ("RPR:2", "2020-01-11", "no region 2"),
        ("CPR:P1:1,1,1", "2020-01-11", "no connection"),
    ],
)
def test_what_the_deck_cannot_produce(tmp_path, key, date, reason):
    found = model_of(tmp_path, schedule=HISTORY).cannot_produce(key, np.datetime64(date, "s"))
    assert found is None if reason is None else reason in found


def test_units_follow_the_deck(tmp_path):
    keys = ("WOPR:P1", "WGPR:P1", "RFT:P1:1,1,1", "FOPT", "PERMX")
    metric, field = model_of(tmp_path), model_of(tmp_path, runspec="OIL\nWATER\nGAS\nFIELD\n")
    assert list(map(metric.unit, keys)) == ["sm3/day", "sm3/day", "bar", "sm3", "mD"]
    assert list(map(field.unit, keys)) == ["stb/day", "Mscf/day", "psia", "stb", "mD"]
