"""Cubes and maps of any outline, direction and unit are read where they lie.

The files are packed here from the formats' descriptions, so that no library's assumptions enter twice.
SEISMATCH_PLACEMENTS sets how many are drawn.
"""

import os
import struct
import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import pytest
import segyio
import xtgeo

from seismatch.api import Grid, InputError, Model

SEEDS = range(int(os.environ.get("SEISMATCH_PLACEMENTS", "25")))
METRES = {"m": 1.0, "ft": 0.3048}
GRADIENT = np.array([300.0, -500.0, 4000.0])
UTM = np.array([456_000.0, 6_780_000.0])


def turned(degrees):
    cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    return np.array([[cos, sin], [-sin, cos]])


def grid_at(origin=UTM, degrees=0, unit="m"):
    box = Grid.regular((6, 5, 3), (70, 60, 9), top=2000)
    centres = np.column_stack([origin + box.centres[:, :2] @ turned(degrees), box.centres[:, 2]])
    return Grid(box.active, centres, box.thickness, METRES[unit])


def truth(grid, positions, depth):
    """Linear, so that 1 m of misplacement shows as several hundred, and interpolation adds nothing."""
    x, y, z = grid.centres.mean(axis=0)
    return 6e6 + (positions - (x, y)) @ GRADIENT[:2] + (depth - z) * GRADIENT[2]


def write_segy(path, fields, samples, interval=4000, order=">", system=0, text_headers=0):
    """`fields` has a value, or one per trace, for each (byte, type)."""
    head = bytearray(b" " * 3200 + bytes(400) + b" " * 3200 * text_headers)
    for byte, value in {
        3217: interval,
        3221: samples.shape[1],
        3225: 5,
        3255: system,
        3505: text_headers,
    }.items():
        struct.pack_into(order + "H", head, byte - 1, value)
    headers = np.zeros((len(samples), 240), np.uint8)
    for (byte, kind), values in fields.items():
        packed = np.full(len(samples), values).astype(order + kind)[:, None].view(np.uint8)
        headers[:, byte - 1 : byte - 1 + packed.shape[1]] = packed
    path.write_bytes(head + np.hstack([headers, samples.astype(order + "f4").view(np.uint8)]).tobytes())


@dataclass
class Nodes:
    """A drawn survey: `origin + (i, j) @ steps` in metres, of which those that are `live` hold data."""

    origin: np.ndarray
    spacing: np.ndarray
    degrees: float
    live: np.ndarray

    @classmethod
    def draw(cls, rng, grid, rotate=True):
        spacing = rng.choice([6.25, 12.5, 20, 25, 50], 2) * (1, rng.choice([-1, 1]) if rotate else 1)
        degrees = rng.choice([0, 90, rng.uniform(0, 360), rng.uniform(0, 360)]) if rotate else 0
        shape = (rng.uniform(450, 900, 2) / np.abs(spacing)).astype(int)
        i, j = np.indices(shape)
        u, v = i / shape[0] - 0.5, j / shape[1] - 0.5
        outlines = [u < 1, np.hypot(u, v) < 0.5, (u < 0.1) | (v < 0.1), np.abs(u) + np.abs(v) < 0.6]
        gaps = [u < 1, rng.random(shape) > 0.1, i != shape[0] // 2, np.hypot(u - 0.1, v) > 0.1, j % 7 != 3]
        live = outlines[rng.integers(4)] & gaps[rng.integers(5)]
        middle = grid.centres[:, :2].mean(axis=0) + rng.uniform(-120, 120, 2)
        return cls(np.round(middle - shape / 2 * spacing @ turned(degrees)), spacing, degrees, live)

    @property
    def steps(self):
        return self.spacing[:, None] * turned(self.degrees)

    @property
    def positions(self):
        return self.origin + np.stack(np.indices(self.live.shape), axis=-1) @ self.steps

    def check(self, grid, points, found, tolerance):
        """Values are right. They exist among live nodes, and not where the nearest node is absent."""
        known = np.isfinite(found)
        np.testing.assert_allclose(
            found[known], truth(grid, points[:, :2], points[:, 2])[known], 0, tolerance
        )
        indices, live = (points[:, :2] - self.origin) @ np.linalg.inv(self.steps), np.pad(self.live, 200)

        def around(reach):
            shifts = [(a, b) for a in (-reach, 0, reach) for b in (-reach, 0, reach)]
            return np.array([live[tuple(np.round(indices + s).astype(int).T + 200)] for s in shifts])

        assert known[around(0.65).all(axis=0)].all()
        assert not known[~around(0.15).any(axis=0)].any()


@pytest.fixture
def values(reader):
    def read(grid, file="a.sgy", survey=None, **settings):
        surveys = [{"date": "2003-08-12", "file": file} | (survey or {})]
        settings = {"unit": "kg/m2/s", "depth_unit": "m", "surveys": surveys} | settings
        return reader("seismic", **settings).read(Model(grid), False).surveys[0].values

    return read


def drawn_grid(rng):
    """A grid, the unit of a file's coordinates, and the setting that it needs."""
    own, unit = rng.choice(["m", "m", "ft"], 2)
    grid = grid_at(UTM * rng.integers(2), rng.choice([0, rng.uniform(0, 360)]), own)
    return grid, METRES[unit], {} if own == unit else {"map_unit": unit}


@pytest.mark.parametrize("seed", SEEDS)
def test_any_cube(values, tmp_path, seed):
    rng = np.random.default_rng([1, seed])
    grid, metres, settings = drawn_grid(rng)
    nodes, depth_unit = Nodes.draw(rng, grid), rng.choice(["m", "ft"])
    # Traces outside the outline are left out, flagged as dead, or filled with zeros or a marker.
    absent = rng.choice(["left out", "left out", "dead", "zeros", "marker"])
    numbers = np.arange(nodes.live.size).reshape(nodes.live.shape)
    snaking = np.where(np.arange(len(numbers))[:, None] % 2, numbers[:, ::-1], numbers)
    orders = [numbers, numbers.T, numbers[::-1], numbers[:, ::-1], snaking, rng.permutation(numbers.size)]
    order = orders[rng.integers(6)].ravel()
    order = order[nodes.live.ravel()[order]] if absent == "left out" else order
    live, scalar = nodes.live.ravel()[order], rng.choice([0, 1, -1, -10, -100 if metres == 1 else -10])
    factor = 1 / max(-scalar, 1)
    written = np.round(nodes.positions.reshape(-1, 2)[order] / metres / factor)
    first = round(1975 / METRES[depth_unit]) - rng.integers(0, rng.choice([1, 9]), len(order))
    interval = rng.choice([2.5, 4, 5]) * (1 if depth_unit == "m" else 3)
    depths = (first[:, None] + interval * np.arange(34)) * METRES[depth_unit]
    samples = truth(grid, (written * factor * metres)[:, None], depths)
    samples[~live] = {"dead": 9e6, "marker": -999.25}.get(absent, 0)
    x_byte, y_byte = [(181, 185), (181, 185), (73, 77), (81, 85), (201, 205), (23, 41)][rng.integers(6)]
    lines = (181, 185) if x_byte == 73 and rng.random() < 0.5 else (189, 193)
    fields = {(lines[0], "i4"): 1 + order // numbers.shape[1], (lines[1], "i4"): 1 + order % numbers.shape[1]}
    fields |= {(x_byte, "i4"): written[:, 0], (y_byte, "i4"): written[:, 1], (71, "i2"): scalar}
    fields |= {(29, "i2"): np.where(~live & (absent == "dead"), 2, rng.integers(2)), (109, "i2"): first}
    if x_byte in (201, 23):
        settings["segy"] = {"x_byte": x_byte, "y_byte": y_byte}
    system = rng.choice([0, 1 if metres == 1 else 2])
    write_segy(
        tmp_path / "a.sgy",
        fields,
        samples,
        int(interval * 1000),
        rng.choice([">", "<"]),
        system,
        rng.integers(2),
    )
    found = values(grid, depth_unit=depth_unit, **settings)
    nodes.check(grid, grid.centres, found, 2 + 1000 * max(factor * metres, 0.05))


def write_map(path, nodes, metres, heights):
    (x, y), (dx, dy), (nx, ny) = nodes.origin / metres, nodes.spacing / metres, heights.shape
    east, north = x + dx * (nx - 1), y + dy * (ny - 1)
    if path.suffix == ".gri":
        records = [struct.pack(">2i6f", -996, ny, x, east, y, north, dx, dy)]
        records += [struct.pack(">i3f", nx, nodes.degrees, x, y), bytes(28)]
        records += [np.nan_to_num(row, nan=1e30).astype(">f4").tobytes() for row in heights.T]
        path.write_bytes(b"".join(struct.pack(f">i{len(r)}si", len(r), r, len(r)) for r in records))
    elif path.suffix == ".irap":
        head = f"-996 {ny} {dx} {dy}\n{x} {east} {y} {north}\n{nx} {nodes.degrees} {x} {y}\n0 0 0 0 0 0 0"
        np.savetxt(path, np.nan_to_num(heights.T, nan=9999900), "%.2f", header=head, comments="")
    elif path.suffix == ".zmap":
        head = (
            f"! a map\n@A, GRID, 1\n20, -99999.0, , 2, 1\n{ny}, {nx}, {x}, {east}, {y}, {north}\n0, 0, 0\n@"
        )
        np.savetxt(
            path, np.nan_to_num(heights[:, ::-1], nan=-99999).ravel(), "%20.2f", header=head, comments=""
        )
    else:
        listed = [np.argwhere(nodes.live) + 1, nodes.positions[nodes.live] / metres, heights[nodes.live]]
        np.savetxt(path, np.column_stack(listed)[::-1], "%.3f", header="@File_Version: 4", comments="")


@pytest.mark.parametrize("seed", SEEDS)
def test_any_map(values, tmp_path, seed):
    rng = np.random.default_rng([2, seed])
    grid, metres, settings = drawn_grid(rng)
    name = "a" + rng.choice([".gri", ".irap", ".zmap", ".ijxyz"])
    nodes = Nodes.draw(rng, grid, rotate=name != "a.zmap")
    nodes.origin = np.round(nodes.origin / metres / 2) * 2 * metres
    points = grid.centres[30:60]
    write_map(
        tmp_path / name,
        nodes,
        metres,
        np.where(nodes.live, truth(grid, nodes.positions, points[0, 2]), np.nan),
    )
    nodes.check(grid, points, values(grid, name, map_layers=[2, 2], **settings), 600)


@pytest.fixture
def cube(tmp_path):
    """Writes a plain cube around a grid, changed by `fields`, and gives the values that it should yield."""

    def write(grid, fields=None, metres=1.0, edit=lambda samples: samples, **header):
        positions = np.round(grid.centres[0, :2]) + 25 * (np.argwhere(np.ones((24, 20))) - 4)
        x, y = np.round(positions.T / metres * 10)
        plain = {(181, "i4"): x, (185, "i4"): y, (71, "i2"): -10, (109, "i2"): 1980}
        samples = truth(grid, positions[:, None], 1980 + 4 * np.arange(20))
        write_segy(tmp_path / "a.sgy", plain | (fields(x, y) if fields else {}), edit(samples), **header)
        return pytest.approx(truth(grid, grid.centres[:, :2], grid.centres[:, 2]), abs=30)

    return write


NO_CDP = {(181, "i4"): 0, (185, "i4"): 0}
DOUBTFUL = {
    "x_byte: 201, y_byte: 205": (
        lambda x, y: NO_CDP | {(201, "i4"): x, (205, "i4"): y},
        {"x_byte": 201, "y_byte": 205},
    ),
    "x_byte: 185, y_byte: 181": (
        lambda x, y: {(181, "i4"): y, (185, "i4"): x},
        {"x_byte": 185, "y_byte": 181},
    ),
    "coordinate_factor: 0.1": (lambda x, y: {(71, "i2"): 10}, {"coordinate_factor": 0.1}),
    "different positions": (
        lambda x, y: NO_CDP | {(73, "i4"): x, (77, "i4"): y, (81, "i4"): x + 500, (85, "i4"): y},
        {"x_byte": 73, "y_byte": 77},
    ),
    "byte 105 holds -1980": (lambda x, y: {(109, "i2"): 0, (105, "i2"): -1980}, {"first_sample": 1980}),
    "spans depths of 0 to 76": (lambda x, y: {(109, "i2"): 0}, {"first_sample": 1980}),
    "intervals 2000 and 4000": (lambda x, y: {(117, "i2"): 2000}, {"sample_interval": 4}),
}


@pytest.mark.parametrize("cause", DOUBTFUL)
def test_doubtful_headers_are_refused_until_the_case_settles_them(values, cube, cause):
    fields, segy = DOUBTFUL[cause]
    right = cube(grid_at(), fields)
    with pytest.raises(InputError, match=f"a.sgy: .*{cause}"):
        values(grid_at())
    assert values(grid_at(), segy=segy) == right
    assert values(grid_at(), survey={"segy": segy}) == right


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        (lambda x, y: NO_CDP, "found no positions"),
        (lambda x, y: {(29, "i2"): 2}, "every trace as dead"),
        (lambda x, y: {(181, "i4"): x // 1000, (89, "i2"): 2}, "longitudes"),
        (lambda x, y: {(181, "i4"): x + 90_000}, "outside the grid: it spans x 464935 to 465510"),
        (
            lambda x, y: {(181, "i4"): np.repeat(x[::2], 2), (185, "i4"): np.repeat(y[::2], 2)},
            "same position",
        ),
        (
            lambda x, y: {(185, "i4"): y + np.random.default_rng(0).integers(-120, 120, len(y))},
            "stacked cube",
        ),
    ],
)
def test_cubes_that_cannot_be_placed(values, cube, fields, cause):
    cube(grid_at(), fields)
    with pytest.raises(InputError, match=f"a.sgy: .*{cause}"):
        values(grid_at())


@pytest.mark.parametrize("size", [0, 3000, 3600, 20_000])
def test_a_cube_that_is_cut_short(values, cube, tmp_path, size):
    cube(grid_at())
    os.truncate(tmp_path / "a.sgy", size)
    with pytest.raises(InputError, match=r"a.sgy: .*SEG-Y"):
        values(grid_at())


def test_the_delay_has_a_scalar_and_the_cdp_comes_before_the_source(values, cube):
    fields = {(109, "i2"): 19800, (215, "i2"): -10}
    right = cube(grid_at(), lambda x, y: fields | {(73, "i4"): x + 900, (77, "i4"): y})
    assert values(grid_at()) == right


def test_line_numbers_that_meet_a_local_grid_are_not_taken_for_positions(values, cube):
    grid, lines = grid_at(origin=0), np.argwhere(np.ones((24, 20))).T

    def numbered(step):
        numbers = {(181, "i4"): 300 + step * lines[0], (185, "i4"): 250 + step * lines[1]}
        return cube(grid, lambda x, y: numbers | {(73, "i4"): x, (77, "i4"): y})

    right = numbered(4)
    assert values(grid) == right
    numbered(10)
    with pytest.raises(InputError, match="span far less"):
        values(grid)


def test_a_cube_in_another_unit_than_the_grid(values, cube):
    right = cube(grid_at(), metres=0.3048, system=2)
    assert values(grid_at()) == right
    cube(grid_at(), metres=0.3048)
    with pytest.raises(InputError, match="map_unit: ft"):
        values(grid_at())
    # Near the origin, both units meet the grid.
    local = grid_at(origin=0)
    right = cube(local, metres=0.3048, system=2)
    with pytest.raises(InputError, match="lengths in feet"):
        values(local)
    assert values(local, map_unit="ft") == right


def test_files_are_in_the_unit_of_the_grids_map_coordinates(values, cube, tmp_path):
    grid = replace(grid_at(origin=300), metres_per_map_unit=0.3048)
    right = cube(grid, metres=0.3048)
    assert values(grid) == right
    nodes, points = Nodes(np.zeros(2), np.array([50.0, 50.0]), 0, np.ones((20, 20), bool)), grid.centres[:30]
    write_map(tmp_path / "a.irap", nodes, 0.3048, truth(grid, nodes.positions, points[0, 2]))
    nodes.check(grid, points, values(grid, "a.irap", map_layers=[1, 1]), 1)


def test_a_cube_all_in_feet_whose_header_says_metres(values, cube):
    grid = grid_at(origin=0, unit="ft")
    right = cube(grid, metres=0.3048, system=1)
    segy = {"first_sample": 1980 / 0.3048, "sample_interval": 4 / 0.3048}
    assert values(grid, depth_unit="ft", segy=segy) == right


def test_traces_of_zeros_are_padding_unless_the_case_says_otherwise(values, cube):
    cube(grid_at(), edit=lambda samples: (samples - 5e6) * (np.arange(len(samples)) >= 200)[:, None])
    settings = {"survey": {"base": "2001-01-01"}, "sign": "monitor_minus_base"}
    west = grid_at().ijk[:, 0] <= 2
    assert (np.isnan(values(grid_at(), **settings)) == west).all()
    assert (values(grid_at(), zero_traces="data", **settings)[grid_at().ijk[:, 0] < 2] == 0).all()


@pytest.mark.parametrize("rows", [1, 5])
def test_traces_at_the_cells_centres_give_their_own_values(values, tmp_path, rows):
    """Rounding puts half of the outer cells just outside such a cube."""
    whole = grid_at(degrees=33)
    grid = replace(
        whole,
        active=whole.active[:1, :rows],
        centres=whole.centres[: 6 * rows],
        thickness=np.full(6 * rows, 9.0),
    )
    right = 6e6 + 1e5 * np.random.default_rng(0).standard_normal(grid.size)
    x, y = np.round(grid.centres[:, :2].T * 100)
    fields = {(181, "i4"): x, (185, "i4"): y, (71, "i2"): -100, (109, "i2"): 2000}
    write_segy(tmp_path / "a.sgy", fields, np.repeat(right[:, None], 4, axis=1))
    assert values(grid) == pytest.approx(right, abs=100)


def test_interpolation_is_bilinear_as_in_xtgeo(values, tmp_path):
    grid, rng = grid_at(), np.random.default_rng(0)
    shape = {
        "ncol": 40,
        "nrow": 30,
        "xinc": 25,
        "yinc": 30,
        "xori": UTM[0],
        "yori": UTM[1] - 300,
        "rotation": 30,
    }
    surface = xtgeo.RegularSurface(**shape, values=6e6 + 1e5 * rng.standard_normal((40, 30)))
    right = pytest.approx([surface.get_value_from_xy(point) for point in grid.centres[:30, :2]], abs=300)
    surface.to_file(tmp_path / "a.gri")
    xtgeo.Cube(
        **shape, nlay=20, zori=1980, zinc=4, values=np.repeat(surface.values.data[..., None], 20, 2)
    ).to_file(tmp_path / "a.sgy")
    assert values(grid, "a.gri", map_layers=[1, 3]) == right
    assert values(grid, map_layers=[1, 3]) == right


@pytest.mark.parametrize("form", [1, 2, 6])
def test_ibm_floats_integers_and_doubles_on_widely_spaced_lines(values, tmp_path, form):
    grid, spec = grid_at(degrees=20), segyio.spec()
    positions = np.round(UTM + (np.argwhere(np.ones((8, 150))) - (2, 30)) * (150, 6.25) @ turned(7), 1)
    spec.format, spec.samples, spec.tracecount = form, 1980 + 4.0 * np.arange(20), len(positions)
    with segyio.create(tmp_path / "a.sgy", spec) as file:
        for n, (x, y) in enumerate(positions):
            file.header[n] = {181: round(10 * x), 185: round(10 * y), 71: -10, 109: 1980}
            file.trace[n] = truth(grid, positions[n], spec.samples).astype(file.dtype)
    assert values(grid) == pytest.approx(truth(grid, grid.centres[:, :2], grid.centres[:, 2]), abs=3)


def test_a_large_cube_is_read_in_little_memory(values, tmp_path):
    grid, path = grid_at(), tmp_path / "a.sgy"
    positions = UTM + 25 * (np.argwhere(np.ones((150, 150))) - 70)
    fields = {(181, "i4"): positions[:, 0], (185, "i4"): positions[:, 1]}
    write_segy(path, fields, truth(grid, positions[:, None], 4 * np.arange(600)))
    values(grid)
    tracemalloc.start()
    found, (_, peak) = values(grid), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert found == pytest.approx(truth(grid, grid.centres[:, :2], grid.centres[:, 2]), abs=2)
    assert peak < path.stat().st_size / 5


def restate(path, fields):
    """Changes the file's header. `fields` has a value for each (byte, type)."""
    content = bytearray(path.read_bytes())
    for (byte, kind), value in fields.items():
        struct.pack_into(">" + kind, content, byte - 1, value)
    path.write_bytes(content)


def test_the_exact_sample_interval_of_revision_2_overrides_the_other(values, cube, tmp_path):
    right = cube(grid_at(), interval=3000)
    restate(tmp_path / "a.sgy", {(3501, "B"): 2, (3273, "d"): 4000.0})
    assert values(grid_at()) == right
    cube(grid_at())
    restate(tmp_path / "a.sgy", {(3501, "B"): 1, (3273, "d"): 3000.0, (3507, "i"): 1})
    assert values(grid_at()) == right


@pytest.mark.parametrize("byte, cause", [(3507, "extended trace headers"), (3529, "a trailer")])
def test_parts_of_revision_2_that_would_pass_for_samples_are_refused(values, cube, tmp_path, byte, cause):
    cube(grid_at())
    restate(tmp_path / "a.sgy", {(3501, "B"): 2, (byte, "i"): 1})
    with pytest.raises(InputError, match=cause):
        values(grid_at())


def test_whole_numbers_are_scaled_by_each_traces_weighting_factor(values, cube, tmp_path):
    bits = np.arange(24 * 20) % 3

    def as_whole_numbers(samples):
        return np.round(samples * 2.0 ** bits[:, None]).astype(np.int32).view(np.float32)

    right = cube(grid_at(), lambda x, y: {(169, "i2"): bits}, edit=as_whole_numbers)
    restate(tmp_path / "a.sgy", {(3225, "h"): 2})
    assert values(grid_at()) == right
