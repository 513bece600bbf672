"""However a well is saved, it gives the same samples, or a message that names the cause."""

import numpy as np
import pytest

from calibration.wells import FOOT, UNITS, well, write_csv, write_las, write_rms
from seismatch.api import InputError
from seismatch.calibration.samples import LogSelection, read_logs, take_samples
from seismatch.case.registry import Registry

WELL = well(0)
WRITERS = {"w.csv": write_csv, "w.las": write_las, "w.rmswell": write_rms}


def read(*paths, **selection):
    selection = LogSelection(**selection)
    return take_samples(read_logs(paths, selection.curves, Registry()), selection, ())[0]


def assert_same(samples, rows=slice(None)):
    found = samples.states | samples.attributes
    expected = {"depth": "TVDSS", "water_saturation": "SW", "vp": "VP", "vs": "VS", "density": "RHOB"}
    for name, curve in expected.items():
        np.testing.assert_allclose(found[name], WELL[curve][rows], rtol=1e-6, err_msg=name)
    np.testing.assert_allclose(found["net_to_gross"], 1 - WELL["VSH"][rows], rtol=1e-6)
    np.testing.assert_allclose(found["porosity"] * found["net_to_gross"], WELL["PHIE"][rows], rtol=1e-6)


def without(*names):
    return {name: values for name, values in WELL.items() if name not in names}


def edited(path, old, new):
    text = path.read_text("utf-8")
    assert old in text
    path.write_text(text.replace(old, new, 1), "utf-8")
    return path


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("gap", [np.nan, -999.0, -999.25, -9999.0, 1e30])
def test_gaps_are_left_out(tmp_path, name, gap):
    rows = np.arange(60) % 7 != 3
    curves = WELL | {"PHIE": np.where(rows, WELL["PHIE"], gap)}
    assert_same(read(WRITERS[name](tmp_path / name, curves)), rows)


def test_a_gap_or_a_spike_in_one_elastic_log_keeps_the_others(tmp_path):
    vs, vp = WELL["VS"].copy(), WELL["VP"].copy()
    vs[:40], vp[5], vp[6] = -999, 0, 45_000
    samples = read(write_las(tmp_path / "w.las", WELL | {"VS": vs, "VP": vp}))
    counts = {name: np.isfinite(values).sum() for name, values in samples.attributes.items()}
    assert (counts["density"], counts["vs"], counts["impedance"]) == (60, 20, 58)


OILFIELD = {
    "DEPT": WELL["TVDSS"] / FOOT,
    "phit": 100 * WELL["PHIE"],
    "Vcl": 100 * WELL["VSH"],
    "Sw": WELL["SW"],
    "DTCO": 1e6 * FOOT / WELL["VP"],
    "DTSM": 1e6 * FOOT / WELL["VS"],
    "RHOZ": WELL["RHOB"] / 1000,
}
OILFIELD_UNITS = dict(zip(OILFIELD, ["F", "PU", "%", "DEC", "US/F", "µs/ft", "G/C3"], strict=True))


@pytest.mark.parametrize("name", ["w.csv", "w.las"])
@pytest.mark.parametrize("units", [OILFIELD_UNITS, {"DEPT": "ft"}], ids=["stated", "inferred"])
def test_other_names_and_units(tmp_path, name, units):
    assert_same(read(WRITERS[name](tmp_path / name, OILFIELD, units)))


def test_the_user_names_curves_and_units(tmp_path):
    curves = without("PHIE", "VP", "TVDSS") | {"My Por": WELL["PHIE"], "V1": WELL["VP"] / FOOT}
    path = write_csv(tmp_path / "w.csv", curves | {"Elevation": -WELL["TVDSS"]})
    stated = {"porosity": "PHIX,my_por", "vp": "V1:ft/s", "depth": "Elevation", "pressure": "31:MPa"}
    samples = read(path, curves=stated)
    assert_same(samples)
    np.testing.assert_allclose(samples.states["pressure"], 310e5)


def test_wrapped_and_old_las(tmp_path):
    assert_same(read(write_las(tmp_path / "wrapped.las", WELL, wrap=True, data_width=40)))
    assert_same(read(write_las(tmp_path / "old.LAS", WELL, version=1.2)))


@pytest.mark.parametrize("width", [1, 2, 4])
def test_wrapped_lines_that_are_equally_long_keep_their_curves(tmp_path, width):
    path = write_las(tmp_path / "w.las", WELL, wrap=True)
    head, data = path.read_text().split("~A")
    words = np.reshape(data.partition("\n")[2].split(), (-1, width))
    path.write_text(f"{head}~A\n" + "\n".join(map(" ".join, words)))
    assert_same(read(path))


@pytest.mark.parametrize(("null", "written"), [("****", "****"), ("-1", "-1.000"), ("0.777", "0,7770")])
def test_a_las_file_chooses_its_own_null(tmp_path, null, written):
    path = write_las(tmp_path / "w.las", WELL | {"SW": np.r_[7, WELL["SW"][1:]]})
    assert_same(read(edited(edited(path, "-9999.25", null), " 7.00000000", f" {written}")), slice(1, None))


def test_depth_in_feet_is_not_taken_for_metres(tmp_path):
    feet, units = WELL["TVDSS"] / FOOT, UNITS | {"DEPT": "ft", "TVDSS": "", "PHIE": "DECP"}
    path = write_las(tmp_path / "w.las", {"DEPT": feet} | without("TVDSS"), units)
    assert_same(read(edited(path, "DEPT.ft", "DEPT.  ")))
    with pytest.raises(InputError, match="--curve depth=TVDSS:ft"):
        read(write_las(path, {"DEPT": feet + 80} | WELL | {"TVDSS": feet}, units))


def test_a_deviated_well_keeps_its_vertical_depth_beside_a_well_that_has_none(tmp_path):
    deviated = write_csv(tmp_path / "a.csv", WELL | {"MD": 2 * WELL["TVDSS"]})
    vertical = write_csv(tmp_path / "b.csv", without("TVDSS") | {"MD": WELL["TVDSS"]})
    assert_same(read(deviated, vertical), np.tile(np.arange(60), 2))


def test_effective_and_total_pores_are_not_mixed(tmp_path):
    total = without("PHIE", "SW") | {"PHIT": WELL["PHIE"]}
    both = write_csv(tmp_path / "a.csv", total | {"SWE": WELL["SW"] / 2, "SWT": WELL["SW"]})
    assert_same(read(both))
    odd = write_csv(tmp_path / "b.csv", total | {"SWE": WELL["SW"]})
    with pytest.raises(InputError, match="PHIT is the total porosity, and SWE"):
        read(odd)
    assert_same(read(odd, curves={"water_saturation": "SWE"}))
    effective = write_csv(tmp_path / "c.csv", WELL)
    with pytest.raises(InputError, match="the well a has PHIT, and c has PHIE"):
        read(both, effective)
    assert_same(read(both, effective, curves={"porosity": "PHIE,PHIT"}), np.tile(np.arange(60), 2))


def test_cutoffs_make_net_rock_and_the_rest_needs_no_saturation(tmp_path):
    net = (WELL["VSH"] < 0.4) & (WELL["PHIE"] >= 0.12)
    gaps = {
        "SW": np.where(net, WELL["SW"], np.nan),
        "PHIE": np.where(WELL["VSH"] < 0.5, WELL["PHIE"], np.nan),
    }
    states = read(write_csv(tmp_path / "w.csv", WELL | gaps), shale_cutoff=0.4, porosity_cutoff=0.12).states
    np.testing.assert_array_equal(states["net_to_gross"], net)
    np.testing.assert_array_equal(states["porosity"][net], WELL["PHIE"][net])


def test_a_well_that_xtgeo_wrote(tmp_path):
    import xtgeo

    xtgeo.well_from_file(write_rms(tmp_path / "a.w", WELL)).to_file(tmp_path / "b.txt")
    samples = read(tmp_path / "b.txt", only={"zone": ["LOWER"]})
    np.testing.assert_allclose(samples.attributes["vp"], WELL["VP"][30:], rtol=1e-6)
    assert set(samples.wells) == {"a"}


def test_a_spreadsheet_with_a_title_units_and_decimal_commas(tmp_path):
    path = write_csv(tmp_path / "w.csv", WELL, {}, ";")
    head, *rows = path.read_text().replace(".", ",").splitlines()
    path.write_text("\r\n".join(["Porosity", "", head, ";".join(UNITS.values()), *rows, ";;;"]))
    assert_same(read(path))


def test_one_table_holds_several_wells_and_named_zones(tmp_path):
    wells = ["A"] + [""] * 39 + ["B"] * 20
    path = write_csv(tmp_path / "w.csv", {"Well": wells} | WELL | {"ZONE": ["Top sand", "Coal"] * 30})
    samples = read(path, skip={"ZONE": ["coal"]})
    assert_same(samples, slice(None, None, 2))
    assert samples.wells.tolist() == ["A"] * 20 + ["B"] * 10


def test_selection_by_code_name_and_depth(tmp_path):
    path = write_rms(tmp_path / "w.rmswell", WELL, "1 Upper sand 2 Lower 3 Basement")
    assert_same(read(path, only={"Zone": ["Upper sand", "Basement"]}), slice(30))
    assert_same(read(path, skip={"Zone": ["1"]}, base=2020), slice(30, 41))


def test_all_wells_use_the_same_porosity(tmp_path):
    both = write_csv(tmp_path / "a.csv", WELL | {"PHIE": WELL["PHIE"] / 2, "PHIT": WELL["PHIE"]})
    total = write_csv(tmp_path / "b.csv", without("PHIE") | {"PHIT": WELL["PHIE"]})
    assert_same(read(both, total), np.tile(np.arange(60), 2))


def test_how_logs_become_states(tmp_path):
    path = write_csv(tmp_path / "w.csv", WELL)
    states = read(path, curves={"shale": "none"}, gas_above=2010).states
    assert (states["net_to_gross"] == 1).all() and (states["porosity"] == WELL["PHIE"]).all()
    np.testing.assert_array_equal(states["gas_saturation"], np.r_[1 - WELL["SW"][:20], np.zeros(40)])
    states = read(path, curves={"net_porosity": "PHIE"}).states
    assert (states["net_to_gross"] < 1).all() and (states["porosity"] == WELL["PHIE"]).all()


def test_impedance_alone_is_enough(tmp_path):
    impedance = WELL["VP"] * WELL["RHOB"]
    samples = read(write_csv(tmp_path / "w.csv", without("VP", "VS", "RHOB") | {"AI": impedance / 1000}))
    assert samples.attributes.keys() == {"impedance"}
    np.testing.assert_allclose(samples.attributes["impedance"], impedance)


@pytest.mark.parametrize(
    ("curves", "units", "cause"),
    [
        (without("SW"), UNITS, "no values of water_saturation; its curves are TVDSS, PHIE"),
        (without("PHIE"), UNITS, "porosity"),
        (WELL | {"SW": np.full(60, -999.25)}, UNITS, "no values of water_saturation"),
        (without("VP", "VS", "RHOB"), UNITS, "no values of vp, vs, density or impedance"),
        (WELL, UNITS | {"RHOB": "g/cc"}, "RHOB of the well w is said to be in g/cc, but its median"),
        (WELL, UNITS | {"PHIE": "%"}, "PHIE of the well w is said to be in %"),
        (WELL, UNITS | {"VP": "knots"}, "is in 'knots', and vp can be read in m/s"),
        (without("VP") | {"DT": np.full(60, 170.0)}, UNITS, "could be in us/m or us/ft.*--curve vp=DT:UNIT"),
        (OILFIELD | {"DEPT": WELL["TVDSS"]}, {"DEPT": "s"}, "is in 's', and depth can be read in m, ft"),
        (WELL | {"RHOB": WELL["RHOB"] / np.where(np.arange(60) < 20, 1000, 1)}, UNITS, "20 values of RHOB"),
    ],
)
@pytest.mark.parametrize("name", ["w.csv", "w.las"])
def test_what_cannot_be_read_is_refused_with_the_cause(tmp_path, name, curves, units, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(WRITERS[name](tmp_path / name, curves, units))


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("w.las", " 2001.00000000", "", r"w.las:\d+: this row has 7 values"),
        ("w.las", "2001.00000000", "2001.0.0", "the curve TVDSS holds text"),
        ("w.las", "VS ", "VP ", "2 curves are named VP"),
        ("w.las", "~A", "#", "missing or cut short"),
        ("w.las", "2.0 :", "3.0 :", "LAS 3 is not read"),
        ("w.rmswell", " 2001.0 ", " ", "w.rmswell:14: this row has 9 values"),
        ("w.rmswell", " 2001.0 ", " 2001,0 ", "w.rmswell:14: a value is not a number"),
        ("w.rmswell", "\n7\n", "\n", "number of logs"),
        ("w.csv", "2001.0,", "deep,", "w.csv:4: the TVDSS 'deep' is not a number"),
    ],
)
def test_a_damaged_file_is_refused_with_the_place(tmp_path, name, old, new, cause):
    with pytest.raises(InputError, match=cause):
        read(edited(WRITERS[name](tmp_path / name, WELL), old, new))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("content", [b"", b"\xff\xfe\x00\x01", b"https://example.invalid/w.las"])
def test_a_file_that_holds_no_logs_is_refused(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name):
        read(tmp_path / name)


def test_depth_with_no_unit_beside_feet_is_ambiguous(tmp_path):
    with pytest.raises(InputError, match="--curve depth=DEPT:ft"):
        read(write_csv(tmp_path / "w.csv", OILFIELD, {}))


def test_a_misspelt_zone_or_a_well_without_shale_is_refused(tmp_path):
    path = write_rms(tmp_path / "w.rmswell", WELL)
    with pytest.raises(InputError, match="no well has the ZONE Uper; there are: Lower, Upper"):
        read(path, skip={"ZONE": ["Uper"]})
    with pytest.raises(InputError, match="the well b has no values of shale"):
        read(path, write_csv(tmp_path / "b.csv", without("VSH")))
