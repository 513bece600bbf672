"""`check`: validate everything, and on request run the mean model and try the scalars on it."""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from seismatch.api import Fault, InputError, SimulationError, StudyError
from seismatch.case.fingerprint import Fingerprint, fingerprint
from seismatch.case.loading import CaseSource, Overrides, load_case, read_document
from seismatch.forward.attributes import cell_tables
from seismatch.runs.external import ExternalRuns
from seismatch.store.folder import Folder
from seismatch.study.driver import interruptible
from seismatch.study.effects import NO_EFFECT, telling_request, without_effect
from seismatch.study.plan import Plan, make_plan
from seismatch.study.simulators import Simulators
from seismatch.study.state_units import unit_faults

LOG_LINES = 25


def check(
    case: CaseSource,
    *,
    overrides: Overrides = (),
    plugins: Sequence[object] = (),
    simulate: bool = False,
    **components: Any,
) -> dict[str, Any]:
    """What `check --json` prints. Raises InputError with every fault found."""
    loaded = load_case(read_document(case, overrides, **components), plugins)
    plan = make_plan(loaded)
    current = fingerprint(loaded)
    if simulate:
        _run_mean_model(plan, current)
    return {
        "parameters": sum(plan.space.sizes.values()),
        "observations": plan.data.counts(),
        "pending": plan.pending,
        "members": loaded.settings.ensemble_size,
        "fields": {field.name: field.size for field in plan.space.fields},
        "well_values": {field.name: len(field.pinned) for field in plan.space.fields if len(field.pinned)},
        "scalars": [scalar.name for scalar in plan.space.scalars],
        "set_aside": plan.data.set_aside,
        "simulated": simulate,
    }


def _run_mean_model(plan: Plan, current: Fingerprint) -> None:
    # In the working directory, since a cluster's nodes do not share /tmp.
    with (
        interruptible(),
        tempfile.TemporaryDirectory(prefix=".seismatch-check-", dir=Path.cwd()) as scratch,
        ExternalRuns(Path(scratch), plan.case.component("executor"), plan.case.environment) as external,
    ):
        unproven = plan.case.simulator.unproven_scalars(plan.centre)
        simulators = Simulators(plan, current, Folder(Path(scratch)), external)
        simulations = simulators.simulations(request=telling_request(plan) if unproven else None)
        keys, failures = simulations.ensure(["mean"], lambda _: plan.centre, 0)
        place = plan.case.document.place("observations")
        if failure := failures.get("mean"):
            lines = (Path(scratch) / str(failure.log)).read_text(errors="replace").splitlines()
            if missing := failure.output_faults:
                raise InputError("\n  ".join(["the mean model cannot produce these data:", *missing]), place)
            raise StudyError("\n  ".join([f"the mean model failed: {failure.reason}", *lines[-LOG_LINES:]]))
        if plan.data.seismic and plan.model.grid:
            rock_physics = plan.case.choices["rock_physics",].build(
                plan.space.physical(plan.space.filled(0.0))
            )
            attributes = plan.data.attributes
            result, times = simulations.result(keys["mean"]), len(plan.data.request.state_times)
            try:
                cell_tables(result, plan.model.grid, times, rock_physics, attributes)
            except SimulationError as error:
                raise InputError([Fault(str(error), place)]) from error
            if faults := unit_faults(result, plan.rock_states):
                raise InputError(Fault(text, plan.case.document.place("simulator")) for text in faults)
        if idle := unproven and without_effect(plan, simulations, unproven):
            raise InputError(
                Fault(f"the parameter {name} {NO_EFFECT}", plan.case.document.place("parameters", name))
                for name in idle
            )
