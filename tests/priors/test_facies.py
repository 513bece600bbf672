import numpy as np
import pytest
import resfo
from scipy import stats

import seismatch
from channels import twin_case
from eclipse.decks import needs_wheel
from facies_twin import flow_case
from seismatch import testing
from seismatch.api import Grid, InputError, Model, Run
from seismatch.case.loading import load_case, read_document
from seismatch.cli.text import describe_outcome
from seismatch.forward.covariance import JointPrior
from seismatch.forward.parameters import ParameterSpace
from seismatch.study.plan import make_plan
from seismatch_adapters.grid_files.facies import Plurigaussian

THREE = {"shale": 0.5, "silt": 0.2, "sand": 0.3}
PORO = {"shale": 0.05, "silt": 0.15, "sand": 0.25}
TRUNCATED = {
    "use": "truncated_gaussian",
    "proportions": THREE,
    "range": [3, 3, 0],
    "properties": {"PORO": PORO},
}
PLURI = {
    "use": "plurigaussian",
    "proportions": THREE,
    "fields": [{"range": [8, 1.5, 0]}, {"range": [2, 2, 0]}],
    "rule": [["shale", "silt"], "sand"],
    "properties": {"PORO": PORO},
}


@pytest.fixture
def members(build):
    def members(grid, count, **entries):
        space = ParameterSpace(list(build(Model(grid), **entries).values()), grid.size, ())
        drawn = [space.physical(space.draw(0, member)) for member in range(count)]
        return {name: np.array([each[name] for each in drawn]) for name in drawn[0]}, space

    return members


@pytest.mark.parametrize("prior", [TRUNCATED, PLURI])
def test_proportions_hold_in_each_layer(members, prior):
    shares = {"shale": [0.7, 0, 0.1, 0], "silt": [0.1, 0.6, 0, 0], "sand": [0.2, 0.4, 0.9, 1]}
    found, _ = members(Grid.regular((30, 30, 4)), 100, F=prior | {"proportions": shares})
    for number, wanted in enumerate(shares.values(), 1):
        share = (found["F"] == number).reshape(100, 4, -1).mean(axis=(0, 2))
        np.testing.assert_allclose(share, wanted, atol=0.025)
        assert np.array_equal(share == 0, np.equal(wanted, 0))
    assert np.array_equal(found["PORO"], np.array([0, *PORO.values()])[found["F"].astype(int)])


def test_a_file_of_proportions_can_fix_the_facies_at_a_well(members, grid, tmp_path):
    sand = np.r_[1, 0, np.full(grid.size - 2, 0.3)]
    np.save(tmp_path / "sand.npy", sand)
    np.save(tmp_path / "shale.npy", 1 - sand)
    found, _ = members(
        grid, 50, F=PLURI | {"proportions": {"shale": "shale.npy", "silt": 0, "sand": "sand.npy"}}
    )
    assert (found["F"][:, :2] == [3, 1]).all() and set(np.unique(found["F"][:, 2:])) == {1, 3}


def test_two_cells_share_a_facies_as_often_as_theory_says(members):
    found, _ = members(Grid.regular((40, 40, 1)), 150, F=PLURI)
    sand, threshold = (found["F"] == 3).reshape(-1, 40, 40), stats.norm.ppf(0.3)
    for both, h in ((sand[..., 4:] & sand[..., :-4], 4 / 8), (sand[:, 2:] & sand[:, :-2], 2 / 1.5)):
        pair = stats.multivariate_normal(cov=[[1, np.exp(-(h**2))], [np.exp(-(h**2)), 1]])
        assert both.mean() == pytest.approx(pair.cdf([threshold, threshold]), abs=0.012)


def test_properties_vary_within_a_facies_and_only_they_reach_the_simulator(members, grid):
    poro = {"mean": 0.25, "std": 0.02, "range": [0, 0, 0]}
    perm = {"mean": 300, "std": 0.5, "range": [0, 0, 0], "transform": "ln", "correlation": {"PORO": 0.8}}
    properties = {"PORO": PORO | {"sand": poro}, "PERMX": {"shale": "<TIGHT>", "silt": 20, "sand": perm}}
    found, space = members(
        grid,
        200,
        TIGHT={"use": "loguniform", "min": 0.01, "max": 1},
        UPPER=TRUNCATED | {"properties": properties, "layers": [1, 2], "keyword": "FIPNUM"},
        LOWER=TRUNCATED | {"layers": [3]},
    )
    sand, shale = found["UPPER"] == 3, found["UPPER"] == 1
    assert np.corrcoef(found["PORO"][sand], np.log(found["PERMX"][sand]))[0, 1] == pytest.approx(
        0.8, abs=0.03
    )
    assert (found["PERMX"] == found["TIGHT"][:, None])[shale].all()
    inputs = space.inputs(space.physical(space.draw(0, 0)))
    assert set(inputs) == {"PORO", "PERMX", "FIPNUM"} and np.isfinite(inputs["PORO"]).all()
    assert np.array_equal(np.isnan(inputs["PERMX"]), grid.ijk[:, 2] == 2)
    assert JointPrior(space, 0).groups == set(space.sizes)


def test_facies_may_be_named_by_codes(members, grid):
    coded = {
        "proportions": {0: 0.5, 4: 0.2, 7: 0.3},
        "rule": [[0, 4], 7],
        "properties": {"CODE": {0: 0, 4: 4, 7: 7}},
    }
    found, _ = members(grid, 5, F=PLURI | coded)
    assert np.array_equal(found["CODE"], np.array([np.nan, 0, 4, 7])[found["F"].astype(int)])


def test_the_prior_conforms():
    testing.check_prior(Plurigaussian(**{key: PLURI[key] for key in PLURI.keys() - {"use"}}), members=500)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"proportions": THREE | {"sand": 0.5}}, "proportions: they add up to 1.2"),
        ({"proportions": THREE | {"sand": 30}}, "proportions.sand: should be less than or equal to 1"),
        ({"proportions": THREE | {"sand": [0.3, 0.3]}}, "proportions.sand: 2 numbers are given for 1 layers"),
        ({"proportions": THREE | {"sand": "sand.roff"}}, "proportions.sand: there is no file"),
        ({"proportions": {"shale": 1, "silt": 0, "sand": 0}}, "only one facies is possible"),
        ({"rule": [["shale", "sand"], "sand"]}, "must name each of shale, silt, sand once"),
        ({"rule": ["shale", "silt", "sand"]}, "1 levels of lists, and `fields` has 2"),
        ({"rule": [["shale"], "silt", "sand"]}, "two entries or more"),
        ({"properties": {}}, "would set nothing"),
        ({"properties": {"PORO": {"sand": 0.2}}}, "needs one for each of shale, silt, sand"),
        ({"properties": {"PORO": PORO | {"sand": 25}}}, "properties.PORO.sand: PORO cannot be 25"),
        ({"properties": {"PORO": PORO | {"sand": "0,25"}}}, "0,25 is no number"),
        (
            {"properties": {"PORO": PORO | {"sand": {"mean": 0.2, "std": 0.1}}}},
            "sand.range: this key is required",
        ),
        ({"properties": {"SATNUM": {"shale": 0, "silt": 1, "sand": 2}}}, "whole numbers from 1, and not 0"),
    ],
)
def test_mistakes_are_named(change, cause):
    with pytest.raises(InputError, match=cause):
        seismatch.check(twin_case({"F": PLURI | change}, 10))


def test_a_twin_finds_the_facies_and_reports_them(tmp_path):
    properties = {"PORO": PORO, "PERMX": {"shale": 5, "silt": 80, "sand": 800}}
    case = twin_case({"F": PLURI | {"properties": properties}}, 40) | {"updater": {"max_iterations": 2}}
    study = seismatch.run(case, tmp_path)
    facies, prior, last = study.field("F"), *(study.summary["iterations"][i]["facies"]["F"] for i in (0, -1))
    assert np.array_equal(study.field("PERMX"), np.array([np.nan, 5, 80, 800])[facies.astype(int)])
    assert last["true_share"] == pytest.approx(np.mean(facies == study.truth("F")))
    assert last["true_share"] > prior["true_share"] + 0.1
    assert last["proportions"]["sand"] == pytest.approx(np.mean(facies == 3))
    page = study.folder.report.read_text()
    assert f"{100 * last['true_share']:.1f} %" in page and "probability" in page
    assert 'aria-label="PERMX"' in page
    assert f"true facies {prior['true_share']:.0%} -> {last['true_share']:.0%}" in describe_outcome(
        study.summary
    )


@needs_wheel
def test_flow_gets_each_members_facies(tmp_path):
    plan = make_plan(load_case(read_document(flow_case(tmp_path, 5))))
    physical = plan.space.physical(plan.space.draw(0, 0))
    run = Run(0, 0, plan.space.inputs(physical), plan.data.request, tmp_path / "run", tmp_path / "shared")
    run.folder.mkdir()
    states = plan.case.simulator.simulate(run).states
    init = {name.strip(): values for name, values in resfo.read(next(run.folder.glob("*.INIT")))}
    sand = physical["FACIES"] == 3
    assert 0 < sand.mean() < 1 and np.array_equal(init["SATNUM"], np.where(sand, 1, 2))
    assert np.array_equal(states["satnum"], init["SATNUM"])
    np.testing.assert_allclose(states["water_saturation"][0], np.where(sand, 0.2, 0.35), atol=1e-3)
    np.testing.assert_allclose([init["PORO"], init["PERMY"]], [physical["PORO"], physical["PERMX"]], 1e-5)


@needs_wheel
def test_region_numbers_with_no_table_or_no_rock_physics_are_refused(tmp_path):
    case = flow_case(tmp_path, 5)
    with pytest.raises(InputError, match="satnum 1"):
        seismatch.check(case | {"rock_physics": case["rock_physics"] | {"regions": {2: "soft_sand"}}})
    case["parameters"]["FACIES"]["properties"]["SATNUM"]["sand"] = 3
    with pytest.raises(InputError, match="SATNUM reaches 3, and TABDIMS allows 2"):
        seismatch.check(case)
