"""Shows that each kind of parameter of cases/norne reaches Flow, on the deck's first report step.

NORNE_DECK=... python tests/benchmarks/norne_parameters.py [PROGRAM]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import resfo

from seismatch.api import Request, Run
from seismatch.case.loading import load_case, read_document
from seismatch.study.plan import make_plan
from seismatch_adapters.eclipse import Flow

CASE = Path(__file__).parents[2] / "cases/norne"
FAULT_FACTOR, REGION_FACTOR, CONTACT_RISE = 3.0, 7.0, 10.0


class FirstStep(Flow):
    def read_deck(self):
        deck = super().read_deck()
        first = next(n for n, keyword in enumerate(deck.keywords) if keyword.name == "DATES")
        return deck.with_keywords(deck.keywords[: first + 1])


def simulate(simulator, inputs):
    """The INIT arrays on the study's grid, the initial water saturation, and the cells that stayed active."""
    model = simulator.describe()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        result = simulator.simulate(Run(0, 0, inputs, Request({}, np.array([model.start])), folder, folder))
        init = {key.strip(): values for key, values in resfo.read(next(folder.glob("*.INIT")))}
    arrays = {"SWAT": result.states["water_saturation"][0][result.active]}
    arrays |= {key: values for key, values in init.items() if np.shape(values) == arrays["SWAT"].shape}
    return arrays, result.active


def main(program=None):
    plan = make_plan(load_case(read_document(CASE)))
    settings = plan.case.simulator.model_dump() | {"program": program, "arguments": ["--output-mode=none"]}
    simulator = FirstStep.model_validate(settings)
    inputs = dict(plan.space.inputs(plan.space.physical(plan.space.draw(1, 0))))
    changed = dict(inputs)
    for name in inputs:
        kind = name.partition("_")[0]
        if kind in ("FAULT", "MULTREGT"):
            changed[name] = inputs[name] * (FAULT_FACTOR if kind == "FAULT" else REGION_FACTOR)
        elif kind == "OWC":
            changed[name] = inputs[name] - CONTACT_RISE
    first, active = simulate(simulator, inputs)
    second, _ = simulate(simulator, changed)

    def equal(array, wanted):
        given = ~np.isnan(wanted[active])
        same = np.isclose(first[array][given], wanted[active][given], rtol=1e-5)
        return f"{same.sum():,} of {given.sum():,} cells of INIT hold the member's value", same.all()

    def scaled(arrays, factor):
        count = sum(np.isclose(second[a], factor * first[a], rtol=1e-4)[first[a] > 0].sum() for a in arrays)
        return f"times {factor:g} gives {factor:g} times the transmissibility in {count:,} faces", count > 0

    layer = plan.model.grid.ijk[:, 2] + 1
    findings = {name: equal(name, inputs[name]) for name in ("PORO", "PERMX", "NTG", "MULTZ")}
    findings["PERMY"] = equal("PERMY", inputs["PERMX"])
    findings["PERMZ, layer 1"] = equal("PERMZ", np.where(layer == 1, 0.2 * inputs["PERMX"], np.nan))
    for array in ("KRW", "KRG"):
        wanted = np.full(len(layer), np.nan)
        for name, (edit, *_) in simulator.edits.items():
            if edit.keyword == array:
                wanted[(layer >= edit.box[4]) & (layer <= edit.box[5])] = inputs[name]
        findings[array] = equal(array, wanted)
    findings["MULTFLT"] = scaled(("TRANX", "TRANY"), FAULT_FACTOR)
    findings["MULTREGT"] = scaled(("TRANX", "TRANY", "TRANZ"), REGION_FACTOR)
    wetter = np.bincount(first["EQLNUM"][second["SWAT"] > first["SWAT"] + 1e-3], minlength=6)[1:]
    findings["contacts"] = f"{CONTACT_RISE:g} m higher wets {wetter.tolist()} cells, by region", wetter.any()
    for name, (finding, reached) in findings.items():
        print(f"{name:15} {'reached' if reached else 'MISSED '} {finding}")
    return not all(reached for _, reached in findings.values())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
