"""The export is read back with xtgeo, opm.io and resdata, and set beside Flow's own files."""

import csv
import shutil
import time
from datetime import datetime

import numpy as np
import pytest
import xtgeo
from resdata.summary import Summary

import seismatch
from channels import DATES, Blurred, imported, twin_case, write_channels
from eclipse.decks import PARTS, flow, needs_wheel, simulate, times, write_deck
from seismatch.analysis.cell_statistics import spread_of
from seismatch.api import CellResults, EnsembleResults, Grid, InputError, MemberResults, Series
from seismatch.api.corner_points import around_centres
from seismatch_adapters.resinsight import write_for_resinsight
from support import cli

SURVEYS = ["2020-01-01", "2020-03-01"]
STATISTICS = {
    "AVG": lambda values: values.mean(axis=0),
    "STD": lambda values: values.std(axis=0, ddof=1),
    **{f"P{p}": lambda values, p=p: np.percentile(values, p, axis=0) for p in (10, 50, 90)},
}


def turned_corner_points(map_unit):
    """Leaning pillars, dipping layers and a fault, 30° from the map's axes, with three inactive cells."""
    j, i = np.indices((4, 5))
    top = np.dstack([300.0 * i + 9 * i**2, 200.0 * j, np.full(i.shape, 1900)])
    coord = np.dstack([top, top + np.array([40, -25, 300])])
    k, j, i = (np.indices((4, 6, 8)) + 1) // 2
    zcorn = 2000 + 30.0 * k + 4 * i + 2 * j + 10 * (np.arange(8) >= 4)
    arrays = {"COORD": coord, "ZCORN": zcorn, "ACTNUM": ~np.isin(np.arange(24), (2, 5, 19)) + 0}
    text = f"MAPUNITS\n {map_unit} /\nMAPAXES\n 449500 6700866 450000 6700000 450866 6700500 /\n"
    return text + "".join(f"{n}\n" + "\n".join(map(str, a.ravel())) + " /\n" for n, a in arrays.items())


def on_cells(prop):
    return prop.values.ravel("F").compressed()


def centres(path):
    return np.transpose([on_cells(axis) for axis in xtgeo.grid_from_file(path).get_xyz()])


@pytest.fixture(scope="module", params=["METRIC", "FIELD"])
def exported(request, tmp_path_factory):
    folder, units = tmp_path_factory.mktemp("flow"), request.param
    parts = {
        "runspec": PARTS["runspec"].replace("METRIC", units),
        "geometry": turned_corner_points("METRES"),
        "wells": PARTS["wells"].replace("P1", "PRODUCER"),
        "schedule": PARTS["schedule"].replace("P1", "PRODUCER"),
        "solution": PARTS["solution"] + "RPTRST\n BASIC=2 /\n",
        "grid": "INIT\n",
    }
    if units == "FIELD":
        parts["fluids"] = (
            PARTS["fluids"].replace("850 1020 0.9", "53 64 0.06").replace(" 10 20 1.05", " 0.01 20 1.05")
        )
        parts["fluids"] = (
            parts["fluids"].replace(" 100 150 1.3", " 0.1 150 1.3").replace(" 0.06 0.012", " 150 0.012")
        )
        parts["fluids"] = parts["fluids"].replace(" 0.005 ", " 15 ").replace(" 0.003 ", " 6 ")
        parts["solution"] = parts["solution"].replace(" 90", " 0.09").replace("2100", "2200")
    surveys = [{"date": date} for date in SURVEYS]
    case = {
        "ensemble_size": 3,
        "simulator": {"use": "flow", "deck": str(write_deck(folder, **parts))},
        "executor": {"use": "local", "jobs": 1},
        "parameters": {"PORO": {"use": "gaussian_field", "mean": 0.2, "std": 0.03, "range": [1, 1, 0]}},
        "observations": {
            "wells": {
                "use": "planned",
                "keys": ["WBHP:PRODUCER", "FOPT", "BPR:3,2,1"],
                "error": {"absolute": 9},
            },
            "seismic": {
                "use": "seismic",
                "attribute": "pressure",
                "unit": "Pa",
                "error": 1e6,
                "surveys": surveys,
            },
        },
        "updater": {"use": "es_mda", "steps": 1},
        "localization": "none",
        "residual": "none",
        "twin": {"data": ["wells", "seismic"]},
    }
    study = seismatch.run(case, folder / "study", report=False)
    own = simulate(flow(folder / "own", **parts), {"PORO": study.field("PORO")[1]}, surveys=SURVEYS)[1]
    (folder / "BOX.DATA").unlink()
    assert cli("export", study.path, "--resinsight", folder / "out").returncode == 0
    return study, folder / "out", own / "BOX", units


@needs_wheel
def test_the_grid_lies_where_flows_does(exported):
    from opm.io.ecl import EclFile, EGrid

    study, out, own, units = exported
    unit = study.grid.metres_per_unit
    np.testing.assert_allclose(centres(out / "POSTERIOR.EGRID") * unit, study.grid.centres, 0, 0.7)
    ours, flows = EGrid(str(out / "PRIOR.EGRID")), EGrid(f"{own}.EGRID")
    assert ours.active_cells == flows.active_cells == 21
    for cell in range(21):
        assert ours.ijk_from_active_index(cell) == flows.ijk_from_active_index(cell)
        np.testing.assert_allclose(
            ours.xyz_from_active_index(cell), flows.xyz_from_active_index(cell), 1e-6, 1e-3
        )
    assert EclFile(str(out / "PRIOR.EGRID"))["GRIDUNIT"][0] == {"METRIC": "METRES", "FIELD": "FEET"}[units]
    assert EclFile(str(out / "PRIOR.INIT"))["INTEHEAD"][2] == EclFile(f"{own}.INIT")["INTEHEAD"][2]


@needs_wheel
@pytest.mark.parametrize(("case", "iteration"), [("PRIOR", 0), ("POSTERIOR", 1)])
def test_statistics_are_on_the_right_cells_and_dates(exported, case, iteration):
    from opm.io.ecl import EclFile, ERst

    study, out, own, units = exported
    grid, restart = xtgeo.grid_from_file(out / f"{case}.EGRID"), ERst(str(out / f"{case}.UNRST"))
    states = [study.simulation(member, iteration, True).states for member in range(3)]
    pressure = (
        np.array([each["pressure"] for each in states], float) / {"METRIC": 1e5, "FIELD": 6894.757}[units]
    )
    water = np.array([each["water_saturation"] for each in states], float)
    for suffix, statistic in STATISTICS.items():
        wanted, init = statistic(study.field("PORO", iteration).astype(float)), out / f"{case}.INIT"
        found = xtgeo.gridproperty_from_file(init, name=f"PORO_{suffix}", grid=grid)
        np.testing.assert_allclose(
            [on_cells(found), EclFile(str(init))[f"PORO_{suffix}"]], [wanted] * 2, 1e-6
        )
        for step, date in enumerate(SURVEYS):
            for name, values in ((f"PRES_{suffix}", pressure), (f"SWAT_{suffix}", water)):
                found = xtgeo.gridproperty_from_file(out / f"{case}.UNRST", name=name, date=date, grid=grid)
                wanted = [statistic(values[:, step])] * 2
                np.testing.assert_allclose([on_cells(found), restart[name, step]], wanted, 1e-6, 1e-9)
    if iteration:
        # The posterior's member 1, which Flow ran on its own.
        flows = ERst(f"{own}.UNRST")
        np.testing.assert_allclose(pressure[1, 1], flows["PRESSURE", flows.report_steps[-1]], 1e-4)


@needs_wheel
def test_each_member_has_its_summary(exported):
    from opm.io.ecl import ESmry

    study, out, _, units = exported
    for member, iteration, case in ((0, 0, "PRIOR"), (2, 1, "POSTERIOR")):
        path = out / f"realization-{member}/iter-{iteration}/{case}-{member}.SMSPEC"
        opm, resdata = ESmry(str(path)), Summary(str(path))
        assert opm.dates() == resdata.dates == [datetime(2020, 2, 1), datetime(2020, 3, 1)]
        assert opm.start_date == datetime(2020, 1, 1)
        assert opm.units("WBHP:PRODUCER") == {"METRIC": "BARSA", "FIELD": "PSIA"}[units]
        for key, series in study.simulation(member, iteration).series.items():
            np.testing.assert_allclose([opm[key], resdata.numpy_vector(key)], [series.values] * 2, 1e-6)


@pytest.mark.parametrize(
    "geometry",
    [
        "DXV\n 10 50 200 30 /\nDYV\n 20 40 5 /\nDZ\n 24*4 /\nTOPS\n 6*2000 6*2003 /\n",
        "GRIDUNIT\n CM /\n" + turned_corner_points("FEET"),
        "GRIDUNIT\n METRES MAP /\n" + turned_corner_points("METRES"),
    ],
)
def test_other_geometries_of_a_deck(tmp_path, geometry):
    model = flow(tmp_path / "deck", geometry=geometry).describe()
    found = centres(
        written(tmp_path, cells=CellResults(model.grid, model.corner_points(), {}, ())) / "PRIOR.EGRID"
    )
    np.testing.assert_allclose(found, model.grid.centres, 0, 0.3)


@pytest.mark.parametrize("shape", [(5, 4, 3), (6, 1, 2), (1, 3, 1), (1, 1, 1)])
def test_a_grid_of_centres_alone_is_drawn_around_them(tmp_path, shape):
    box = Grid.regular(shape, (50, 30, 4), 2000)
    active = box.active & (np.arange(box.size).reshape(box.active.shape) % 20 != 7)
    turned = box.centres @ np.array([[0.8, 0.6, 0], [-0.6, 0.8, 0], [0, 0, 1]]) + (450_000, 6_700_000, 0)
    grid = Grid(active, turned[active.ravel()], box.thickness[active.ravel()])
    out = written(tmp_path, cells=CellResults(grid, around_centres(grid), {}, ()))
    np.testing.assert_allclose(centres(out / "PRIOR.EGRID"), grid.centres, 0, 0.3)
    np.testing.assert_allclose(on_cells(xtgeo.grid_from_file(out / "PRIOR.EGRID").get_dz()), 4, 1e-4)


def written(folder, series=None, cells=None):
    members = [MemberResults(4, {"MY KV": 0.1}, series)] if series else []
    start = np.datetime64("2020-01-01T06:00:00")
    write_for_resinsight(folder, [EnsembleResults("prior", 0, start, members, {}, None, None, cells)])
    return folder


def meanings(folder):
    return dict(csv.reader((folder / "names.csv").read_text().splitlines()))


def test_any_key_gets_into_a_summary(tmp_path):
    dates, sparse = times("2020-01-02", "2020-01-03T12:00", "2020-01-05"), times("2020-01-02", "2020-01-05")
    series = {
        key: Series(sparse, np.array([2.0, 4.0])) for key in ("WOPR:A-VERY-LONG-NAME", "WBHP:Å1", "RPR:2")
    }
    series |= {
        key: Series(dates, np.arange(3.0)) for key in ("Y", "oil rate", "oil_rate", "TIME", "RFT:A:2,3,1")
    }
    series |= {"GOPT:G": Series(dates[:2], np.ones(2)), "CPR:A:1,1,2": Series(dates, np.ones(3))}
    summary = Summary(str(written(tmp_path, series) / "realization-4/iter-0/PRIOR-4"))
    assert summary.dates == dates.tolist()
    wanted = {
        "WOPR:A-VERY-LONG-NAME": [2, 4, 4],
        "WBHP:Å1": [2, 3, 4],
        "RPR:2": [2, 3, 4],
        "CPR:A:1,1,2": [1] * 3,
    }
    wanted |= {key: [0, 1, 2] for key in ("BPR:2,3,1", "FUY", "FUOILRAT", "FUOILRA2", "FUTIME")}
    assert {key: summary.numpy_vector(key).tolist() for key in wanted} == wanted
    assert np.isnan(summary.numpy_vector("GOPT:G")).tolist() == [False, False, True]
    assert meanings(tmp_path)["FUOILRA2"] == "series: oil_rate"
    assert (tmp_path / "realization-4/iter-0/parameters.txt").read_text() == "MY_KV 0.1\n"


def test_no_key_hides_another_or_is_lost_to_a_reader(tmp_path):
    keys = [
        "RFT:A:1,1,1",
        "RFT:B:1,1,1",
        "BPR:1,1,1",
        "RFT_A:0",
        *(f"SEISMIC_DATA:{n}" for n in range(20_000)),
    ]
    started = time.process_time()
    written(tmp_path, {key: Series(times("2020-01-02"), np.array([n + 0.5])) for n, key in enumerate(keys)})
    assert time.process_time() - started < 15
    summary = Summary(str(tmp_path / "realization-4/iter-0/PRIOR-4"))
    names = {meaning.removeprefix("series: "): name for name, meaning in meanings(tmp_path).items()}
    assert keys[2] not in names
    assert names["RFT_A:0"] == "FURFTA0"
    for n in (0, 1, 2, 3, 4, len(keys) - 1):
        assert summary.numpy_vector(names.get(keys[n], keys[n])).tolist() == [n + 0.5]


def test_a_member_counts_only_where_its_cell_is_active():
    values = np.random.default_rng(0).random((9, 30))
    values[values < 0.3] = values[:, 0] = np.nan
    found = spread_of(values)
    assert all(np.isnan(each[0]) for each in found.values())
    np.testing.assert_allclose(found["P90"][1:], np.nanpercentile(values[:, 1:], 90, axis=0))


@pytest.fixture(scope="module")
def channel_study(tmp_path_factory):
    write_channels(folder := tmp_path_factory.mktemp("channels"), 21, 16)
    case = twin_case(imported(folder), 20) | {"updater": {"use": "es_mda", "steps": 1}}
    return seismatch.run(case, folder / "study", report=False)


def test_facies_come_as_probabilities(channel_study, tmp_path):
    seismatch.export_resinsight(channel_study, tmp_path)
    name = {meaning: name for name, meaning in meanings(tmp_path).items()}[
        "probability of facies 2: PORO_FACIES"
    ]
    grid = xtgeo.grid_from_file(tmp_path / "POSTERIOR.EGRID")
    found = xtgeo.gridproperty_from_file(tmp_path / "POSTERIOR.INIT", name=name, grid=grid)
    np.testing.assert_allclose(on_cells(found), np.mean(channel_study.field("PERMX") > 63, axis=0), 1e-6)


def test_a_forecast_gives_a_summary_for_each_member(channel_study, tmp_path):
    (tmp_path / "plan").write_text("twice the rate")
    outlook = seismatch.forecast(
        channel_study, tmp_path / "plan", out=tmp_path / "outlook", simulator=Blurred()
    )
    assert cli("export", tmp_path / "outlook", "--resinsight", tmp_path / "out").returncode == 0
    for member, values in zip(outlook.members, outlook.series["FOPR"].values, strict=True):
        summary = Summary(str(tmp_path / f"out/realization-{member}/pred/FORECAST-{member}"))
        assert summary.dates == DATES.tolist()
        np.testing.assert_allclose(summary.numpy_vector("FOPR"), values, 1e-6)


def test_a_study_with_no_stored_geometry_takes_it_from_its_case(channel_study, tmp_path):
    shutil.copytree(channel_study.path, tmp_path / "study", ignore=shutil.ignore_patterns("geometry.nc"))
    out = seismatch.export_resinsight(tmp_path / "study", tmp_path / "out", member=3, simulator=Blurred())
    np.testing.assert_allclose(centres(out / "PRIOR.EGRID"), channel_study.grid.centres, 0, 1e-3)
    assert [path.name for path in out.glob("realization-*")] == ["realization-3"]


def test_no_file_is_replaced(channel_study, tmp_path):
    (tmp_path / "PRIOR.EGRID").write_text("mine")
    for place in (tmp_path, tmp_path / "PRIOR.EGRID", tmp_path / "PRIOR.EGRID/below"):
        with pytest.raises(InputError, match=r"new or empty folder|cannot write here"):
            seismatch.export_resinsight(channel_study, place)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
