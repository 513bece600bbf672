"""Priors that the simulator makes: each member runs once without such a field, and returns it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from seismatch.api import Array, Inputs, Member, StudyError
from seismatch.forward.parameters import member_rows
from seismatch.runs.tasks import Failure
from seismatch.store.files import DamagedFileError, read_arrays, write_arrays
from seismatch.store.folder import Folder
from seismatch.store.results import read_made
from seismatch.study.plan import Plan, make_plan
from seismatch.study.progress import Progress
from seismatch.study.resuming import Standing, changed_case
from seismatch.study.simulators import Simulators

SHOWN_FAILURES = 5
Outcomes = Mapping[Member, Path | Failure]


def stored_fields(folder: Folder) -> dict[str, Array]:
    """Empty if the study has none, or has lost them."""
    with suppress(DamagedFileError):
        return read_arrays(folder.made_fields)[0]
    return {}


def after_first_runs(simulators: Simulators, standing: Standing, show_progress: bool) -> Simulators:
    """With a plan whose priors hold what the first runs made. Those runs then serve as the prior's."""
    folder, waiting = simulators.folder, simulators.plan
    made = {} if standing is Standing.NEW else stored_fields(folder)
    if made and folder.iterations():
        waiting.case.made = made
        return replace(simulators, plan=make_plan(waiting.case))
    if standing is Standing.CLOSED:
        raise DamagedFileError(folder.made_fields, "missing")
    with Progress(waiting.case.component("updater").planned_steps(), show_progress) as progress:
        waiting.case.registry.manager.register(progress)
        try:
            outcomes = _first_runs(simulators)
        finally:
            waiting.case.registry.manager.unregister(progress)
    waiting.case.made = made = _gathered(waiting, outcomes)
    ready = replace(simulators, plan=make_plan(waiting.case))
    write_arrays(folder.made_fields, made)
    simulations = ready.simulations()
    for member in range(waiting.case.settings.ensemble_size):
        inputs = _prior_inputs(ready.plan, member)
        as_run = {**_prior_inputs(waiting, member), **{name: rows[member] for name, rows in made.items()}}
        # A field that the prior's bounds have changed needs a run of its own.
        if isinstance(outcomes[member], Failure) or _same(inputs, as_run):
            simulations.adopt(member, inputs, outcomes[member])
    return ready


def _first_runs(simulators: Simulators) -> Outcomes:
    plan, folder, settings = simulators.plan, simulators.folder, simulators.plan.case.settings
    simulations, inputs_of, size = (
        simulators.simulations(),
        partial(_prior_inputs, plan),
        settings.ensemble_size,
    )
    # A twin's truth is a realization that no member has.
    members = range(size + bool(settings.twin))
    if change := simulations.unnoticed_change(simulations.stored(members, inputs_of), inputs_of):
        raise changed_case(folder, [f"simulator: {change}"], reusable=False)
    keys, failures = simulations.ensure(members, inputs_of, 0)
    left = len(set(range(size)) - failures.keys())
    if size in failures or left < max(2, settings.minimum_share * size):
        for member in failures:
            simulations.forget_failure(keys[member])
        head = f"only {left} of {size} members made their fields, too few for the minimum_share"
        reasons = [f"  member {m}: {each.reason} (see {each.log})" for m, each in failures.items()]
        head = f"run {size}, which makes the twin's true fields, failed" if size in failures else head
        raise StudyError("\n".join([head, *reasons[:SHOWN_FAILURES]]))
    return {member: failures.get(member) or folder.simulation(key) for member, key in keys.items()}


def _gathered(plan: Plan, outcomes: Outcomes) -> dict[str, Array]:
    made = {name: np.full((len(outcomes), plan.cells), np.nan, np.float32) for name in plan.space.awaited}
    for row, outcome in enumerate(outcomes.values()):
        if isinstance(outcome, Path):
            found = read_made(outcome, list(made))
            if missing := sorted(made.keys() - found.keys()):
                raise StudyError(f"the first run of member {row} did not return the field {missing[0]}")
            for name, values in found.items():
                made[name][row] = values
    return made


def _prior_inputs(plan: Plan, member: Member) -> Inputs:
    drawn = plan.space.draw_ensemble(plan.case.settings.seed, [int(member)])
    return plan.space.inputs(plan.space.physical(next(member_rows(drawn, 1))))


def _same(one: Inputs, other: Inputs) -> bool:
    return one.keys() == other.keys() and all(
        np.array_equal(value, other[name], equal_nan=not isinstance(value, str))
        for name, value in one.items()
    )
