import numpy as np
import pytest
import xtgeo

from seismatch.api import Grid, InputError, Model
from seismatch_adapters.grid_files import seismatch_field_writers
from seismatch_adapters.grid_files.properties import read_property
from support import shared_data

ROW = Grid.regular((6, 1, 1))


def write_with_xtgeo(path, grid, values, name="PERMX"):
    path.parent.mkdir(exist_ok=True)
    box = np.ma.masked_invalid(grid.box(values).T)
    xtgeo.GridProperty(ncol=5, nrow=4, nlay=3, values=box, name=name).to_file(path, fformat=path.suffix[1:])


@pytest.mark.parametrize("form", ["grdecl", "roff"])
def test_xtgeo_reads_back_what_is_written(grid, tmp_path, form):
    rng, path = np.random.default_rng(0), tmp_path / f"out.{form}"
    fields = {"PORO": rng.random(grid.size), "PERMX": np.exp(10 * rng.standard_normal(grid.size))}
    seismatch_field_writers()[form](path, grid, fields)
    for name, values in fields.items():
        found = xtgeo.gridproperty_from_file(
            path, form, name=name, grid=xtgeo.create_box_grid((5, 4, 3))
        ).values
        assert not np.isnan(found.data).any()
        np.testing.assert_allclose(found.data.ravel("F")[grid.active.ravel()], values, rtol=1e-7)
        np.testing.assert_allclose(read_property(path, grid, name), values, rtol=1e-7)


@pytest.mark.parametrize("form", ["grdecl", "roff"])
def test_no_nan_is_written(grid, tmp_path, form):
    values, path = np.ones(grid.size), tmp_path / f"out.{form}"
    values[3] = np.nan
    seismatch_field_writers()[form](path, grid, {"PORO": values})
    found = xtgeo.gridproperty_from_file(
        path, form, name="PORO", grid=xtgeo.create_box_grid((5, 4, 3))
    ).values
    assert not np.isnan(found.data).any() and found.sum() == grid.size - 1


@pytest.mark.parametrize(
    "text",
    [
        "PORO\n0.1 0.2 0.2 0.2 0.3 0.4\n/",
        "\ufeff-- a / comment\r\nNOECHO\r\nporo -- here\r\n.1 3*2D-1 -- 9\r\n\r\n0.3\t0.4/ done\r\nECHO",
        "SPECGRID\n6 1 1 1 F /\nACTNUM\n6*1 /\nPHIT\n0.1 3*0.2 0.3 0.4 /",
        "PORO\n0.1, 0.2, 0.2, 0.2, 0.3, 0.4 /",
    ],
)
def test_grdecl_as_it_is_written(tmp_path, text):
    (tmp_path / "a.inc").write_bytes(text.encode())
    assert read_property(tmp_path / "a.inc", ROW, usual="PORO").tolist() == [0.1, 0.2, 0.2, 0.2, 0.3, 0.4]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("PORO\n5*0.1 /", "found 5 values"),
        ("PORO\n4000000000*0.1 /", "4,000,000,000 values"),
        ("PORO\n5*0.1\n0,2 /", ":3: 0,2 is not a number"),
        pytest.param("PORO\n" + "0.1 " * 10**6 + "/", "far too long", id="long"),
        ("PORO\n6*0.1", "no closing /"),
        ("PORO\n6*0.1 /\nMULTIPLY\nPORO 2 /\n/", ":3: MULTIPLY is not applied"),
        ("A\n6*1 /\nB\n6*2 /", "holds A, B"),
        ("PERMX\n6*100 /", "holds PERMX, and not PORO"),
    ],
)
def test_grdecl_faults(tmp_path, text, cause):
    (tmp_path / "a.inc").write_text(text)
    with pytest.raises(InputError, match=f"a.inc.*{cause}"):
        read_property(tmp_path / "a.inc", ROW, usual="PORO")


def test_a_binary_grdecl_file(grid, tmp_path):
    values, path = np.arange(grid.size) / 4, tmp_path / "a.bgrdecl"
    write_with_xtgeo(path, grid, values)
    np.testing.assert_array_equal(read_property(path, grid, usual="PERMX"), values)
    with pytest.raises(InputError, match="holds PERMX, and not PORO"):
        read_property(path, grid, usual="PORO")
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cannot be read as a binary GRDECL file"):
        read_property(path, grid)


def test_grdecl_and_gen_kw_files_that_are_not_utf8(build, tmp_path):
    (tmp_path / "a.inc").write_text("PORO\n-- Åre\n6*0.1 /", "cp1252")
    with pytest.raises(InputError, match=r"a.inc:2: this is not UTF-8"):
        read_property(tmp_path / "a.inc", ROW)
    (tmp_path / "a.dist").write_text("A RAW\nØ RAW", "cp1252")
    with pytest.raises(InputError, match=r"a.dist:2: this is not UTF-8"):
        build(Model(), all={"use": "gen_kw", "file": "a.dist"})


def test_a_roff_file_of_another_grid_or_damaged(grid, tmp_path):
    write_with_xtgeo(path := tmp_path / "a.roff", grid, np.ones(grid.size))
    with pytest.raises(InputError, match=r"\(5, 4, 3\) cells"):
        read_property(path, Grid.regular((4, 5, 3)))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(InputError, match="cannot be read as a ROFF file"):
        read_property(path, grid)


def test_norne_porosity_agrees_with_xtgeo():
    path = shared_data("norne/INCLUDE/PETRO/PORO_0704.prop")
    expected = xtgeo.gridproperty_from_file(
        path, "grdecl", name="PORO", grid=xtgeo.create_box_grid((46, 112, 22))
    )
    np.testing.assert_array_equal(
        read_property(path, Grid.regular((46, 112, 22))), expected.values.ravel("F")
    )


@pytest.mark.parametrize("form", ["grdecl", "roff"])
def test_an_existing_ensemble_comes_back_in_numeric_order(build, sample, grid, tmp_path, form):
    members = np.exp(5 + np.random.default_rng(0).standard_normal((11, grid.size)))
    members[:, 4] = 0
    for number, values in enumerate(members):
        write_with_xtgeo(tmp_path / f"real-{number}/k.{form}", grid, values)
    parameters = build(
        Model(grid), PERMX={"use": "ensemble", "pattern": f"real-*/k.{form}", "transform": "ln"}
    )
    np.testing.assert_allclose(sample(parameters, 11)["PERMX"], members, rtol=1e-5)
    wild = parameters["PERMX"].physical(np.full(grid.size, 50.0))
    assert wild[4] == 0 and wild.max() == pytest.approx(members.max(), rel=1e-5)
    with pytest.raises(InputError, match="only 11 members"):
        sample(parameters, 12)


def test_ensembles_that_would_not_pair_up(build, grid, tmp_path):
    for name, numbers in (("a", [0, 1, 2]), ("b", [0, 2, 3])):
        for number in numbers:
            np.save(tmp_path / f"{name}{number}.npy", np.full(grid.size, number))
    with pytest.raises(InputError, match="realization 1"):
        build(
            Model(grid),
            A={"use": "ensemble", "pattern": "a*.npy"},
            B={"use": "ensemble", "pattern": "b*.npy"},
        )
    with pytest.raises(InputError, match="at least 2 files"):
        build(Model(grid), A={"use": "ensemble", "pattern": "c*.npy"})
