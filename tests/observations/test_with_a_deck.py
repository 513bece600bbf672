"""The readers on the public Norne deck."""

import numpy as np
import pytest
import xtgeo

from seismatch_adapters.eclipse import seismatch_simulators
from support import shared_data


@pytest.fixture(scope="module")
def norne():
    deck = shared_data("norne/NORNE_ATW2013.DATA")
    return seismatch_simulators()["flow"].model_validate({"deck": deck}).describe()


def test_keys_take_the_spelling_of_the_deck(read, norne):
    table = read(
        "key,well,date,value,error\nwopr,b-2h,2001-07-16,1,1\nWopr:B-2h,,2001-08-01,1,1", model=norne
    )
    assert table.keys == ["WOPR:B-2H"] * 2


def test_history_is_the_same_through_ert(read, reader, rows, norne):
    own = reader("history", keys=["WOPR:B-2*"], error={"relative": 0.1, "floor": 0.1}).read(norne, False)
    assert len(own.keys) > 100
    assert rows(read("HISTORY_OBSERVATION WOPR:B-2H;", "ert", model=norne)) == rows(own)


def test_a_map_in_map_coordinates_lands_on_the_columns(reader, norne, tmp_path):
    def impedance(x, y):
        return 6e6 + 100 * (x - 455_000) - 50 * (y - 7_319_000)

    shape = {"ncol": 90, "nrow": 90, "xinc": 100, "yinc": 100, "xori": 455_000, "yori": 7_319_000}
    values = impedance(*xtgeo.RegularSurface(**shape).get_xy_values())
    xtgeo.RegularSurface(**shape, values=values).to_file(tmp_path / "garn.gri")
    surveys = [{"date": "2001-07-16", "file": "garn.gri"}]
    data = reader("seismic", unit="kg/m2/s", map_layers=[1, 3], surveys=surveys).read(norne, False)
    np.testing.assert_allclose(data.surveys[0].values, data.operator @ impedance(*norne.grid.centres.T[:2]))
