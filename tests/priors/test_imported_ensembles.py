import numpy as np
import pytest
from scipy import stats

import seismatch
from channels import Blurred, imported, twin_case, write_channels
from seismatch.api import Grid, InputError, Model
from seismatch.forward.parameters import ParameterSpace
from seismatch_adapters.grid_files.normal_scores import NormalScores


@pytest.fixture
def space_of(build, tmp_path):
    def space_of(settings=None, **fields):
        for name, members in fields.items():
            for number, values in enumerate(members):
                np.save(tmp_path / f"{name}-{number}.npy", values)
        entries = {
            name: {"use": "ensemble", "pattern": f"{name}-*.npy"} | (settings or {}) for name in fields
        }
        parameters = build(Model(Grid.regular((members.shape[1], 1, 1))), **entries)
        return ParameterSpace(list(parameters.values()), members.shape[1], ())

    return space_of


def anywhere(space, count=200, std=1.0):
    """Physical values of members whose Gaussian values are independent in every field and cell."""
    rng = np.random.default_rng(1)
    members = [
        space.physical({name: std * rng.standard_normal(size) for name, size in space.sizes.items()})
        for _ in range(count)
    ]
    return {name: np.array([member[name] for member in members]) for name in space.sizes}


def two_facies(files=60, cells=120):
    """The share of sand runs from 0 in the first cell to 1 in the last."""
    rng = np.random.default_rng(0)
    return rng.random((files, cells)) < np.linspace(0, 1, cells), rng.standard_normal((2, files, cells))


@pytest.mark.parametrize("transform", ["none", "ln", "log10"])
@pytest.mark.parametrize("files", [2, 3, 40])
def test_prior_members_are_their_files_to_the_last_bit(space_of, transform, files):
    sand, noise = two_facies(files)
    fields = {"A": np.where(sand, 0.25 + 0.01 * noise[0], 0), "B": np.exp(4 * sand + noise[1]).round(1)}
    space = space_of({"transform": transform}, **fields)
    drawn = space.draw_ensemble(0, range(files))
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


def test_a_twin_needs_a_realization_that_no_member_has(tmp_path):
    write_channels(tmp_path, 7, 16)
    (tmp_path / "PERMX-6.npy").unlink()
    with pytest.raises(InputError, match=r"none is left for the truth.*lower ensemble_size to 5"):
        seismatch.run(twin_case(imported(tmp_path), 6), tmp_path / "study")
    assert not (tmp_path / "study").exists()


def test_a_study_stored_with_another_transform_keeps_its_members(tmp_path, monkeypatch):
    write_channels(tmp_path, 21, 16)
    case = twin_case(imported(tmp_path), 20) | {"updater": {"use": "rlm_mac", "max_iterations": 1}}
    with monkeypatch.context() as linear:
        linear.setattr("seismatch_adapters.grid_files.stored_fields.facies_in", lambda table: None)
        linear.setattr(NormalScores, "physical", lambda own, z: own.values.mean(0) + own.values.std(0) * z)
        study = seismatch.run(case, tmp_path / "study", report=False)
    outlook = seismatch.forecast(study, tmp_path / "PORO-0.npy", simulator=Blurred())
    np.testing.assert_allclose(outlook.series["FOPR"].values[:, 0], 2 * study.field("PERMX").mean(1), 1e-5)
    with pytest.raises(InputError, match="another transform of PORO, so it cannot go on"):
        seismatch.run(case | {"updater": {"use": "rlm_mac", "max_iterations": 2}}, study.path)
    assert seismatch.Study(study.path).summary["status"] == "finished"


def test_listed_realizations_leave_later_files_out(build, tmp_path):
    write_channels(tmp_path, 12, 4)
    entry, model = imported(tmp_path)["PORO"], Model(Grid.regular((4, 4, 1)))
    assert build(model, PORO=entry | {"realizations": [0, 2, 11]})["PORO"].numbers == [0, 2, 11]
    with pytest.raises(InputError, match="no file of realization 12"):
        build(model, PORO=entry | {"realizations": [0, 2, 12]})
