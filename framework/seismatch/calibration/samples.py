"""From logs to samples: the states that a simulator would give, beside the attributes that were logged."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from seismatch.api import Array, Fault, InputError, WellLog
from seismatch.calibration.curves import (
    CurveChoice,
    Labels,
    Reading,
    check_one_pore_system,
    choose_curves,
    find_curve,
    matching_saturation,
    no_such_curve,
    read_labels,
    read_quantity,
)
from seismatch.calibration.quantities import QUANTITIES, plain_name
from seismatch.case.registry import Registry, suggestion

BAR = 1e5
HYDROSTATIC_GRADIENT = 1025 * 9.81  # Pa/m, of sea water.
MOST_NET_POROSITY = 0.6
WITHOUT_NET_ROCK = {"porosity": 0.0, "net_porosity": 0.0, "water_saturation": 1.0, "gas_saturation": 0.0}
LOGGED = ("vp", "vs", "density", "impedance")
ALTERNATIVES = (("net_porosity", "porosity"), ("net_to_gross", "shale"))


@dataclass(frozen=True)
class LogSelection:
    """Which curves and which samples to take."""

    curves: Mapping[str, str] = field(default_factory=dict)
    only: Mapping[str, Sequence[str]] = field(default_factory=dict)
    skip: Mapping[str, Sequence[str]] = field(default_factory=dict)
    top: float = -np.inf
    base: float = np.inf
    gas_above: float | None = None
    by: str | None = None
    shale_cutoff: float | None = None
    porosity_cutoff: float | None = None

    def __post_init__(self) -> None:
        for option, cutoff in self.cutoffs.items():
            if not 0 < cutoff < 1:
                raise InputError("it is a fraction between 0 and 1, such as 0.15", option)
            if taken := [q for q in ("net_to_gross", "net_porosity") if q in self.curves]:
                raise InputError(f"cut-offs make the {taken[0]}, so leave out --curve {taken[0]}", option)

    @property
    def cutoffs(self) -> dict[str, float]:
        given = {"--shale-cutoff": self.shale_cutoff, "--porosity-cutoff": self.porosity_cutoff}
        return {option: cutoff for option, cutoff in given.items() if cutoff is not None}


@dataclass(frozen=True)
class Samples:
    """All arrays are (samples,)."""

    wells: Array
    states: Mapping[str, Array]
    """In SI units, all finite."""
    attributes: Mapping[str, Array]
    """As logged, in SI units, NaN in gaps."""
    groups: Labels
    """The curve of `--by`."""

    def __len__(self) -> int:
        return len(self.wells)

    def __getitem__(self, rows: Array | slice) -> "Samples":
        states, attributes = (
            {k: v[rows] for k, v in each.items()} for each in (self.states, self.attributes)
        )
        return Samples(
            self.wells[rows], states, attributes, Labels(self.groups.names[rows], self.groups.codes[rows])
        )


@dataclass(frozen=True)
class WellSource:
    """Where a well's samples came from."""

    log: WellLog
    readings: Mapping[str, Reading]
    selected: int
    used: int


def read_logs(paths: Sequence[Path], curves: Mapping[str, str], registry: Registry) -> list[WellLog]:
    stated = [
        CurveChoice.parse(curves[name]).names for name in ("porosity", "net_porosity") if name in curves
    ]
    porosity_names = [name for names in stated for name in names] or QUANTITIES["porosity"].names.split()
    logs: list[WellLog] = []
    faults: list[Fault] = []
    for path in {path.resolve(): path for path in paths}.values():
        try:
            if not path.is_file():
                raise InputError(
                    "this is a folder: name its files" if path.is_dir() else "there is no such file",
                    str(path),
                )
            found = registry.manager.hook.seismatch_well_logs(path=path, porosity_names=porosity_names)
            if not found:
                raise InputError(
                    "; ".join(["no plugin finds a well in this file", *registry.broken]), str(path)
                )
            logs += found
        except InputError as error:
            faults += error.faults
    if faults or not logs:
        raise InputError(faults or "name at least one file of logs")
    return logs


def take_samples(
    logs: Sequence[WellLog], selection: LogSelection, needs: Collection[str]
) -> tuple[Samples, list[WellSource]]:
    """`needs` may name states that only a plugin knows. They are read from curves of those names."""
    further = sorted(set(needs) - QUANTITIES.keys())
    for quantity in selection.curves.keys() - {*QUANTITIES, *further}:
        known = [*QUANTITIES, *further]
        message = (
            f"there is no quantity {quantity}{suggestion(quantity, known)}; there are: {', '.join(known)}"
        )
        raise InputError(message, "--curve")
    choices = {name: CurveChoice([name]) for name in further} | choose_curves(selection.curves, logs)
    required = {"depth", "water_saturation", *further} | {
        q for q, c in choices.items() if c.stated and c.names
    }
    for pair in ALTERNATIVES:
        # Every well must describe its rock in the same way.
        usable = [q for q in pair if any(find_curve(log, choices[q].names) for log in logs)]
        stated = [q for q in pair if choices[q].stated]
        chosen = [q for q in stated if choices[q].names][:1] if stated else usable[:1]
        if selection.cutoffs and "shale" in pair:
            chosen = [] if selection.shale_cutoff is None else ["shale"]
        required = (required - set(pair)) | set(chosen)
        choices = {q: choice for q, choice in choices.items() if q not in pair or q in chosen}
    if not required & set(ALTERNATIVES[0]):
        required, choices = required | {"porosity"}, choices | {"porosity": CurveChoice([])}
    for quantity in required & set(LOGGED):
        if any(find_curve(log, choices[quantity].names) for log in logs):
            required.remove(quantity)
    porosity = choices.get("net_porosity") or choices["porosity"]
    check_one_pore_system(porosity, logs)
    _check_labels(logs, selection)

    parts, sources, faults = [], [], []
    for log in logs:
        try:
            water = matching_saturation(log, porosity, choices["water_saturation"])
            samples, source = _of_well(log, selection, choices | {"water_saturation": water}, required)
        except InputError as error:
            faults += error.faults
        else:
            parts += [samples] if samples else []
            sources.append(source)
    if faults:
        raise InputError(dict.fromkeys(faults))
    if not parts:
        raise InputError("no sample is selected that has porosity, water saturation and an elastic log")
    return _joined(parts), sources


def _check_labels(logs: Sequence[WellLog], selection: LogSelection) -> None:
    """A misspelt name would silently keep or drop a whole zone."""
    for option, filters in (("--only", selection.only), ("--skip", selection.skip)):
        for curve, wanted in filters.items():
            labels = [read_labels(log, curve) for log in logs]
            declared = [found.labels for log in logs if (found := find_curve(log, [curve]))]
            known = {name for each in labels for name in each.names.tolist() if name}
            known |= {name for names in declared for name in names.values()}
            accepted = {name.casefold() for name in known} | {
                str(code) for names in declared for code in names
            }
            for name in wanted:
                if name.strip().casefold() not in accepted:
                    listed = ", ".join(sorted(known)[:40])
                    raise InputError(f"no well has the {curve} {name}; there are: {listed}", option)


def _of_well(
    log: WellLog, selection: LogSelection, choices: Mapping[str, CurveChoice], required: Collection[str]
) -> tuple[Samples | None, WellSource]:
    for quantity in sorted(required):
        if not find_curve(log, choices[quantity].names):
            remedy = f"Name the curve with --curve {quantity}=NAME, or give a constant in place of NAME"
            raise no_such_curve(log, quantity, remedy)
    if not any(find_curve(log, choices[quantity].names) for quantity in LOGGED):
        raise no_such_curve(log, "vp, vs, density or impedance", "Name a curve, as in --curve vp=NAME")

    rows = np.ones(len(log.curves[0].values), bool)
    for curve, wanted in selection.only.items():
        rows &= read_labels(log, curve).among(wanted)
    for curve, wanted in selection.skip.items():
        rows &= ~read_labels(log, curve).among(wanted)
    if depth := read_quantity(log, "depth", choices["depth"], rows):
        rows[rows] = (depth.values >= selection.top) & (depth.values <= selection.base)
    readings: dict[str, Reading] = {}
    for quantity, choice in choices.items():
        if quantity == "impedance" and {"vp", "density"} <= readings.keys():
            continue
        vp = readings["vp"].values if quantity == "vs" and "vp" in readings else None
        if reading := read_quantity(log, quantity, choice, rows, vp):
            readings[quantity] = reading
    if not readings.keys() >= set(required):
        return None, WellSource(log, readings, int(rows.sum()), 0)
    if readings["depth"].inferred and _uses_feet(log, readings):
        remedy = f"State it with --curve depth={readings['depth'].curve}:ft, or :m"
        raise InputError(
            f"the depth of the well {log.well} has no unit, and other curves are in feet. {remedy}", log.file
        )

    values = {quantity: reading.values for quantity, reading in readings.items()}
    states, attributes = _states(values, selection), _attributes(values)
    complete = np.isfinite([*states.values()]).all(axis=0) & np.isfinite([*attributes.values()]).any(axis=0)
    unnamed = np.full(len(rows), "")
    groups = read_labels(log, selection.by) if selection.by else Labels(unnamed, unnamed)
    samples = Samples(
        np.full(rows.sum(), log.well), states, attributes, Labels(groups.names[rows], groups.codes[rows])
    )
    return samples[np.flatnonzero(complete)], WellSource(log, readings, len(samples), int(complete.sum()))


def _uses_feet(log: WellLog, readings: Mapping[str, Reading]) -> bool:
    """A stated us/ft proves nothing, since metric wells use it too."""
    depth = QUANTITIES["depth"]
    names = set(map(plain_name, depth.names.split()))
    units = [depth.unit_named(curve.unit) for curve in log.curves if plain_name(curve.name) in names]
    return "ft" in units or any("ft" in each.unit for each in readings.values() if each.inferred)


def _net_to_gross(values: Mapping[str, Array], selection: LogSelection) -> Array:
    net = np.ones_like(values["depth"])
    if not selection.cutoffs:
        return values.get("net_to_gross", net - values.get("shale", 0))
    tests = []
    if selection.shale_cutoff is not None:
        tests.append(np.heaviside(selection.shale_cutoff - values["shale"], 0))
    if selection.porosity_cutoff is not None:
        tests.append(np.heaviside(values["porosity"] - selection.porosity_cutoff, 1))
    # One failed test settles it, even in a gap of the other curve.
    return np.where((np.array(tests) == 0).any(axis=0), 0, np.prod(tests, axis=0))


def _states(values: Mapping[str, Array], selection: LogSelection) -> dict[str, Array]:
    depth, gas_above, net_to_gross = values["depth"], selection.gas_above, _net_to_gross(values, selection)
    # Interpreters often leave porosity and saturation out where there is no net rock.
    values = dict(values) | {
        name: np.where((net_to_gross == 0) & np.isnan(values[name]), value, values[name])
        for name, value in WITHOUT_NET_ROCK.items()
        if name in values
    }
    water = values["water_saturation"]
    # A log's porosity is pore volume over bulk volume, which in a deck is porosity × net-to-gross.
    if (porosity := values.get("net_porosity")) is None:
        porosity = np.minimum(values["porosity"] / np.where(net_to_gross, net_to_gross, 1), MOST_NET_POROSITY)
    gas = np.zeros_like(depth) if gas_above is None else np.where(depth < gas_above, 1 - water, 0)
    return {name: each for name, each in values.items() if name not in QUANTITIES} | {
        "depth": depth,
        "porosity": porosity,
        "net_to_gross": net_to_gross,
        "water_saturation": water,
        "gas_saturation": np.minimum(values.get("gas_saturation", gas), 1 - water),
        "pressure": _filled(values.get("pressure"), depth),
    }


def _filled(pressure: Array | None, depth: Array) -> Array:
    """Pressure is measured at a few points. Between and beyond them the overpressure is carried along."""
    hydrostatic = BAR + HYDROSTATIC_GRADIENT * np.maximum(depth, 0)
    if pressure is None or not (known := np.flatnonzero(np.isfinite(pressure - hydrostatic))).size:
        return hydrostatic
    return hydrostatic + np.interp(np.arange(len(depth)), known, (pressure - hydrostatic)[known])


def _attributes(values: Mapping[str, Array]) -> dict[str, Array]:
    vp, vs, density = (values.get(name, np.full_like(values["depth"], np.nan)) for name in LOGGED[:3])
    return {
        "impedance": values.get("impedance", vp * density),
        "vp": vp,
        "vs": vs,
        "density": density,
        "shear_impedance": vs * density,
        "vp_vs": vp / vs,
    }


def _joined(parts: Sequence[Samples]) -> Samples:
    attributes = {
        name: np.concatenate([part.attributes[name] for part in parts]) for name in parts[0].attributes
    }
    return Samples(
        np.concatenate([part.wells for part in parts]),
        {name: np.concatenate([part.states[name] for part in parts]) for name in parts[0].states},
        {name: values for name, values in attributes.items() if np.isfinite(values).any()},
        Labels(
            *(np.concatenate([getattr(part.groups, each) for part in parts]) for each in ("names", "codes"))
        ),
    )
