"""The oracle is Equinor's rock-physics-open."""

import numpy as np
import pytest
from pydantic import ValidationError
from rock_physics_open.equinor_utilities import std_functions as oracle
from rock_physics_open.fluid_models import brine_properties, gas_properties, oil_properties
from rock_physics_open.fluid_models.oil_model.oil_bubble_point import bp_standing
from rock_physics_open.sandstone_models.constant_cement_models import constant_cement_model
from rock_physics_open.sandstone_models.friable_models import friable_model_dry
from rock_physics_open.span_wagner import co2_properties

import seismatch
from seismatch.api import Model, RockPhysics, SimulationError
from seismatch.testing import check_rock_physics
from seismatch_plugins.maths import fluids, rocks
from seismatch_plugins.rock_physics import ByRegion, CementedSand, Regression, SoftSand, StiffSand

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
    vp, vs, impedance, ratio = oracle.velocity(modulus - 4 / 3 * shear, shear, density)

    found = elastic(
        model(mixing=mixing, shear_factor=shear_factor, clay_fraction=0.2),
        porosity=porosity,
        pressure=pressure,
        depth=depth,
        water_saturation=water,
        gas_saturation=gas,
        dissolved_gas=dissolved,
    )
    wanted = {"vp": vp, "vs": vs, "density": density, "impedance": impedance}
    for name, expected in (wanted | {"vp_vs": ratio, "shear_impedance": vs * density}).items():
        np.testing.assert_allclose(found[name], expected, rtol=1e-6, err_msg=name)


MODELS = [
    SoftSand(),
    StiffSand(),
    SoftSand(mixing="patchy"),
    CementedSand(uncemented_share=0.2),
    Regression(),
]
CHANGES = [{"water_saturation": 0.8}, {"gas_saturation": 0.1}, {"pressure": 400 * BAR}]


@pytest.mark.parametrize("model", MODELS)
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
@pytest.mark.parametrize("model", [SoftSand, StiffSand, CementedSand])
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


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("cement", [(36.6, 45.0, 2650.0), (76.8, 32.0, 2710.0)])
@pytest.mark.parametrize("fraction", [0.005, 0.04])
@pytest.mark.parametrize("shear_factor", [1.0, 0.4])
def test_cemented_sand_agrees_with_the_oracle(cement, fraction, shear_factor):
    porosity = np.linspace(0.01, 0.35, 18)
    brine = fluids.brine(CELL["pressure"], 80, 0.035)
    materials = like(porosity, 36.6e9, 45e9, 2650, cement[0] * 1e9, cement[1] * 1e9, cement[2], *brine)
    expected = constant_cement_model(*materials, porosity, fraction, 0.4, 9, shear_factor)
    names = ("cement_bulk_modulus", "cement_shear_modulus", "cement_density")
    model = CementedSand(
        cement_fraction=fraction, shear_factor=shear_factor, **dict(zip(names, cement, strict=True))
    )
    found = elastic(model, porosity=porosity, water_saturation=1.0)
    for name, values in zip(("vp", "vs", "density", "impedance", "vp_vs"), expected, strict=True):
        np.testing.assert_allclose(found[name], values, rtol=1e-6, err_msg=name)


def test_sand_with_no_cemented_patches_is_soft_sand():
    found, expected = elastic(CementedSand(uncemented_share=1)), elastic(SoftSand())
    assert all(found[name] == pytest.approx(expected[name]) for name in expected)


AT_REST = {"pressure": 200 * BAR, "depth": 400 / 0.22}
"""The pore pressure and the effective pressure are both the reference pressure."""


def test_the_regression_gives_its_lines_for_brine():
    porosity, share = np.array([0.1, 0.2, 0.3]), np.array([1.0, 0.3, 0.6])
    found = elastic(Regression(), porosity=porosity, net_to_gross=share, water_saturation=1.0, **AT_REST)
    pores, shale = porosity * share, 1 - share
    np.testing.assert_allclose(found["vp"], 5590 - 6930 * pores - 2180 * shale)
    np.testing.assert_allclose(found["vp_vs"], 1.56 + 0.55 * pores + 0.43 * shale)
    np.testing.assert_allclose(found["density"], 2650 - 1640 * pores - 70 * shale)


def test_the_regression_substitutes_fluids_as_the_oracle_does():
    cells = {"porosity": np.linspace(0.1, 0.3, 5), **AT_REST}
    wet = elastic(Regression(), water_saturation=1.0, **cells)
    found = elastic(Regression(), water_saturation=0.0, gas_saturation=1.0, **cells)
    brine, gas = fluids.brine(200 * BAR, 80, 0.035), fluids.gas(200 * BAR, 80, 0.7)
    bulk, shear = oracle.moduli(wet["vp"], wet["vs"], wet["density"])
    before, after, mineral = like(bulk, brine.bulk, gas.bulk, 36.6e9)
    bulk = oracle.gassmann2(bulk, before, after, cells["porosity"], mineral)
    density = wet["density"] + cells["porosity"] * (gas.density - brine.density)
    vp, vs, _, _ = oracle.velocity(bulk, shear, density)
    np.testing.assert_allclose([found["vp"], found["vs"], found["density"]], [vp, vs, density], rtol=1e-9)


def test_the_regression_follows_the_laboratory_trend_in_pressure():
    # From 0.2 to 0.1 kbar, P − exp(−16.7 P) falls by 0.2528.
    assert rocks.velocity_rise(100 * BAR, 200 * BAR) == pytest.approx((-112.75, -91.26), rel=1e-3)
    found = elastic(
        Regression(pressure_response=2), water_saturation=1.0, pressure=200 * BAR, depth=300 / 0.22
    )
    assert found["vp"] == pytest.approx(5590 - 6930 * 0.25 - 2 * 112.75, rel=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(20))
def test_any_regression_and_any_fluid_that_a_simulator_can_report_give_a_rock(seed):
    rng = np.random.default_rng(seed)
    settings = {
        name: getattr(Regression(), name) + rng.uniform(-2, 2) * std
        for name, std in Regression.calibrated.items()
    }
    model = Regression(**settings, fluid_response=rng.uniform(0, 5), pressure_response=rng.uniform(0, 20))
    fractions = ("porosity", "net_to_gross", "water_saturation", "gas_saturation", "salinity")
    fractions += ("co2_saturation", "hydrogen_saturation")
    limits = {"pressure": 1200 * BAR, "depth": 6000, "temperature": 700, "gas_surface_density": 3}
    limits |= {"oil_surface_density": 1200, "oil_density": 1000, "gas_density": 900}
    states = {name: rng.uniform(-0.1, 1.1, 500) * limits.get(name, 1) for name in (*fractions, *limits)}
    for found in (model.elastic(states), SoftSand().elastic(states)):
        assert all(np.isfinite(values).all() and values.min() > 0 for values in found.values())
        assert (found["vs"] < found["vp"]).all()


@pytest.mark.filterwarnings("ignore")
def test_co2_agrees_with_the_oracle_over_storage_conditions():
    temperature, pressure = np.mgrid[10:151:5.0, 20:601:10.0].reshape(2, -1)
    velocity, density, _ = co2_properties(temperature, pressure * BAR)
    found = fluids.pure_fluid("CO2", pressure * BAR, temperature, np.True_)
    np.testing.assert_allclose(found.density, density, rtol=1e-3)
    np.testing.assert_allclose(np.sqrt(found.bulk / found.density), velocity, rtol=1e-3)


def test_co2_on_its_boiling_curve_and_at_its_critical_point_is_a_fluid():
    from CoolProp.CoolProp import PropsSI

    kelvin = np.array([275.0, 293.15, 304.0, 304.128])
    pressure = np.r_[PropsSI("P", "T", kelvin, "Q", 0, "CO2"), PropsSI("Pcrit", "CO2")]
    found = fluids.pure_fluid("CO2", pressure, np.r_[kelvin, PropsSI("Tcrit", "CO2")] - 273.15, np.True_)
    assert (found.density > 400).all() and (found.density < 950).all() and (found.bulk > 0).all()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [SoftSand, CementedSand, Regression])
@pytest.mark.parametrize("share", [1.0, 0.1])
def test_a_plume_weighs_what_co2_weighs(model, share):
    site = {"pressure": 110 * BAR, "temperature": 313.15, "salinity": 0.0, "net_to_gross": share}
    plume = {"water_saturation": np.array([1, 0.4]), "gas_saturation": np.array([0, 0.6])}
    told_by_the_simulator = elastic(model(), **site, **plume, co2_saturation=plume["gas_saturation"])
    told_by_the_case = elastic(model(gas="co2"), **site, **plume)
    co2 = co2_properties(np.array([40.0]), np.array([110 * BAR]))[1]
    change = 0.25 * share * 0.6 * (co2 - fluids.brine(110 * BAR, 40, 0).density)
    assert np.diff(told_by_the_simulator["density"]) == pytest.approx(change, rel=1e-3)
    np.testing.assert_array_equal(told_by_the_case["vp"], told_by_the_simulator["vp"])


def test_hydrogen_is_nearly_an_ideal_gas():
    found = fluids.pure_fluid("Hydrogen", np.array(10 * BAR), 50.0, np.True_)
    assert found.density == pytest.approx(10 * BAR * 2.016e-3 / (8.314 * 323.15), rel=0.01)
    assert found.bulk == pytest.approx(1.4 * 10 * BAR, rel=0.02)


@pytest.mark.parametrize("model", MODELS)
def test_the_simulators_densities_are_used(model):
    densities = {"water_density": 1100.0, "oil_density": 700.0, "gas_density": 250.0, "net_to_gross": 0.4}
    saturations = {"water_saturation": np.array([0.2, 0.5]), "gas_saturation": np.array([0, 0.1])}
    found = elastic(model, **densities, **saturations)["density"]
    assert np.diff(found) == pytest.approx(0.25 * 0.4 * (0.3 * 1100 - 0.4 * 700 + 0.1 * 250))


@pytest.mark.parametrize(
    ("setting", "value", "state"),
    [
        ("temperature", 50.0, {"temperature": 323.15}),
        ("salinity", 150_000.0, {"salinity": 0.15}),
        ("oil_gravity", 0.95, {"oil_surface_density": 950.0}),
        ("gas_gravity", 1.0, {"gas_surface_density": 1.2232}),
    ],
)
def test_the_deck_replaces_a_textbook_fluid_and_the_case_replaces_both(setting, value, state):
    def vp(model, **states):
        return elastic(model, gas_saturation=0.1, **states)["vp"].item()

    stated = SoftSand(**{setting: value})
    assert vp(SoftSand(), **state) == pytest.approx(vp(stated), rel=1e-12) != vp(SoftSand())
    assert vp(stated, **{name: 0.9 * number for name, number in state.items()}) == vp(stated)


@pytest.mark.parametrize("model", MODELS)
def test_the_built_in_models_conform(model):
    check_rock_physics(model)


class OnlyImpedance(RockPhysics):
    gives = frozenset({"impedance"})

    def elastic(self, states):
        return {"impedance": 1e7 * (1 - states["porosity"])}


@pytest.mark.parametrize("shape", [(6,), (3, 6)])
def test_each_region_gets_its_own_rock_physics(shape):
    rng = np.random.default_rng(0)
    numbers = rng.permutation(np.resize([1.0, 2.0, 7.0], np.prod(shape))).reshape(shape)
    states = CELL | {"porosity": rng.uniform(0.1, 0.3, 6), "pressure": rng.uniform(200, 300, (3, 6)) * BAR}
    regions = {1: {"use": "soft_sand", "coordination": 12}, "2": "regression", 3: StiffSand()}
    found = ByRegion(region="FIPNUM", regions=regions, elsewhere="cemented_sand").elastic(
        states | {"fipnum": numbers}
    )
    parts = [model.elastic(states) for model in (SoftSand(coordination=12), Regression(), CementedSand())]
    for name in SoftSand.gives:
        expected = np.select([numbers == 1, numbers == 2, numbers == 7], [part[name] for part in parts])
        np.testing.assert_allclose(found[name], expected, rtol=1e-12)


def test_a_region_with_no_rock_physics_fails_the_run():
    with pytest.raises(SimulationError, match="no rock physics for satnum 2"):
        elastic(ByRegion(regions={1: "soft_sand"}), satnum=[1, 2])


class TwoRegions(Model):
    def value(self, name):
        return {"SATNUM": np.array([1.0, 2.0])}[name]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"regions": {1: "soft_sand"}}, "no rock physics for satnum 2"),
        ({"regions": {0: "soft_sand"}, "elsewhere": "soft_sand"}, "no cell has satnum 0; there are 1, 2"),
        ({"regions": {1: "soft_sand"}, "region": "facies"}, "gives no facies"),
        ({"regions": {1: "soft_sand", 2: OnlyImpedance()}}, "does not give vp"),
    ],
)
def test_regions_are_checked_against_the_model(settings, cause):
    model = TwoRegions(states=frozenset({*CELL, "satnum"}))
    ByRegion(regions={1: "soft_sand", 2: OnlyImpedance()}).check_model(model, {"impedance"})
    with pytest.raises(seismatch.InputError, match=cause):
        ByRegion(**settings).check_model(model, {"vp"})


def test_a_fault_in_a_region_names_its_setting():
    with pytest.raises(ValidationError) as caught:
        ByRegion(regions={1: {"use": "soft_sand", "coordination": 0}})
    assert caught.value.errors()[0]["loc"] == ("regions", 1, "coordination")


def test_known_errors_are_by_attribute():
    model = SoftSand(known_errors={"impedance": {"level": 0.02, "scatter": 0.04}})
    assert model.known_error("impedance").level == 0.02 and model.known_error("vp") is None
    with pytest.raises(ValidationError, match="no impedence"):
        SoftSand(known_errors={"impedence": {"level": 0.02, "scatter": 0.04}})
