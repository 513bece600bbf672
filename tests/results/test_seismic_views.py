"""Predicted surveys come back from their files, and appear in the report, where they lie on the map."""

import io
import re
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pytest
import segyio
import xtgeo
from PIL import Image

import seismatch
import toy_cases as toys
from seismatch.analysis.placed_surveys import PlacedSurveys
from seismatch.analysis.seismic_export import Lattice, _write_cube, export_seismic
from seismatch.api import ColumnMap, Grid, InputError, Model
from seismatch.report.survey_views import NorthUpAtlas, SectionAtlas
from seismatch_adapters.observations.seismic import Seismic
from seismatch_plugins.maths.reflection import ricker
from support import cli
from synthetic_traces import SHALE

TURN, ORIGIN = np.array([[0.8, 0.6], [-0.6, 0.8]]), np.array([456_000.0, 6_780_000.0])
BOX = Grid.regular((8, 6, 3), (60, 40, 8), top=2000.0)
# j runs to the right of i, as it does in many decks.
GRID = replace(
    BOX, centres=np.column_stack([ORIGIN + BOX.centres[:, :2] * (1, -1) @ TURN, BOX.centres[:, 2]])
)
COLUMNS = GRID.centres[:48, :2]


class Rotated(toys.Sweep):
    def describe(self):
        return Model(GRID, wells={"P<1>": (7, 0)}, states=super().describe().states)


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("views")
    times = 1700 + 4.0 * (np.arange(48) % 8)
    np.savetxt(
        folder / "top.csv", np.column_stack([COLUMNS, times]), "%.2f", ",", header="x,y,value", comments=""
    )
    change = {"use": "seismic", "surveys": [{"date": "2021-01-01", "base": "2020-01-01"}]}
    near = {"attribute": "amplitude", "error": 0.002, "tie": {"horizon": str(folder / "top.csv")}}
    near["seismic_model"] = {"use": "amplitude", "frequency": 30, "above": SHALE}
    near["window"] = {"top": {"shift": -16}, "base": {"shift": 32}}
    observations = {
        "near": change | near,
        "shift": change | {"attribute": "time_shift", "unit": "ms", "error": 0.05},
        "cells": change | {"unit": "%", "error": 1},
    }
    case = toys.seismic_case() | {"simulator": Rotated(), "observations": observations, "ensemble_size": 8}
    case["twin"]["data"] = list(observations)
    quick = {"updater": {"use": "es_mda", "steps": 1}, "localization": "none", "reduction": "none"}
    return seismatch.run(case, folder / "study", **quick)


@pytest.fixture(scope="module")
def exported(study, tmp_path_factory):
    export_seismic(study, folder := tmp_path_factory.mktemp("export"))
    return folder


def test_xtgeo_finds_a_maps_values_at_the_columns(study, exported):
    data = study.survey_data("shift")
    for part, expected in {"mean": data.mean[0], "spread": np.sqrt(data.variance[0])}.items():
        surface = xtgeo.surface_from_file(exported / f"shift-20210101-20200101-{part}.gri")
        found = [surface.get_value_from_xy(tuple(position)) for position in COLUMNS]
        np.testing.assert_allclose(found, expected, rtol=1e-5)
        assert surface.values.count() == 4 * 48


def samples_at(path, levels):
    """By segyio, from the trace whose own header puts it at each column. `levels` is (n, columns)."""
    with segyio.open(path, ignore_geometry=True) as file:
        x, y, scalar = (file.attributes(byte)[:] for byte in (181, 185, 71))
        distances = np.linalg.norm(np.column_stack([x, y]) / -scalar[:, None] - COLUMNS[:, None], axis=2)
        assert distances.min(axis=1).max() < 0.1
        traces = file.trace.raw[:][distances.argmin(axis=1)]
        return np.transpose(
            [np.interp(at, file.samples, trace) for at, trace in zip(levels.T, traces, strict=True)]
        )


def test_segyio_finds_a_cubes_values_in_time_and_in_depth(study, exported):
    near, cells = study.survey_data("near"), study.survey_data("cells")
    found = samples_at(exported / "near-20210101-20200101-mean.segy", near.levels.reshape(-1, 48))
    np.testing.assert_allclose(found.ravel(), near.mean[0], atol=1e-6)
    found = samples_at(exported / "cells-20210101-20200101-spread.segy", GRID.centres[:, 2].reshape(3, 48))
    np.testing.assert_allclose(found.ravel(), np.sqrt(cells.variance[0]), rtol=1e-5)
    cube = xtgeo.cube_from_file(exported / "near-20210101-20200101-mean.segy")
    assert (cube.zori, cube.zinc) == (1684, 2) and cube.rotation == pytest.approx(36.87, abs=0.02)


def test_a_cube_follows_the_wavelet_between_the_windows_samples(study):
    def wave(times):
        return ricker(28).at((times - 1700) / 1000) - ricker(28).at((times - 1717) / 1000)

    data, first = study.survey_data("near"), np.arange(48).reshape(6, 8) == 0
    axis = np.arange(1684.0, 1732.5)
    found = PlacedSurveys(data, GRID).traces(data.box(wave(data.levels)), first, axis)[0]
    np.testing.assert_allclose(found, wave(axis), atol=0.03 * wave(axis).max())


def test_files_are_named_by_the_dates_and_not_by_their_labels(study, tmp_path, monkeypatch):
    stored, dates = study.survey_data, [np.array(["2021-01-01T06:30", "2020-01-01"], "datetime64[s]")]
    monkeypatch.setattr(study, "survey_data", lambda *of: replace(stored(*of), dates=dates, labels=["M1"]))
    export_seismic(study, tmp_path)
    with segyio.open(tmp_path / "near-20210101063000-20200101-spread.segy") as file:
        assert b"Predicted spread: 2021-01-01T06:30:00 minus 2020-01-01" in file.text[0]


def test_the_command_exports_and_overwrites_nothing(study, exported, tmp_path):
    assert "wrote 6 files" in cli("export", study.path, "--seismic", tmp_path, "--iteration", 0).stdout
    with pytest.raises(InputError, match="exists already"):
        export_seismic(study, exported)


def test_every_column_of_an_uneven_grid_has_a_node():
    columns = ColumnMap.of(GRID)
    uneven = ColumnMap(columns.mask, columns.positions + np.random.default_rng(0).uniform(-7, 7, (48, 2)))
    assert set(uneven.containing(Lattice.over(uneven).nodes)) == {-1, *range(48)}


def brightest(atlas, box):
    """Where the map of this box shows its largest value, as shares of its width and height from the top."""
    svg = str(atlas.draw({"": box}, "spread", "")[0].svg)
    levels = np.array(Image.open(io.BytesIO(b64decode(re.search(r"base64,([^\"]+)", svg)[1]))))
    return (np.argwhere(levels == levels.max()).mean(axis=0) + 0.5)[::-1] / levels.shape[::-1], svg


def test_a_map_has_north_up_and_its_well_in_place(study):
    box = np.zeros((1, 6, 8))
    box[0, 0, 7] = 1
    shares, svg = brightest(NorthUpAtlas(PlacedSurveys(study.survey_data("shift"), GRID), study.wells), box)
    corners = ORIGIN + np.array([(0, 0), (480, 0), (0, -240), (480, -240)]) @ TURN
    east, north = (COLUMNS[7] - corners.min(axis=0)) / np.ptp(corners, axis=0)
    assert shares == pytest.approx([east, 1 - north], abs=0.02)
    x, y, width, height, cx, cy = map(
        float,
        re.search(
            r'<svg x="(.+?)" y="(.+?)" width="(.+?)" height="(.+?)".*?cx="(.+?)" cy="(.+?)"', svg
        ).groups(),
    )
    assert [(cx - x) / width, (cy - y) / height] == pytest.approx([east, 1 - north], abs=0.01)
    assert f">{corners[:, 1].max():.0f}<" in svg


def test_a_section_has_depth_downwards(study):
    box = np.zeros((3, 6, 8))
    box[2, :, 1] = 1
    shares, svg = brightest(SectionAtlas(PlacedSurveys(study.survey_data("cells"), GRID)), box)
    assert shares == pytest.approx([1.5 / 8, 2.5 / 3], abs=0.04) and "depth (m)" in svg


def test_the_report_shows_them(study):
    page = study.folder.report.read_text(encoding="utf-8")
    assert page.count("section at j = ") == 2 and "time (ms)" in page and "P&lt;1&gt;" in page
    strongest = np.square(study.survey_data("near").observed.reshape(-1, 48)).sum(axis=1).argmax()
    assert f"The maps show the sample {8 * strongest} ms below" in page
    assert "amplitude, samples in a window" in page
    assert "unknown scale is estimated at" in page and "correction of vp (m/s)" in page
    assert page.count("The correction of vp<") == 1


def test_a_cube_with_a_northing_in_feet_says_so_and_lies_in_place(study, tmp_path):
    data = replace(study.survey_data("cells"), metres_per_map_unit=0.3048)
    _write_cube(path := tmp_path / "feet.segy", PlacedSurveys(data, GRID), data.mean[0], "")
    with segyio.open(path) as file:
        assert file.bin[segyio.BinField.MeasurementSystem] == 2 and b"depth in m" in file.text[0]
    surveys = [{"date": "2021-01-01", "base": "2020-01-01", "file": path}]
    reader = Seismic(scale=100, depth_unit="m", sign="monitor_minus_base", surveys=surveys)
    found = reader.read(Model(GRID), synthetic=False).surveys[0].values
    np.testing.assert_allclose(found, data.mean[0], atol=0.1 * np.abs(data.mean[0]).max())
