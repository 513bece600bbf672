"""A cell has the impedance of the logs that it averages, or the study is refused."""

import numpy as np
import pytest

import seismatch
from calibration.wells import FOOT, TRUTH, UNITS, write_csv
from eclipse.decks import needs_wheel, write_deck
from seismatch.api import InputError
from seismatch_adapters.logs.rms import read_rms
from seismatch_plugins.rock_physics import SoftSand
from support import shared_data

SAMPLES_PER_CELL = 8
WAYS = {
    "shale": {"curves": {"shale": "VSH", "porosity": "PHIT"}},
    "shale, total porosity": {"curves": {"shale": "VSH", "net_porosity": "PHIT"}},
    "cut-off": {"shale_cutoff": 0.4, "porosity_cutoff": 0.1},
    "none": {"curves": {"shale": "none"}},
}


def bedded_well(seed, sand=0.7):
    """Beds of shaly sand and of sandy shale, which fill the 24 cells of the small deck."""
    rng, size = np.random.default_rng(seed), 24 * SAMPLES_PER_CELL
    is_sand, depth = np.repeat(rng.random(size // 4) < sand, 4), np.linspace(2000, 2030, size)
    shale = np.where(is_sand, 0.2, 0.75) + rng.uniform(-0.03, 0.03, size)
    states = {"porosity": rng.uniform(0.27, 0.33, size), "net_to_gross": 1 - shale, "depth": depth}
    water = np.where(is_sand, 0.2, 1.0)
    rock = TRUTH.elastic(states | {"water_saturation": water, "pressure": 1e4 * depth})
    curves = {"TVDSS": depth, "PHIT": states["porosity"] * (1 - shale), "VSH": shale, "SW": water}
    return curves | {"VP": rock["vp"], "VS": rock["vs"], "RHOB": rock["density"]}


def upscaled(curves, way):
    """The cells' states, and the impedance of their samples by Backus's average."""

    def mean(values):
        return (
            values[: len(values) // SAMPLES_PER_CELL * SAMPLES_PER_CELL].reshape(-1, SAMPLES_PER_CELL).mean(1)
        )

    counted = (curves["VSH"] < 0.4) & (curves["PHIT"] >= 0.1) if way == "cut-off" else curves["VSH"] < 2
    net = 1 - mean(curves["VSH"]) if way.startswith("shale") else mean(counted)
    pores, depth = mean(curves["PHIT"] * counted) + 1e-9, mean(curves["TVDSS"])
    states = {
        "net_to_gross": net,
        "porosity": pores if way.endswith("total porosity") else pores / np.maximum(net, 1e-6),
        "water_saturation": mean(curves["SW"] * curves["PHIT"] * counted) / pores,
        "depth": depth,
        "pressure": 1e4 * depth,
    }
    return states, np.sqrt(mean(curves["RHOB"]) / mean(1 / (curves["RHOB"] * curves["VP"] ** 2)))


def calibrated(folder, wells, **options):
    paths = [write_csv(folder / f"{n}.csv", curves) for n, curves in enumerate(wells)]
    return seismatch.calibrate(*paths, use="soft_sand", **options)


def cell_errors(result, wells, way):
    model = SoftSand(**result.trials[0].settings.overall)
    cells = [upscaled(curves, way) for curves in wells]
    return np.concatenate([model.elastic(states)["impedance"] / logged - 1 for states, logged in cells])


def check(folder, section, states, **parameters):
    def keyword(name, values):
        return f"{name}\n {' '.join(map(str, np.resize(values, 24)))} /\n"

    net = keyword("NTG", np.maximum(states["net_to_gross"], 1e-3)) * bool(states["net_to_gross"].min() < 1)
    deck = write_deck(folder, poro=keyword("PORO", states["porosity"]), grid=net)
    np.save(folder / "d.npy", np.full((2, 3, 4), 6e6))
    survey = {"date": "2020-02-01", "file": str(folder / "d.npy")}
    data = {"use": "seismic", "attribute": "impedance", "unit": "kg/m2/s", "error": 1e5, "surveys": [survey]}
    case = {
        "simulator": {"use": "flow", "deck": str(deck), "program": "wheel"},
        "parameters": {"PERMX": field(200, 10), **parameters},
        "observations": {"s": data},
        "rock_physics": section,
    }
    return seismatch.check(case | dict.fromkeys(("localization", "reduction", "residual"), "none"))


def field(mean, std):
    return {"use": "gaussian_field", "mean": mean, "std": std, "range": [100, 100, 10]}


WELLS = [bedded_well(0), bedded_well(1)]


@needs_wheel
@pytest.mark.parametrize("way", ["shale", "cut-off", "none"])
def test_a_section_for_the_models_own_way_predicts_its_cells(tmp_path, way):
    result = calibrated(tmp_path, WELLS, **WAYS[way])
    errors = cell_errors(result, WELLS, way)
    assert abs(errors.mean()) < 0.01 and errors.std() < 0.02
    assert "assumed" not in result.section["logged_rock"]
    check(tmp_path, result.section, upscaled(WELLS[0], way)[0])


@needs_wheel
def test_what_was_assumed_must_be_borne_out_by_the_model(tmp_path):
    result = calibrated(tmp_path, WELLS)
    check(tmp_path, result.section, upscaled(WELLS[0], "shale")[0])
    causes = dict.fromkeys(("cut-off", "shale, total porosity"), "assumed that net-to-gross is 1 - VSH")
    for way, cause in (causes | {"none": "--curve shale=none"}).items():
        assert abs(cell_errors(result, WELLS, way).mean()) > 0.05
        with pytest.raises(InputError, match=f"rock_physics.logged_rock: .*{cause}"):
            check(tmp_path, result.section, upscaled(WELLS[0], way)[0])
    del result.section["logged_rock"]["assumed"]
    check(tmp_path, result.section, upscaled(WELLS[0], "cut-off")[0])


@needs_wheel
def test_a_prior_counts_in_place_of_the_decks_own_values(tmp_path):
    cells, prior = upscaled(WELLS[0], "none")[0], {"PORO": field(0.3, 0.005), "NTG": field(0.7, 0.02)}
    check(tmp_path, calibrated(tmp_path, WELLS).section, cells, **prior)
    with pytest.raises(InputError, match="fitted to net rock only"):
        check(tmp_path, calibrated(tmp_path, WELLS, **WAYS["none"]).section, cells, **prior)


@needs_wheel
def test_a_depth_that_was_feet_is_found_out_by_the_model(tmp_path):
    wells = [
        {name: each[name] for name in each if name != "TVDSS"} | {"Z": each["TVDSS"] / FOOT} for each in WELLS
    ]
    cells = upscaled(WELLS[0], "shale")[0]
    with pytest.raises(InputError, match="to lie at 6,611 m, and the model ends at 2,020 m"):
        check(tmp_path, calibrated(tmp_path, wells).section, cells)
    check(tmp_path, calibrated(tmp_path, wells, curves={"depth": "Z:ft"}).section, cells)


def test_the_4d_response_is_the_net_rocks_where_most_rock_is_not_net(tmp_path):
    result = calibrated(tmp_path, [bedded_well(seed, sand=0.3) for seed in (0, 1)], **WAYS["cut-off"])
    assert result.trials[0].softens and result.trials[0].responses["water replaces oil"] > 0.03


def test_a_sonic_that_is_not_recognized_is_pointed_out(tmp_path):
    renamed = {"DT_ED" if name == "VP" else name: values for name, values in WELLS[1].items()}
    assert "There is no vp in 1." in str(calibrated(tmp_path, [WELLS[0], renamed]))


def drogon_wells():
    for path in sorted(shared_data("drogon/wells").glob("*.rmswell")):
        logs = {curve.name.upper(): curve.values for curve in read_rms(path).curves}
        logs |= {"TVDSS": logs["Z_TVDSS"], "RHOB": logs["DENS"]}
        names = [name.replace("PHIE", "PHIT") for name in UNITS]
        rows = np.isin(logs["ZONE"], (1, 2, 3)) & ~np.isin(logs["FACIES"], (5, 6))
        rows &= np.min([logs[name] for name in names], axis=0) > -999
        yield {name: logs[name][rows] for name in names}


@pytest.mark.parametrize(("way", "most"), list(zip(WAYS, (0.03, 0.07, 0.065, 0.055), strict=True)))
def test_drogons_cells_have_the_impedance_of_their_logs(tmp_path, way, most):
    wells = list(drogon_wells())
    errors = cell_errors(calibrated(tmp_path, wells, **WAYS[way]), wells, way)
    assert abs(errors.mean()) < 0.015 and np.sqrt(np.mean(errors**2)) < most
