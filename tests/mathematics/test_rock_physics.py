"""The oracle is Equinor's rock-physics-open."""

import numpy as np
import pytest
from pydantic import ValidationError
from rock_physics_open.equinor_utilities import std_functions as oracle
from rock_physics_open.fluid_models import brine_properties, gas_properties, oil_properties
from rock_physics_open.fluid_models.oil_model.oil_bubble_point import bp_standing
from rock_physics_open.sandstone_models.friable_models import friable_model_dry

from seismatch_plugins.maths import fluids
from seismatch_plugins.rock_physics import SoftSand, StiffSand

BAR = 1e5
PRESSURES = np.linspace(50, 600, 12) * BAR
CELL = {"porosity": 0.25, "pressure": 270 * BAR, "water_saturation": 0.3, "depth": 2600.0}


def like(array, *numbers):
    return [np.full(len(array), float(number)) for number in numbers]


def elastic(model, **states):
    return model.elastic({name: np.atleast_1d(value) for name, value in (CELL | states).items()})


@pytest.mark.parametrize("temperature", [20, 80, 130])
def test_brine_and_gas_agree_with_the_oracle(temperature):
    T, salinity, gravity = like(PRESSURES, temperature, 60_000, 0.7)
    _, density, bulk = brine_properties(T, PRESSURES, salinity)
    np.testing.assert_allclose(fluids.brine(PRESSURES, temperature, 0.06), [bulk, density], rtol=1e-9)
    _, density, bulk, _ = gas_properties(T, PRESSURES, gravity)
    np.testing.assert_allclose(fluids.gas(PRESSURES, temperature, 0.7), [bulk, density], rtol=1e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("ratio", [10, 100, 200])
def test_live_oil_agrees_with_the_oracle(ratio):
    pressure = np.r_[1 * BAR, PRESSURES]
    T, *oil = like(pressure, 80, 860, ratio, 0.7)
    velocity, density, _ = oil_properties(T, pressure, *oil, model_version="BW")
    found = fluids.oil(pressure, 80, 0.86, 0.7, oil[1])
    np.testing.assert_allclose(np.sqrt(found.bulk / found.density), velocity, rtol=1e-9)
    # The oracle leaves out the compression of live oil: about 1e-4 per bar.
    assert found.density[0] == pytest.approx(density[0], rel=2e-4)
    compression = (found.density / density - 1) / (pressure / BAR)
    assert compression.min() > 0.4e-4 and compression.max() < 1.6e-4


def test_the_bubble_point_agrees_with_the_oracle():
    ratio = fluids.most_dissolved_gas(PRESSURES, 80, 0.86, 0.7)
    np.testing.assert_allclose(bp_standing(860, ratio, 0.7, 80), PRESSURES, rtol=0.005)


@pytest.mark.filterwarnings("ignore:The inplace keyword")
@pytest.mark.parametrize("model", [SoftSand, StiffSand])
@pytest.mark.parametrize("mixing", ["uniform", "patchy"])
@pytest.mark.parametrize("shear_factor", [1.0, 0.4])
def test_the_whole_chain_agrees_with_the_oracle(model, mixing, shear_factor):
    rng = np.random.default_rng(0)
    porosity, sand = rng.uniform(0.02, 0.39, 200), np.full(200, 0.8)
    pressure, depth = rng.uniform(150, 400, 200) * BAR, rng.uniform(2300, 3000, 200)
    water, oil, gas = shares = rng.dirichlet([1, 1, 0.5], 200).T
    T, salinity, gravity, dissolved, critical, contacts = like(porosity, 80, 35_000, 0.7, 80, 0.4, 9)

    minerals = like(porosity, 36.6e9, 45e9, 21e9, 7e9)
    K, G = oracle.hashin_shtrikman_average(*minerals, sand)
    effective = 0.22 * depth * BAR - pressure
    if model is SoftSand:
        dry, shear = friable_model_dry(K, G, porosity, effective, 0.4, "ConstVal", 9.0, shear_factor)
    else:
        pack = oracle.hertz_mindlin(K, G, critical, effective, shear_factor, contacts)
        dry, shear = oracle.hashin_shtrikman_walpole(K, G, *pack, 1 - porosity / 0.4, bound="upper")
    _, brine_density, brine_bulk = brine_properties(T, pressure, salinity)
    _, gas_density, gas_bulk, _ = gas_properties(T, pressure, gravity)
    oil_bulk, oil_density = fluids.oil(pressure, 80, 0.86, 0.7, dissolved)
    bulks = np.array([brine_bulk, oil_bulk, gas_bulk])
    if mixing == "uniform":
        modulus = oracle.gassmann(dry, porosity, 1 / (shares / bulks).sum(axis=0), K) + 4 / 3 * shear
    else:
        patches = [oracle.gassmann(dry, porosity, bulk, K) + 4 / 3 * shear for bulk in bulks]
        modulus = 1 / (shares / patches).sum(axis=0)
    fluid_density = water * brine_density + oil * oil_density + gas * gas_density
    density = oracle.rho_b(porosity, fluid_density, 2650 * sand + 2580 * (1 - sand))
    vp, vs, impedance, _ = oracle.velocity(modulus - 4 / 3 * shear, shear, density)

    found = elastic(
        model(mixing=mixing, shear_factor=shear_factor, clay_fraction=0.2),
        porosity=porosity,
        pressure=pressure,
        depth=depth,
        water_saturation=water,
        gas_saturation=gas,
        dissolved_gas=dissolved,
    )
    for name, expected in {"vp": vp, "vs": vs, "density": density, "impedance": impedance}.items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-6, err_msg=name)


CHANGES = [{"water_saturation": 0.8}, {"gas_saturation": 0.1}, {"pressure": 400 * BAR}]


@pytest.mark.parametrize("model", [SoftSand(), StiffSand(), SoftSand(mixing="patchy")])
@pytest.mark.parametrize("change", CHANGES)
def test_net_to_gross_scales_what_production_changes(model, change):
    share = np.linspace(0, 1, 11)
    before, after = (elastic(model, net_to_gross=share, **states) for states in ({}, change))
    density = after["density"] - before["density"]
    np.testing.assert_allclose(density, share * density[-1], atol=1e-9)
    signal = np.abs(after["impedance"] / before["impedance"] - 1)
    assert signal[0] < 1e-12 and (np.diff(signal) > 0).all()
    assert signal[1] < 0.25 * signal[-1]


def test_net_rock_and_shale_are_layers():
    share = np.linspace(0, 1, 11)
    found = elastic(SoftSand(), net_to_gross=share)
    ends = [like(share, *(found[name][end] for name in ("vp", "vs", "density"))) for end in (-1, 0)]
    vp, vs, _, _, density = oracle.backus_average(*ends[0], *ends[1], share)
    np.testing.assert_allclose([found["vp"], found["vs"], found["density"]], [vp, vs, density], rtol=1e-9)


def test_net_to_gross_above_one_adds_pore_volume():
    found, expected = elastic(SoftSand(), net_to_gross=1.2), elastic(SoftSand(), porosity=0.3)
    assert found["impedance"] == pytest.approx(expected["impedance"])


@pytest.mark.parametrize("reported", [True, False])
def test_impedance_is_continuous_through_the_bubble_point(reported):
    pressure = np.linspace(400, 1, 2000) * BAR
    dissolved = np.minimum(100, fluids.most_dissolved_gas(pressure, 80, 0.86, 0.7))
    assert dissolved[0] == 100 and dissolved[-1] < 1
    states = {"pressure": pressure} | ({"dissolved_gas": dissolved} if reported else {})
    without_gas = elastic(SoftSand(), **states)["impedance"]
    with_gas = elastic(SoftSand(), gas_saturation=0.002 * (100 - dissolved), **states)["impedance"]
    assert np.abs(np.diff(without_gas) / without_gas[1:]).max() < 1e-3
    assert np.abs(np.diff(with_gas) / with_gas[1:]).max() < 5e-3
    assert (with_gas < without_gas)[dissolved < 100].all()


def test_the_4d_effects_have_their_known_signs():
    def impedance(model, **states):
        return elastic(model, **states)["impedance"].item()

    soft, patchy = SoftSand(), SoftSand(mixing="patchy")
    assert impedance(soft, water_saturation=0.8) > impedance(soft) > impedance(soft, pressure=400 * BAR)
    assert impedance(soft, gas_saturation=0.1) < impedance(patchy, gas_saturation=0.1) < impedance(patchy)
    assert impedance(soft, porosity=0.3) < impedance(soft) < impedance(StiffSand())


def test_the_pressure_exponent_pivots_on_the_reference_pressure():
    pressure = (0.22 * 2600 - np.array([100, 200, 300])) * BAR
    rigid, usual = (elastic(SoftSand(pressure_exponent=n), pressure=pressure) for n in (0, 1 / 3))
    shear = rigid["vs"] ** 2 * rigid["density"]
    np.testing.assert_allclose(shear, shear[0])
    assert rigid["vs"][1] == pytest.approx(usual["vs"][1])
    assert usual["vs"][0] < rigid["vs"][0] and usual["vs"][2] > rigid["vs"][2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", [SoftSand, StiffSand])
@pytest.mark.parametrize("seed", range(20))
def test_any_state_that_a_simulator_can_report_gives_a_rock(model, seed):
    rng = np.random.default_rng(seed)
    settings = model(
        temperature=rng.uniform(0, 200),
        gas_gravity=rng.uniform(0.55, 1.04),
        oil_gravity=rng.uniform(0.6, 1.05),
        salinity=rng.uniform(0, 350_000),
        coordination=rng.uniform(1, 50),
        critical_porosity=rng.uniform(0.05, 0.9),
        shear_factor=rng.random(),
        pressure_exponent=rng.random(),
        mixing=["uniform", "patchy"][seed % 2],
    )
    fractions = ("porosity", "net_to_gross", "water_saturation", "gas_saturation")
    found = elastic(
        settings,
        **{name: rng.uniform(-0.1, 1.1, 2000) for name in fractions},
        pressure=rng.uniform(-20, 1200, 2000) * BAR,
        dissolved_gas=rng.uniform(-1, 600, 2000),
        depth=rng.uniform(0, 6000, 2000),
    )
    assert found["vp"].min() > 0 and found["vp"].max() < 6500
    assert found["density"].min() > 0 and found["density"].max() <= 2650
    assert (found["vs"] < found["vp"]).all()


def test_static_and_dynamic_states_broadcast():
    found = elastic(SoftSand(), porosity=np.full(5, 0.2, np.float32), pressure=np.full((3, 5), 200 * BAR))
    assert {name: values.shape for name, values in found.items()} == dict.fromkeys(SoftSand.gives, (3, 5))


@pytest.mark.parametrize(
    "settings",
    [{"sand_bulk_modulus": 36.6e9}, {"sand_density": 2.65}, {"oil_gravity": 860}, {"gas_gravity": 1.7}],
)
def test_settings_in_the_wrong_unit_are_refused(settings):
    with pytest.raises(ValidationError, match=next(iter(settings))):
        SoftSand(**settings)
