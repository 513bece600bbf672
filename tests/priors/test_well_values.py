import numpy as np
import openpyxl
import pytest
from threadpoolctl import threadpool_limits

import seismatch
from results.cases import tank_case
from seismatch.api import Grid, InputError, Model
from seismatch.forward.covariance import JointPrior
from seismatch.forward.parameters import ParameterSpace
from seismatch.testing.toys import LinearRock, survey_case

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


def correlated_fields(folder, grid, build, errors):
    """The mean and covariance that the two get, those of cokriging, and where ln PERMX is known."""
    (folder / "wells.csv").write_text("i,j,k,PORO,PERMX\n1,1,1,0.28,400\n2,1,1,0.27,\n5,3,2,0.2,20\n")
    permeability = {"use": "gaussian_field", "mean": 100, "transform": "ln", "std": 1, "range": [2, 2, 0]}
    permeability["correlation"] = {"PORO": 0.7}
    free = build(Model(grid), PORO=porosity(well_values=None), PERMX=permeability)
    permeability["well_values"] = {"file": "wells.csv", "error": errors[1]} if errors[1] else None
    fields = build(Model(grid), PORO=porosity(errors[0]), PERMX=permeability)
    means = [free[name].gaussian(field.physical(np.zeros(grid.size))) for name, field in fields.items()]

    last = grid.ijk.tolist().index([4, 2, 1])
    known, count = [0, 1, last, grid.size, grid.size + last], 5 if errors[1] else 3
    values, errors = (
        np.r_[1, 2 / 3, -5 / 3, np.log([4, 0.2])],
        np.repeat([errors[0] / 0.03, errors[1]], [3, 2]),
    )
    exact = conditioned(dense_covariance(free, grid.size), known[:count], values[:count], errors[:count])
    return fields, (np.hstack(means), dense_covariance(fields, grid.size)), exact, known[3:]


@pytest.mark.parametrize(("errors", "tolerance"), [((0.01, 0), 1e-6), ((0.001, 0.2), 0.005)])
def test_a_correlated_field_agrees_with_cokriging(tmp_path, grid, build, errors, tolerance):
    _, found, exact, _ = correlated_fields(tmp_path, grid, build, errors)
    for ours, theirs in zip(found, exact, strict=True):
        assert ours == pytest.approx(theirs, abs=tolerance)


@pytest.mark.parametrize("errors", [(0.005, 0.05), (0.02, 0.1)])
def test_a_correlated_field_honours_its_values_however_poor_the_earlier_ones(
    tmp_path, grid, build, sample, errors
):
    fields, (mean, C), exact, known = correlated_fields(tmp_path, grid, build, errors)
    assert mean[known] == pytest.approx(exact[0][known], abs=errors[1] / 10)
    assert C.diagonal()[known] == pytest.approx(exact[1].diagonal()[known], rel=0.02)
    assert (C.diagonal() > exact[1].diagonal() - 1e-6).all()
    drawn = sample(fields, 1000)
    spread, scores = np.sqrt(C.diagonal()), np.hstack([fields[name].gaussian(drawn[name]) for name in fields])
    assert np.abs((np.cov(scores.T) - C) / np.outer(spread, spread)).max() < 0.2


def test_the_members_do_not_depend_on_the_threads(tmp_path, build, sample):
    grid, rng, members = Grid.regular((30, 30, 2)), np.random.default_rng(1), []
    rows = np.c_[grid.ijk[::3] + 1, rng.normal(0.25, 0.01, 600)]
    np.savetxt(tmp_path / "wells.csv", rows, "%g", ",", header="i,j,k,value", comments="")
    for threads in (1, 2):
        with threadpool_limits(threads):
            members.append(sample(build(Model(grid), PORO=porosity(0.01)), 2)["PORO"])
    assert np.array_equal(*members)


def test_a_field_called_k_does_not_take_the_layer_for_its_value(tmp_path, grid, build):
    (tmp_path / "wells.csv").write_text("i,j,k,value\n1,1,1,20\n")
    field = build(Model(grid), K=porosity(0.02, mean=10, std=1.5, transform="ln"))["K"]
    assert field.physical(np.zeros(grid.size))[0] == pytest.approx(20, rel=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        "Blocked logs\n\nWell;I;J;K;Poro\nA;5;3;2;0,2\n\nB;2;1;1;0,27\nB;1;1;1;0,28\n",
        "i\tj\tk\tPORO (%)\n1\t1\t1\t28\n2\t1\t1\t27\n5\t3\t2\t20\n",
        "i,j,k,value (v/v)\n1,1,1,28%\n2.0,1,1,0.26\n2,1,1,0.28\n5,3,2,0.2\n",
        "X_UTME,Y_UTMN,Z_TVDSS,I_INDEX,J_INDEX,K_INDEX,PORO\n0.5,0.1,0.9,0,0,0,0.28\n1.2,0.5,0.5,1,0,0,0.27\n"
        "4.5,2.5,1.5,4,2,1,0.2\n4.5,2.5,3.5,4,2,3,0.1\n2.5,1.5,0.5,2,1,0,0.4\n",
        CLEAN + "4,1,1,-999.25\n4,2,1,\n,,,\n",
    ],
)
def test_other_spellings_gaps_and_positions_give_the_same_prior(tmp_path, grid, build, text):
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
        (CLEAN + "3,2,1,0.2\n", {}, r"the cell \(3, 2, 1\) is inactive"),
        ("x,y,tvd,PORO\n0.5,0.5,-0.5,0.2\n", {}, "1 of 1 values lie in no active cell"),
        ("x,y,tvd,PORO\n0.5,,0.5,0.2\n", {}, "lacks its x, y or tvd"),
        ("i,j,tvd,PORO\n1,1,0.5,0.2\n", {}, "found no column x, y and tvd, or i, j and k"),
        (CLEAN + "1,2,1,25\n", {}, r"wells.csv:5.*their unit"),
        (CLEAN + "1,2,1,high\n", {}, "'high' is not a number"),
        (CLEAN + "1,2,1,0\n", {"transform": "ln", "std": 0.2}, "0 has no ln"),
        (CLEAN + "3,1,1,0.15\n", {}, r"wells.csv:[35].*vary more than the prior of PORO allows"),
        ("i,j,k,PORO\n1,1,1,0.36\n2,1,1,0.36\n", {}, "3.7 times the `std` of PORO from its `mean`"),
        (
            "i,j,k,PORO\n" + "".join(f"{i},1,1,0.2{5 + 2 * (i % 2)}\n" for i in range(1, 6)),
            {"error": 0.003},
            "vary more",
        ),
        (CLEAN, {"error": 1e-4}, "1% to 100% of the std"),
        (CLEAN, {"error": 0.5}, "1% to 100% of the std"),
        ("i,j,k,PORO,Use\n1,1,1,0.28,no\n", {}, "the column Use would have no effect"),
        ("i,j,k,PORO,error\n1,1,1,0.28,0.01\n", {}, "the column error would have no effect"),
        (CLEAN, {"layers": [3]}, "no row has a value in a cell of PORO"),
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
    assert "at the wells" not in " ".join(seismatch.verdict(study).cautions)
    assert seismatch.check(case)["well_values"] == {"PORO": 1}
    table.write_text("i,j,k,PORO\n1,1,1,0.3\n")
    with pytest.raises(InputError, match=r"wells\.csv|well_values"):
        seismatch.run(case, tmp_path / "study")


def test_the_verdict_says_when_wrong_physics_pulls_the_field_off_its_wells(tmp_path):
    (table := tmp_path / "wells.csv").write_text("i,j,k,PORO\n2,2,1,0.27\n9,9,1,0.24\n")
    prior = porosity(well_values={"file": str(table), "error": 0.003})
    case = survey_case() | {"parameters": {"PORO": prior}, "rock_physics": LinearRock(level=9.7e6)}
    study = seismatch.run(case, tmp_path / "study", residual="none", updater={"steps": 3}, report=False)
    assert "PORO has left its values at the wells" in " ".join(seismatch.verdict(study).cautions)
