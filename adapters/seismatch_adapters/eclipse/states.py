"""Cell states in SI units, from a run's INIT and restart arrays and from what its deck says of the fluids."""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from seismatch.api import Array, SimulationError
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.pvt import inverse_volume_factor, tables_suffice

BAR, PSI = 1e5, 6894.757293168
MSCF_PER_STB = 1000 * 0.3048**3 / 0.158987294928
POUND_PER_CUBIC_FOOT = 0.45359237 / 0.3048**3
SALT_KG_PER_MOL = 0.05844
STANDARD_KELVIN = 288.7056
"""60 °F, which Flow takes where a deck states no temperature."""
STANDARD_WATER, STANDARD_AIR = 1000.0, 1.22
"""kg/m³, to which GRAVITY refers."""

REGIONS = ("SATNUM", "PVTNUM", "EQLNUM", "FIPNUM")
STATIC = ("PORO", "NTG", "DEPTH", *REGIONS)
DYNAMIC: tuple[str, ...] = ("PRESSURE", "SWAT", "SGAS", "RS", "RV", "RSW", "RVW", "SALT", "SALTP", "TEMP")
DYNAMIC += ("OIL_DEN", "WAT_DEN", "GAS_DEN")
TEMPERATURES = ("TEMPI", "RTEMPVD", "TEMPVD", "RTEMP", "RTEMPA")
STORED_GASES = {"CO2STORE": "co2_saturation", "H2STORE": "hydrogen_saturation"}
# Solvers overshoot a little. Values beyond these come from a damaged file.
PLAUSIBLE = {"pressure": (-1e8, 1e10), "dissolved_gas": (-1.0, 1e6), "net_to_gross": (0.0, 100.0)}
PLAUSIBLE |= dict.fromkeys(("porosity", "water_saturation", "gas_saturation"), (-0.1, 1.1))


def state_names(deck: Deck) -> frozenset[str]:
    names = {"porosity", "net_to_gross", "pressure", "water_saturation", "gas_saturation"}
    names |= {*density_arrays(deck), *(name.lower() for name in (*REGIONS, *_further_regions(deck)))}
    if deck.stored_gas:
        return frozenset({*names, STORED_GASES[deck.stored_gas], "temperature", "salinity"})
    names |= {"dissolved_gas"} if "DISGAS" in deck.switches else set()
    names |= {"temperature"} if deck.has(*TEMPERATURES) or deck.is_thermal else set()
    names |= {"salinity"} if deck.has("SALINITY") else set()
    return frozenset(names | {f"{phase.lower()}_surface_density" for phase in surface_densities(deck)})


def cell_states(
    deck: Deck, static: Mapping[str, Array], reports: Sequence[Mapping[str, Array]], cells: Array
) -> dict[str, Array]:
    """Every array has one value for each of `cells`, which are positions in the whole box."""

    def needed(arrays: Mapping[str, Array], name: str) -> Array:
        if name not in arrays:
            raise SimulationError(f"the output has no {name} for each of the run's cells")
        return arrays[name]

    def dynamic(name: str) -> Array:
        return np.array([needed(report, name) for report in reports])

    wanted, ones = state_names(deck), np.ones(len(cells))
    states = {"porosity": needed(static, "PORO"), "net_to_gross": static.get("NTG", ones)}
    states["pressure"] = dynamic("PRESSURE") * (PSI if deck.field_units else BAR)
    states["water_saturation"], states["gas_saturation"] = _saturations(deck, dynamic, states["pressure"])
    if deck.stored_gas:
        states[STORED_GASES[deck.stored_gas]] = states["gas_saturation"]
    if "dissolved_gas" in wanted:
        states["dissolved_gas"] = dynamic("RS") * (MSCF_PER_STB if deck.field_units else 1.0)
    for name, array in density_arrays(deck).items():
        if all(array in report for report in reports):
            states[name] = dynamic(array) * (POUND_PER_CUBIC_FOOT if deck.field_units else 1.0)
        elif tables_suffice(deck):
            phase = name.removesuffix("_density").upper()
            states[name] = tabulated_density(deck, phase, static.get("PVTNUM", ones), dynamic)
    for name, (low, high) in PLAUSIBLE.items():
        if name in states and not ((states[name] >= low) & (states[name] <= high)).all():
            raise SimulationError(f"the output holds impossible values of {name}")

    states |= {name.lower(): static.get(name, ones) for name in REGIONS}
    if further := _further_regions(deck):
        for name, values in zip(further, Properties(deck).final(*further), strict=True):
            states[name.lower()] = values[cells]
    for phase, by_region in surface_densities(deck).items():
        states[f"{phase.lower()}_surface_density"] = by_region[_table_index(states["pvtnum"], by_region)]
    if "salinity" in wanted:
        states["salinity"] = ones * salinity(deck)
    if deck.is_thermal and all("TEMP" in report for report in reports):
        states["temperature"] = _kelvin(deck, dynamic("TEMP"))
    elif "temperature" in wanted:
        states["temperature"] = _temperature(deck, needed(static, "DEPTH"), states["eqlnum"], cells)
    return states


def salinity(deck: Deck) -> float:
    """As a mass fraction."""
    salt = SALT_KG_PER_MOL * (k.first().number(1, 0.0) if (k := deck.last("SALINITY")) else 0.0)
    return salt / (1 + salt)


def _saturations(deck: Deck, dynamic: Callable[[str], Array], like: Array) -> tuple[Array, Array]:
    """Of water and of gas. Restart files leave out the saturation that the others imply."""
    none, fluids = np.zeros_like(like), deck.fluids
    if len(fluids) == 1:
        return none + ("WATER" in fluids), none + ("GAS" in fluids)
    if "OIL" in fluids:
        return dynamic("SWAT") if "WATER" in fluids else none, dynamic("SGAS") if "GAS" in fluids else none
    water = dynamic("SWAT") if "WATER" in deck.phases else 1 - dynamic("SGAS")
    return water, 1 - water


def density_arrays(deck: Deck) -> dict[str, str]:
    """The restart array of each state."""
    water = "WAT_DEN" if "WATER" in deck.phases else "OIL_DEN"
    arrays = {"OIL": "OIL_DEN", "WATER": water, "GAS": "GAS_DEN"}
    return {f"{fluid.lower()}_density": arrays[fluid] for fluid in sorted(deck.fluids)}


def tabulated_density(deck: Deck, phase: str, region: Array, dynamic: Callable[[str], Array]) -> Array:
    """(ρ at the surface + Rs or Rv · that of what is dissolved) / B, for programs that write no densities."""
    surface = {name: own[_table_index(region, own)] for name, own in surface_densities(deck).items()}
    unit, pressure = MSCF_PER_STB if deck.field_units else 1.0, dynamic("PRESSURE")
    mass, dissolved = surface[phase] * (unit if phase == "GAS" else 1.0), np.zeros_like(pressure)
    if phase == "OIL" and "DISGAS" in deck.switches:
        mass = mass + (dissolved := dynamic("RS")) * unit * surface["GAS"]
    elif phase == "GAS" and "VAPOIL" in deck.switches:
        mass = mass + (dissolved := dynamic("RV")) * surface["OIL"]
    return mass * inverse_volume_factor(deck, phase, region, pressure, dissolved)


def _further_regions(deck: Deck) -> list[str]:
    listed = (k.name for k in deck.keywords if k.section in ("GRID", "REGIONS"))
    names = {name for name in listed if name in ("FLUXNUM", "MULTNUM", "OPERNUM", "ROCKNUM", "IMBNUM")}
    names |= {k.name for k in deck.keywords if k.section == "REGIONS" and k.name.startswith("FIP")}
    return sorted(names - {*REGIONS, "FIPOWG", "FIPSEP"})


def _table_index(region: Array, tables: Sequence[object] | Array) -> Array:
    return region.astype(int).clip(1, len(tables)) - 1


def surface_densities(deck: Deck) -> dict[str, Array]:
    """In kg/m³, for each PVT region."""
    keyword = deck.last("DENSITY", "GRAVITY")
    if not keyword or deck.stored_gas:
        return {}
    rows: list[list[float]] = []
    for record in keyword.records():
        if rows and not record.items:
            rows.append(rows[-1])
        elif keyword.name == "GRAVITY":
            api, water, gas = record.number(1, 45.5), record.number(2, 1.0), record.number(3, 0.7773)
            rows.append([STANDARD_WATER * 141.5 / (api + 131.5), STANDARD_WATER * water, STANDARD_AIR * gas])
        else:
            unit = POUND_PER_CUBIC_FOOT if deck.field_units else 1.0
            rows.append([unit * record.number(n, own / unit) for n, own in enumerate((600, 999.014, 1), 1)])
    columns = dict(zip(("OIL", "WATER", "GAS"), np.reshape(rows, (-1, 3)).T, strict=True))
    return {phase: column for phase, column in columns.items() if phase in deck.phases and rows}


def temperature_tables(deck: Deck) -> Iterator[Array]:
    """Rows of depth and temperature for each equilibration region, in the deck's units."""
    keyword, table = deck.last("RTEMPVD", "TEMPVD"), None
    for record in keyword.records() if keyword else ():
        if pairs := len(record.items) // 2:
            table = np.reshape([record.number(item + 1) for item in range(2 * pairs)], (pairs, 2))
        if table is not None:
            yield table


def _temperature(deck: Deck, depth: Array, region: Array, cells: Array) -> Array:
    if deck.has("TEMPI"):
        return _kelvin(deck, Properties(deck).final("TEMPI")[0][cells])
    if tables := list(temperature_tables(deck)):
        each = np.array([np.interp(depth, *table.T) for table in tables])
        return _kelvin(deck, each[_table_index(region, tables), np.arange(len(cells))])
    keyword = deck.last("RTEMP", "RTEMPA")
    stated = keyword and keyword.first().text(1) and _kelvin(deck, np.array(keyword.first().number(1)))
    return np.full(len(cells), stated or STANDARD_KELVIN)


def _kelvin(deck: Deck, degrees: Array) -> Array:
    return (degrees + 459.67) / 1.8 if deck.field_units else degrees + 273.15
