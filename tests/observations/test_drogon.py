"""The files of Equinor's Drogon, read whole. Its grid is not among them, so another stands in."""

import csv
import re
import sys
from dataclasses import dataclass

import numpy as np
import openpyxl
import pytest

from seismatch.api import CornerPoints, Gauge, Grid, InputError, Model, Request, Run
from seismatch.data.reading import read_data_set
from seismatch.forward.parameters import ParameterSpace
from seismatch_adapters.command.simulator import Command
from seismatch_adapters.design.prior import DesignMatrix
from seismatch_adapters.observations.ert import Ert
from seismatch_plugins.priors.gen_kw import GenKw
from support import shared_data

CORNER, WIDTH, SHAPE = np.array([460_000.0, 5_931_000.0]), 250.0, (20, 20, 32)
LAYERS = {"Valysar": 10, "Therys": 11, "Volon": 28}
"""One at the edge of each zone."""


@dataclass(eq=False)
class StandIn(Model):
    corners: CornerPoints | None = None

    def corner_points(self):
        return self.corners


def stand_in(points):
    """Flat cells, whose layers in each well's column pass through its points where their zones are."""
    nx, ny, nz = SHAPE
    faces = np.tile(1600.0 + np.arange(nz + 1)[:, None, None], (1, ny, nx))
    columns = {}
    for point in points:
        i, j = ((float(point["EAST"]), float(point["NORTH"])) - CORNER) // WIDTH
        columns.setdefault((int(i), int(j)), []).append((LAYERS[point["ZONE"]] - 0.5, float(point["TVD"])))
    for (i, j), known in columns.items():
        layers, depths = np.array([(-1, known[0][1] - 20), *known, (nz + 1, known[-1][1] + 20)]).T
        faces[:, j, i] = np.interp(np.arange(nz + 1), layers, depths)
    nodes = CORNER + WIDTH * np.moveaxis(np.indices((ny + 1, nx + 1))[::-1], 0, -1)
    pillars = np.stack([np.dstack([nodes, np.full(nodes.shape[:2], z)]) for z in (1500, 1900)], axis=2)
    box = Grid.regular(SHAPE, (WIDTH, WIDTH, 1.0))
    centres = np.column_stack([box.centres[:, :2] + CORNER, (faces[1:] + faces[:-1]).ravel() / 2])
    depths = faces.repeat(2, axis=0)[1:-1].repeat(2, axis=1).repeat(2, axis=2)
    return StandIn(
        Grid(box.active, centres, np.diff(faces, axis=0).ravel()), corners=CornerPoints(pillars, depths)
    )


@pytest.mark.parametrize("name", ["drogon_wbhp_wct_gor", "drogon_wbhp_rft_wct_gor_tracer_plt_local"])
def test_every_statement_becomes_data(name):
    folder = shared_data("drogon/observations")
    path, zones = folder / f"{name}.obs", folder / "rft/layer_zone_table.txt"
    points = list(csv.DictReader((folder / "rft/rft_ertobs.csv").read_text().splitlines()))
    model, text = stand_in(points), re.sub("--.*", "", path.read_text())
    data, set_aside = read_data_set("all", Ert(file=path, zones=zones), model, False)
    expected = [float(value) for value in re.findall(r"VALUE\s*=\s*([^;]+)", text)]
    if "rft" in name:
        expected += [float(point["PRESSURE"]) for point in points]
        expected += np.loadtxt(folder / "tracer/drogon_tracer.obs")[:, 0].tolist()
        found = {(g.well, g.cell[2], g.depth) for g in map(Gauge.parse, data.keys) if g}
        assert found == {(p["WELL_NAME"], LAYERS[p["ZONE"]], round(float(p["TVD"]), 3)) for p in points}
        assert np.isfinite(data.locations.radii).sum() == text.count("LOCALIZATION") + len(points)
        with pytest.raises(InputError, match="is in Therys and not in Valysar"):
            Ert(file=path, zones=zones).read(stand_in([points[0] | {"ZONE": "Therys"}, *points[1:]]), False)
    assert not set_aside and sorted(data.values) == sorted(expected)


def test_the_priors_and_the_design_matrix_fill_the_template(tmp_path):
    folder, parameters = shared_data("drogon/distributions"), []
    for path in sorted(folder.glob("*.dist")):
        own = GenKw(file=path).build("", Model(), {})
        assert [each.name for each in own] == re.findall(r"^\w+", path.read_text(), re.MULTILINE)
        parameters += own
    design = DesignMatrix(file=folder / "design_matrix_ahm.xlsx", default_sheet="DefaultValues")
    columns = design.build("", Model(), {each.name: each for each in parameters})
    assert [each.name for each in columns if each.held or each.constant] == [
        "SENSNAME",
        "SENSCASE",
        "RMS_SEED",
    ]
    space = ParameterSpace(parameters + columns, 0, ())
    header, *rows = openpyxl.load_workbook(design.file)["DesignSheet01"].values
    for member, row in enumerate(rows):
        inputs = space.inputs(space.physical(space.draw(0, member)))
        assert [inputs[name] for name in header[1:]] == list(row[1:])

    simulator = Command(run=[sys.executable, "-V"], templates={"multregt.inc": folder / "multregt.tmpl"})
    simulator.check(inputs, Request())
    simulator.write_inputs(Run(0, 0, inputs, Request(), tmp_path, tmp_path))
    filled, names = (
        (tmp_path / "multregt.inc").read_text(),
        re.findall(r"<(\w+)>", (folder / "multregt.tmpl").read_text()),
    )
    assert "<" not in filled and len(set(names)) == 23 and all(repr(inputs[name]) in filled for name in names)
