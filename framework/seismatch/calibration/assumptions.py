"""What the logs did not say: as notes for the user, and as a record that a study checks its model against."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seismatch.calibration.curves import find_curve
from seismatch.calibration.quantities import MEASURED_DEPTHS, QUANTITIES, plain_name, pore_system
from seismatch.calibration.samples import LogSelection, Samples, WellSource


def logged_rock(samples: Samples, sources: Sequence[WellSource], selection: LogSelection) -> dict[str, Any]:
    """The settings of a `LoggedRock`."""
    used = [source for source in sources if source.used]
    net = samples.states["net_to_gross"]
    pores = samples.states["porosity"] * net
    slope = np.cov(net, pores, bias=True)[0, 1] / net.var() if net.std() > 0.01 else 0.0
    figures = {"net_to_gross": net.mean(), "pore_fraction": pores.mean(), "pore_fraction_slope": slope}
    record: dict[str, Any] = {name: round(float(value), 4) for name, value in figures.items()}

    stated = selection.curves.keys()
    porosity_stated = stated & {"porosity", "net_porosity"}
    net_stated = selection.cutoffs or (porosity_stated and stated & {"shale", "net_to_gross"})
    has_net = _curve(used, "shale") or _curve(used, "net_to_gross")
    if (has_net and not net_stated) or (not porosity_stated and any(map(_has_two_porosities, used))):
        record["assumed"] = _meaning(used, selection)
    depth = selection.curves.get("depth", "")
    unsure = [s for s in used if s.readings["depth"].inferred or (not depth and _is_along_hole(s))]
    if depths := [np.median(samples.states["depth"][samples.wells == s.log.well]) for s in unsure]:
        record["assumed_depth"] = round(float(max(depths)))
    return record


def _has_two_porosities(source: WellSource) -> bool:
    names = QUANTITIES["porosity"].names.split()
    return (
        len({pore_system(name) for name in names if pore_system(name) and find_curve(source.log, [name])}) > 1
    )


def _is_along_hole(source: WellSource) -> bool:
    return plain_name(source.readings["depth"].curve) in map(plain_name, MEASURED_DEPTHS.split())


def _curve(used: Sequence[WellSource], quantity: str) -> str:
    return " or ".join(dict.fromkeys(s.readings[quantity].curve for s in used if quantity in s.readings))


def _meaning(used: Sequence[WellSource], selection: LogSelection) -> str:
    shale, porosity, net_porosity = (_curve(used, name) for name in ("shale", "porosity", "net_porosity"))
    if selection.cutoffs:
        tests = {f"{shale} below": selection.shale_cutoff, f"{porosity} at least": selection.porosity_cutoff}
        share = " and ".join(f"{test} {cutoff:g}" for test, cutoff in tests.items() if cutoff is not None)
        return f"net-to-gross is the share with {share}, and porosity is the mean {porosity} of that share"
    if not (net := _curve(used, "net_to_gross") or (shale and f"1 - {shale}")):
        return f"there is no net-to-gross, and porosity is {net_porosity or porosity}"
    pores = f"porosity is {net_porosity}" if net_porosity else f"porosity times net-to-gross is {porosity}"
    return f"net-to-gross is {net}, and {pores}"


def assumptions(sources: Sequence[WellSource], selection: LogSelection) -> list[str]:
    """What the logs did not say, and what the deck must agree with."""
    used = [source for source in sources if source.used]

    def wells(chosen: Sequence[WellSource]) -> str:
        names = list(dict.fromkeys(source.log.well for source in chosen))
        return "every well" if len(chosen) == len(used) else ", ".join(names[:8]) + ", ..." * (len(names) > 8)

    notes = [
        f"In the model, {_meaning(used, selection)}. `seismatch check` compares its cells with the logs."
    ]
    for quantity in ("vp", "density"):
        if lacking := [s for s in used if not s.readings.keys() & {quantity, "impedance"}]:
            notes.append(f"There is no {quantity} in {wells(lacking)}. Name it with --curve {quantity}=NAME.")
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
    if along := [source for source in used if _is_along_hole(source)]:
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
