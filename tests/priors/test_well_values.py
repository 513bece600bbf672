import numpy as np
import openpyxl
import pytest

import seismatch
from results.cases import tank_case
from seismatch.api import Grid, InputError, Model
from seismatch.forward.covariance import JointPrior
from seismatch.forward.parameters import ParameterSpace

CLEAN = "i,j,k,PORO\n1,1,1,0.28\n2,1,1,0.27\n5,3,2,0.2\n"


def porosity(error=0.005, **settings):
    prior = {"use": "gaussian_field", "mean": 0.25, "std": 0.03, "range": [3, 3, 1]}
    return prior | {"well_values": {"file": "wells.csv", "error": error}} | settings


def dense_covariance(fields, cells):
    prior = JointPrior(ParameterSpace(list(fields.values()), cells, ()), 0)
    units = dict(zip(fields, np.hsplit(np.eye(len(fields) * cells), len(fields)), strict=True))
    products = prior.covariance_product(units)
    return np.hstack([products[name] for name in fields])


def conditioned(C, known, values, errors):
    """In the information form, which shares no formula with the product's."""
    precision, pull = np.zeros(len(C)), np.zeros(len(C))
    precision[known], pull[known] = np.power(errors, -2.0), values / np.square(errors)
    left = np.linalg.solve(np.eye(len(C)) + C * precision, C)
    return left @ pull, left


@pytest.mark.parametrize("seed", range(6))
def test_mean_covariance_and_draws_are_those_of_the_conditional_gaussian(tmp_path, grid, build, sample, seed):
    rng = np.random.default_rng(seed)
    shape = {"variogram": ("gaussian", "exponential", "spherical")[seed % 3], "angle": 30 * (seed // 3)}
    shape["range"] = [3, 1.5, 1]
    free = build(Model(grid), PORO=porosity(well_values=None, **shape))
    known, error = rng.choice(grid.size, rng.integers(1, 40), replace=False), rng.uniform(0.001, 0.02)
    values = sample(free, 1)["PORO"][0, known] + error * rng.standard_normal(len(known))
    rows = np.c_[grid.ijk[known] + 1, values]
    np.savetxt(tmp_path / "wells.csv", rows, "%.12g", ",", header="i,j,k,value", comments="")
    fields = build(Model(grid), PORO=porosity(error, **shape))

    mean, C = conditioned(0.03**2 * dense_covariance(free, grid.size), known, values - 0.25, error)
    assert fields["PORO"].physical(np.zeros(grid.size)) == pytest.approx(0.25 + mean, abs=1e-7)
    assert 0.03**2 * dense_covariance(fields, grid.size) == pytest.approx(C, abs=1e-9)
    members, spread = sample(fields, 1000)["PORO"], np.sqrt(C.diagonal())
    assert np.abs((members.mean(axis=0) - 0.25 - mean) / spread).max() < 0.15
    assert np.abs((np.cov(members.T) - C) / np.outer(spread, spread)).max() < 0.2


@pytest.mark.parametrize("is_logged", [False, True])
def test_a_correlated_field_agrees_with_cokriging(tmp_path, grid, build, is_logged):
    (tmp_path / "wells.csv").write_text("i,j,k,PORO,PERMX\n1,1,1,0.28,400\n2,1,1,0.27,\n5,3,2,0.2,20\n")
    permeability = {"use": "gaussian_field", "mean": 100, "transform": "ln", "std": 1, "range": [2, 2, 0]}
    permeability["correlation"] = {"PORO": 0.7}
    free = build(Model(grid), PORO=porosity(well_values=None), PERMX=permeability)
    permeability["well_values"] = {"file": "wells.csv", "error": 0.2} if is_logged else None
    fields = build(Model(grid), PORO=porosity(0.001), PERMX=permeability)

    last = grid.ijk.tolist().index([4, 2, 1])
    known, count = [0, 1, last, grid.size, grid.size + last], 5 if is_logged else 3
    values, errors = np.r_[1, 2 / 3, -5 / 3, np.log([4, 0.2])], np.r_[[1 / 30] * 3, 0.2, 0.2]
    mean, C = conditioned(dense_covariance(free, grid.size), known[:count], values[:count], errors[:count])
    found = [free[name].gaussian(field.physical(np.zeros(grid.size))) for name, field in fields.items()]
    assert np.hstack(found) == pytest.approx(mean, abs=0.005 if is_logged else 1e-6)
    assert dense_covariance(fields, grid.size) == pytest.approx(C, abs=0.005 if is_logged else 1e-6)


@pytest.mark.parametrize(
    "text",
    [
        "Blocked logs\n\nWell;I;J;K;Poro\nA;5;3;2;0,2\n\nB;2;1;1;0,27\nB;1;1;1;0,28\n",
        "i\tj\tk\tPORO (%)\n1\t1\t1\t28\n2\t1\t1\t27\n5\t3\t2\t20\n",
        "i,j,k,value (v/v)\n1,1,1,28%\n2.0,1,1,0.26\n2,1,1,0.28\n5,3,2,0.2\n",
        CLEAN + "3,2,1,0.4\n4,1,1,-999.25\n4,2,1,\n,,,\n",
    ],
)
def test_other_spellings_gaps_and_inactive_cells_give_the_same_prior(tmp_path, grid, build, text):
    means = []
    for each in (CLEAN, text):
        (tmp_path / "wells.csv").write_text(each)
        means.append(build(Model(grid), PORO=porosity())["PORO"].mean)
    assert means[1] == pytest.approx(means[0], abs=1e-12)


def test_a_workbook_serves_a_field_on_some_layers(tmp_path, grid, build):
    book = openpyxl.Workbook()
    for row in (["i", "j", "k", "PHIE"], [1, 1, 1, 0.9], [5, 3, 2, 0.2]):
        book.active.append(row)
    book.save(tmp_path / "wells.xlsx")
    stated = {"file": "wells.xlsx", "error": 0.003, "column": "phie"}
    field = build(Model(grid), LOWER=porosity(keyword="PORO", layers=[2, 3], well_values=stated))["LOWER"]
    assert (grid.ijk[field.cells[field.mean.argmin()]] == (4, 2, 1)).all()
    assert field.mean.min() == pytest.approx(0.25 - 0.05 / 1.01)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (CLEAN + "0,1,1,0.2\n", {}, r"wells.csv:5.*i must be a whole number from 1 to 5"),
        (CLEAN + "1,1,1.5,0.2\n", {}, "k must be a whole number from 1 to 3"),
        (CLEAN + "1,,1,0.2\n", {}, "j must be a whole number"),
        (CLEAN + "1,2,1,25\n", {}, "25 is outside the bounds of PORO, 0 to 1"),
        (CLEAN + "1,2,1,high\n", {}, "'high' is not a number"),
        (CLEAN + "1,2,1,0\n", {"transform": "ln", "std": 0.2}, "0 has no ln"),
        (CLEAN + "3,1,1,0.15\n", {}, r"wells.csv:[35].*do not suit the prior of PORO"),
        ("i,j,k,PORO\n1,1,1,0.36\n5,3,3,0.36\n", {}, "do not suit the prior"),
        (CLEAN, {"error": 1e-4}, "at least 1% of the std"),
        (CLEAN, {"layers": [3]}, "no row has a value in an active cell of PORO"),
        (CLEAN.replace("PORO", "PHIT"), {}, "found no column PORO"),
        (CLEAN.replace("PORO", "PORO (mD)"), {}, "the values are in mD"),
    ],
)
def test_faults_name_their_cause(tmp_path, grid, build, text, settings, message):
    (tmp_path / "wells.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        build(Model(grid), PORO=porosity(**settings))


def test_values_that_would_also_inform_an_earlier_field_are_refused(tmp_path, grid, build):
    (tmp_path / "wells.csv").write_text(CLEAN)
    with pytest.raises(InputError, match="NTG, which has no well value in this cell"):
        build(Model(grid), NTG=porosity(well_values=None), PORO=porosity(correlation={"NTG": 0.5}))


def test_a_whole_grid_of_values_is_refused(tmp_path, build):
    grid = Grid.regular((80, 80, 1))
    rows = np.c_[grid.ijk + 1, np.full(grid.size, 0.25)]
    np.savetxt(tmp_path / "wells.csv", rows, "%g", ",", header="i,j,k,value", comments="")
    with pytest.raises(InputError, match="6,400 cells have a value, and the limit is 5,000"):
        build(Model(grid), PORO=porosity())


@pytest.mark.parametrize("updater", ["iterated_regression", "es_mda"])
def test_the_posterior_and_the_truth_keep_the_values_and_a_change_is_noticed(tmp_path, updater):
    (table := tmp_path / "wells.csv").write_text("i,j,k,PORO\n1,1,1,0.31\n")
    case = tank_case(updater={"use": updater, "steps": 2})
    case["parameters"]["PORO"]["well_values"] = {"file": str(table), "error": 0.001}
    study = seismatch.run(case, tmp_path / "study")
    assert np.abs(study.field("PORO")[:, 0] - 0.31).max() < 0.004
    assert study.truth("PORO")[0] == pytest.approx(0.31, abs=0.004)
    assert study.summary["truth"]["PORO"]["rmse"] < study.summary["truth"]["PORO"]["prior_rmse"] / 2
    table.write_text("i,j,k,PORO\n1,1,1,0.3\n")
    with pytest.raises(InputError, match=r"wells\.csv|well_values"):
        seismatch.run(case, tmp_path / "study")
