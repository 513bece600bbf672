import numpy as np
import pytest
from scipy import stats

import seismatch
from channels import Blurred, imported, means_case, sand_porosity, twin_case, write_channels
from seismatch.api import Grid, InputError, Model, random_field
from seismatch.forward.covariance import JointPrior
from seismatch.forward.parameters import ParameterSpace
from seismatch_adapters.grid_files.normal_scores import NormalScores


@pytest.fixture
def space_of(build, tmp_path):
    def space_of(settings=None, shape=None, **fields):
        for name, members in fields.items():
            for number, values in enumerate(members):
                np.save(tmp_path / f"{name}-{number}.npy", values)
        entries = {
            name: {"use": "ensemble", "pattern": f"{name}-*.npy"} | (settings or {}) for name in fields
        }
        parameters = build(Model(Grid.regular(shape or (members.shape[1], 1, 1))), **entries)
        return ParameterSpace(list(parameters.values()), members.shape[1], ())

    return space_of


def anywhere(space, count=200, std=1.0):
    """Physical values of members whose Gaussian values are independent in every field and cell."""
    rng = np.random.default_rng(1)
    members = [
        space.physical({name: std * rng.standard_normal(size) for name, size in space.sizes.items()})
        for _ in range(count)
    ]
    return {name: np.array([member[name] for member in members]) for name in space.parameters}


def two_facies(files=60, cells=120):
    """The share of sand runs from 0 in the first cell to 1 in the last."""
    rng = np.random.default_rng(0)
    return rng.random((files, cells)) < np.linspace(0, 1, cells), rng.standard_normal((2, files, cells))


@pytest.mark.parametrize("transform", ["none", "ln", "log10"])
@pytest.mark.parametrize(("files", "own_means"), [(2, 0), (3, 0), (40, 0), (40, 1)])
def test_prior_members_are_their_files_to_the_last_bit(space_of, transform, files, own_means):
    sand, noise = two_facies(files)
    noise += own_means * noise[..., :1]
    fields = {"A": np.where(sand, 0.25 + 0.01 * noise[0], 0), "B": np.exp(4 * sand + noise[1]).round(1)}
    space = space_of({"transform": transform}, **fields)
    drawn = space.draw_ensemble(0, range(files))
    assert bool(space.scalars) == own_means
    for member in range(files):
        found = space.physical({name: group[member] for name, group in drawn.items()})
        assert all(np.array_equal(found[name], fields[name][member]) for name in fields)


@pytest.mark.parametrize("scatter", [0, 0.01])
def test_each_cell_keeps_its_facies_and_its_share_of_sand_under_a_trend(space_of, scatter):
    sand, noise = two_facies()
    trend = np.random.default_rng(2).uniform(0, 0.3, sand.shape[1])
    space = space_of(A=trend + 0.2 * sand + scatter * noise[0])
    np.testing.assert_allclose((anywhere(space, 1500)["A"] - trend > 0.1).mean(0), sand.mean(0), atol=0.05)
    pushed = anywhere(space, std=4)["A"] - trend
    assert not (np.abs(pushed - 0.1) < 0.045).any()
    assert (pushed[:, sand.all(axis=0)] > 0.1).all() and (pushed[:, ~sand.any(axis=0)] < 0.1).all()


@pytest.mark.parametrize("contrast", [3, -3])
def test_the_fields_of_a_cell_stay_in_one_facies(space_of, contrast):
    sand, noise = two_facies()
    fields = {"UNRELATED": noise[0, ::-1], "A": 0.2 * sand + 0.01 * noise[0]}
    found = anywhere(space_of(**fields, B=(contrast * sand + 0.1 * noise[1])[:-5]))
    mixed = sand[:-5].any(axis=0) & ~sand[:-5].all(axis=0)
    assert np.array_equal((found["A"] > 0.1)[:, mixed], (np.abs(found["B"]) > 1.5)[:, mixed])
    assert np.std(found["B"] - contrast * (np.abs(found["B"]) > 1.5)) == pytest.approx(0.1, rel=0.1)


def test_a_field_whose_facies_overlap_follows_a_later_one_that_shows_them(space_of):
    sand, noise = two_facies()
    found = anywhere(space_of(A=3 * sand + noise[0], B=3 * sand + 0.1 * noise[1]))
    for a, in_sand, files, files_in_sand in zip(
        found["A"].T, found["B"].T > 1.5, (3 * sand + noise[0]).T, sand.T, strict=True
    ):
        if 10 < files_in_sand.sum() < 50:
            assert a[in_sand].min() > files[files_in_sand].min() - 1
    assert found["A"][found["B"] > 1.5].mean() - found["A"][found["B"] < 1.5].mean() > 2.5


def test_a_rare_facies_is_found_in_few_files(space_of):
    rng = np.random.default_rng(0)
    sand, noise = rng.random((20, 300)) < 0.05, 0.015 * rng.standard_normal((2, 20, 300))
    found = anywhere(space_of(A=0.2 * sand + noise[0], B=0.2 * sand + noise[1]), 20)
    assert np.mean((found["A"] > 0.1) != (found["B"] > 0.1)) < 0.002


def test_three_facies_are_found_and_numbered_alike_in_all_cells(space_of):
    rng = np.random.default_rng(0)
    facies = np.digitize(rng.standard_normal((50, 200)) + np.linspace(-4, 4, 200), (-1, 1))
    space = space_of({"transform": "ln"}, K=np.exp(3 * facies + 0.2 * rng.standard_normal(facies.shape)))
    found = [space.physical(space.draw(0, member))["K_FACIES"] for member in range(50)]
    assert np.mean(found == facies + 1) > 0.995


@pytest.mark.parametrize("files", [5, 10, 20, 100])
@pytest.mark.parametrize("shape", [np.asarray, np.exp, lambda z: z.clip(-1.5, 1.5)])
def test_no_facies_are_found_in_a_histogram_with_one_peak(space_of, files, shape):
    assert list(space_of(A=shape(np.random.default_rng(0).standard_normal((files, 500)))).parameters) == ["A"]


def test_region_numbers_stay_whole(space_of):
    codes = np.random.default_rng(0).choice([1, 2, 3, 4, 5, 7], (5, 50)).astype(float)
    assert set(np.unique(anywhere(space_of(SATNUM=codes), std=2)["SATNUM"])) == {1, 2, 3, 4, 5, 7}


def test_a_smooth_histogram_gives_a_smooth_transform_that_can_be_undone(space_of):
    _, noise = two_facies(100)
    space = space_of(A=noise[0], B=0.8 * noise[0] + 0.6 * noise[1])
    found, z = anywhere(space), np.linspace(-3, 3, 601)[:, None] * np.ones(120)
    assert stats.kstest(found["B"].ravel(), "norm").statistic < 0.02
    assert abs(np.corrcoef(found["A"].ravel(), found["B"].ravel())[0, 1]) < 0.02
    values = space.parameters["A"].physical(z)
    assert (np.diff(values, axis=0) >= 0).all() and (np.diff(values, axis=0) > 0).mean() > 0.95
    np.testing.assert_allclose(space.parameters["A"].physical(space.parameters["A"].gaussian(values)), values)


def test_equal_values_score_higher_in_the_middle_of_a_channel():
    values = (np.abs(np.arange(60) - np.arange(60)[:, None]) <= 6).astype(float)
    scores = NormalScores.of(values, Grid.regular((60, 1, 1)).ijk, False).of_file(30)
    assert scores[30] > scores[33] > scores[36] > scores[37] > scores[42]


def test_a_channel_twin_finds_the_sand_and_keeps_the_facies(tmp_path):
    fields = write_channels(tmp_path, 61, 16)
    case = twin_case(imported(tmp_path), 60) | {"updater": "es_mda"}
    study = seismatch.run(case, tmp_path / "study", report=False)
    assert all(np.array_equal(study.truth(name), fields[name][-1]) for name in fields)
    porosity, permeability, true = study.field("PORO"), study.field("PERMX"), fields["PORO"][-1] > 0.17
    assert not (np.abs(porosity - 0.17) < 0.02).any() and not (np.abs(np.log(permeability / 63)) < 0.5).any()
    assert np.array_equal(porosity > 0.17, permeability > 63)
    assert np.mean((porosity > 0.17) == true) > np.mean((study.field("PORO", 0) > 0.17) == true) + 0.2


def test_the_update_learns_the_mean_porosity_of_sand(tmp_path):
    case = means_case(tmp_path, 60, 16, 3) | {"updater": {"max_iterations": 3}, "residual": "none"}
    study = seismatch.run(case, tmp_path / "study", report=False)
    found, true = sand_porosity(study.field("PORO")), sand_porosity(study.truth("PORO"))
    # The prior is 0.258 ± 0.025, and the truth 0.303.
    assert abs(found.mean() - true) < 0.006
    assert abs(np.median(found) - true) < found.std() < 0.008
    assert np.mean(study.field("PORO") > 0.17) == pytest.approx(np.mean(study.truth("PORO") > 0.17), abs=0.02)
    misses = np.abs(study.scalars()["PORO_MEAN_2"] - found)
    assert np.median(misses) < 0.001 and misses.max() < 0.008


def test_the_means_of_a_facies_are_scalars_with_the_files_spread_and_correlation(space_of):
    sand, noise = two_facies(100)
    means = np.random.default_rng(3).multivariate_normal([0.26, 0.5], [[4e-4, 3e-4], [3e-4, 4e-4]], 100)
    # The facies of A overlap, so its means come to light only with B.
    a, b = np.where(sand, means.T[..., None], [[[0.22]], [[0.1]]]) + 0.01 * noise
    space = space_of(A=a, B=b)
    assert [each.name for each in space.scalars] == ["A_MEAN_2", "B_MEAN_2"]
    prior = JointPrior(space, 0)
    files, new = space.draw_ensemble(0, range(100)), prior.draw(range(2000), 0)
    (group,) = new
    np.testing.assert_allclose(prior.physical_scalars(files[group]), means, atol=0.005)
    np.testing.assert_allclose(np.cov(prior.physical_scalars(new[group]).T), np.cov(means.T), rtol=0.1)
    found = anywhere(space)
    in_sand = np.mean(found["A"], axis=1, where=found["B"] > 0.3)
    assert np.std(in_sand - found["A_MEAN_2"]) < 0.003 and np.std(found["A"][found["B"] < 0.3]) < 0.011


def test_trends_and_patches_are_not_taken_for_means(space_of):
    rng, patches = np.random.default_rng(0), random_field((1, 20, 20), (3, 3, 0))
    column = np.arange(400) % 20
    sand = np.abs(column - rng.uniform(-2, 22, (100, 1))) < 5
    scatter = np.array([patches.draw(rng).ravel() for _ in sand])
    space = space_of(shape=(20, 20, 1), A=np.where(sand, 0.25 + 0.004 * column, 0.05) + 0.01 * scatter)
    assert list(space.parameters) == ["A", "A_FACIES"]


def test_a_mean_moves_only_the_cells_that_follow_it_in_the_files(space_of):
    sand, noise = two_facies(100, 240)
    sand, upper = sand[:, np.random.default_rng(0).permutation(240)], np.arange(240) < 120
    values = np.where(sand, 0.3 + 0.02 * upper * noise[1, :, :1], 0.05) + 0.005 * noise[0]
    values[:, 0] = 0.3
    found = anywhere(space_of(shape=(120, 1, 2), A=values))["A"]
    assert (found[:, 0] == 0.3).all()
    for layer in upper, ~upper:
        now, then = (np.mean(each, axis=1, where=layer & (each > 0.17)) for each in (found, values))
        assert now.std() == pytest.approx(then.std(), rel=0.2, abs=0.001)


def test_a_score_means_the_same_in_either_facies(space_of):
    sand, noise = two_facies(200)
    space, mixed = space_of(A=np.where(sand, 0.3, 0.1) + 0.01 * noise[0]), slice(30, 90)
    for facies, mean in (-4, 0.1), (4, 0.3):
        found = space.physical({"A": np.ones(120), "A_FACIES": np.full(120, facies)})["A"]
        assert found[mixed].mean() == pytest.approx(mean + 0.01, abs=0.001)


def test_fields_from_first_runs_get_their_means_although_a_member_failed(build):
    sand, noise = two_facies(30)
    made = np.where(sand, 0.3 + 0.02 * noise[1, :, :1], 0.05) + 0.005 * noise[0]
    made[4] = np.nan
    model = Model(Grid.regular((120, 1, 1)), makes=frozenset({"A"}))
    model.made = {"A": made}
    space = ParameterSpace(list(build(model, A={"use": "first_run"}).values()), 120, ())
    assert [each.name for each in space.scalars] == ["A_MEAN_2"]
    assert np.isfinite(space.physical(space.draw(0, 4))["A"]).all()
    assert all(np.array_equal(space.physical(space.draw(0, row))["A"], made[row]) for row in (3, 5, 29))


def test_a_twin_can_state_a_mean(tmp_path):
    case = means_case(tmp_path, 20, 16, 0) | {"updater": {"use": "rlm_mac", "max_iterations": 1}}
    case["twin"]["values"] = {"PORO_MEAN_2": 0.24}
    study = seismatch.run(case, tmp_path / "study", report=False)
    assert sand_porosity(study.truth("PORO")) == pytest.approx(0.24, abs=0.003)


def test_a_twin_needs_a_realization_that_no_member_has(tmp_path):
    write_channels(tmp_path, 7, 16)
    (tmp_path / "PERMX-6.npy").unlink()
    with pytest.raises(InputError, match=r"none is left for the truth.*lower ensemble_size to 5"):
        seismatch.run(twin_case(imported(tmp_path), 6), tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_a_study_stored_with_another_transform_keeps_its_members(tmp_path, monkeypatch):
    write_channels(tmp_path, 21, 16, quality=np.linspace(-2, 2, 21))
    # The study lacks the means, which now stand before its own scalar.
    parameters = imported(tmp_path) | {"RATE": {"use": "uniform", "min": 1, "max": 2}}
    case = twin_case(parameters, 20) | {"updater": {"use": "rlm_mac", "max_iterations": 1}}
    with monkeypatch.context() as linear:
        linear.setattr("seismatch_adapters.grid_files.stored_fields.facies_in", lambda table: None)
        linear.setattr(NormalScores, "physical", lambda own, z: own.values.mean(0) + own.values.std(0) * z)
        study = seismatch.run(case, tmp_path / "study", report=False)
    outlook = seismatch.forecast(study, tmp_path / "PORO-0.npy", simulator=Blurred())
    expected = 2 * study.scalars()["RATE"] * study.field("PERMX").mean(1)
    np.testing.assert_allclose(outlook.series["FOPR"].values[:, 0], expected, 1e-5)
    with pytest.raises(InputError, match="another transform of PORO, so it cannot go on"):
        seismatch.run(case | {"updater": {"use": "rlm_mac", "max_iterations": 2}}, study.path)
    assert seismatch.Study(study.path).summary["status"] == "finished"


def test_listed_realizations_leave_later_files_out(build, tmp_path):
    write_channels(tmp_path, 12, 4)
    entry, model = imported(tmp_path)["PORO"], Model(Grid.regular((4, 4, 1)))
    assert build(model, PORO=entry | {"realizations": [0, 2, 11]})["PORO"].numbers == [0, 2, 11]
    with pytest.raises(InputError, match="no file of realization 12"):
        build(model, PORO=entry | {"realizations": [0, 2, 12]})
