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
    choose_curves,
    find_curve,
    no_such_curve,
    read_labels,
    read_quantity,
)
from seismatch.calibration.quantities import MEASURED_DEPTHS, QUANTITIES, plain_name
from seismatch.case.registry import Registry, suggestion

BAR = 1e5
HYDROSTATIC_GRADIENT = 1025 * 9.81  # Pa/m, of sea water.
MOST_NET_POROSITY = 0.6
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
        required = (required - set(pair)) | set(chosen)
        choices = {q: choice for q, choice in choices.items() if q not in pair or q in chosen}
    if not required & set(ALTERNATIVES[0]):
        required, choices = required | {"porosity"}, choices | {"porosity": CurveChoice([])}
    for quantity in required & set(LOGGED):
        if any(find_curve(log, choices[quantity].names) for log in logs):
            required.remove(quantity)
    _check_labels(logs, selection)

    parts, sources, faults = [], [], []
    for log in logs:
        try:
            samples, source = _of_well(log, selection, choices, required)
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
    if readings["depth"].inferred and any("ft" in readings[q].unit for q in readings if readings[q].inferred):
        remedy = f"State it with --curve depth={readings['depth'].curve}:ft, or :m"
        raise InputError(
            f"the depth of the well {log.well} has no unit, and other curves are in feet. {remedy}", log.file
        )

    values = {quantity: reading.values for quantity, reading in readings.items()}
    states, attributes = _states(values, selection.gas_above), _attributes(values)
    complete = np.isfinite([*states.values()]).all(axis=0) & np.isfinite([*attributes.values()]).any(axis=0)
    unnamed = np.full(len(rows), "")
    groups = read_labels(log, selection.by) if selection.by else Labels(unnamed, unnamed)
    samples = Samples(
        np.full(rows.sum(), log.well), states, attributes, Labels(groups.names[rows], groups.codes[rows])
    )
    return samples[np.flatnonzero(complete)], WellSource(log, readings, len(samples), int(complete.sum()))


def _states(values: Mapping[str, Array], gas_above: float | None) -> dict[str, Array]:
    depth, water = values["depth"], values["water_saturation"]
    net_to_gross = values.get("net_to_gross", 1 - values.get("shale", np.zeros_like(depth)))
    # A log's porosity is pore volume over bulk volume, which in a deck is porosity × net-to-gross.
    if (porosity := values.get("net_porosity")) is None:
        porosity = np.minimum(values["porosity"] / np.maximum(net_to_gross, 1e-6), MOST_NET_POROSITY)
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


def assumptions(sources: Sequence[WellSource], selection: LogSelection) -> list[str]:
    """What the logs did not say, and what the deck must agree with."""
    used = [source for source in sources if source.used]

    def wells(chosen: Sequence[WellSource]) -> str:
        names = list(dict.fromkeys(source.log.well for source in chosen))
        return "every well" if len(chosen) == len(used) else ", ".join(names[:8]) + ", ..." * (len(names) > 8)

    def curve(quantity: str) -> str:
        return " or ".join(dict.fromkeys(s.readings[quantity].curve for s in used if quantity in s.readings))

    net = curve("net_to_gross") or (curve("shale") and f"1 - {curve('shale')}")
    pores = (
        f"porosity is {curve('net_porosity')}"
        if curve("net_porosity")
        else f"porosity times net-to-gross is {curve('porosity')}"
    )
    notes = [f"The model's {pores}, and its net-to-gross is {net or '1 everywhere'}."]
    if net:
        notes[0] += " For a model without net-to-gross, calibrate with --curve shale=none."
    if lacking := [source for source in used if "pressure" not in source.readings]:
        notes.append(
            f"Pore pressure is hydrostatic in {wells(lacking)}. State it as in --curve pressure=310:bar."
        )
    oily = [
        s
        for s in used
        if "gas_saturation" not in s.readings and np.nanmin(s.readings["water_saturation"].values) < 1
    ]
    if oily and selection.gas_above is None:
        notes.append(f"All hydrocarbon is oil in {wells(oily)}. For gas, give --gas-above or a curve SG.")
    measured = set(map(plain_name, MEASURED_DEPTHS.split()))
    if along := [source for source in used if plain_name(source.readings["depth"].curve) in measured]:
        notes.append(
            f"Measured depth stands for vertical depth in {wells(along)}. A deviated well needs TVDSS."
        )
    if unitless := [source for source in used if source.readings["depth"].inferred]:
        notes.append(f"Depth has no unit, and is in metres, in {wells(unitless)}.")
    names = [source.log.well for source in used]
    if repeated := [name for name in dict.fromkeys(names) if names.count(name) > 1]:
        notes.append(f"Files that name the same well are one well: {', '.join(repeated)}.")
    if unused := [source.log.well for source in sources if not source.used]:
        notes.append(f"No complete sample is selected in {', '.join(unused)}.")
    return notes
