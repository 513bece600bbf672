"""A case, read in full and checked, with nothing simulated."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from seismatch.api import Array, Arrays, Fault, InputError, Model, Parameter, RockPhysics, SimulationError
from seismatch.case.faults import Faults
from seismatch.case.loading import Case, Choice
from seismatch.case.registry import suggestion
from seismatch.data.gauges import asked, gauges_of_states
from seismatch.data.reading import check_direct_surveys, read_data_set
from seismatch.data.sets import Data, SeismicSet, SeriesSet, mask_of
from seismatch.data.surveys import ReducedSurveys
from seismatch.forward.chain import ForwardChain
from seismatch.forward.geometry import planned_geometry
from seismatch.forward.parameters import ParameterSpace, check_new_parameter
from seismatch.study.facies import drawn_regions
from seismatch.study.logged_rock import check_logged_rock
from seismatch.study.truth import check_twin

ELASTIC = ("impedance", "vp", "vs")
MAX_ENSEMBLE_VALUES = 250_000_000  # In double precision, since a netCDF variable holds 2 GB.
WIDEST_DRAW = 4.0  # Standard deviations.


@dataclass(frozen=True)
class Plan:
    case: Case
    model: Model
    space: ParameterSpace
    data: Data
    localization: Choice

    @property
    def cells(self) -> int:
        return self.model.grid.size if self.model.grid else 0

    @property
    def centre(self) -> dict[str, float | str | Array]:
        return self.space.inputs(self.space.physical(self.space.filled(0.0)))

    @property
    def pending(self) -> list[str]:
        return self.case.settings.twin.data if self.case.settings.twin else []

    @property
    def rock_states(self) -> frozenset[str]:
        """Those that the rock physics needs, if any survey depends on it."""
        kind: Any = self.case.choices["rock_physics",].kind
        return frozenset(kind.needs if kind.gives & set(self.data.attributes) else ())

    def forward_chain(self, data: Data) -> ForwardChain:
        """`data` are the plan's own, with a twin's values filled in."""
        case = self.case
        with case.blaming("reduction"):
            surveys = [ReducedSurveys(each, case.component("reduction")) for each in data.seismic]
        times, residual = data.request.state_times, case.component("residual")
        return ForwardChain(
            data.series, surveys, times, self.model.grid, self._rock_physics, residual, case.blaming
        )

    def _rock_physics(self, member: Arrays) -> RockPhysics:
        choice = self.case.choices["rock_physics",]
        try:
            return choice.build(self.space.physical(member, choice.uncertain.values()))
        except InputError as error:
            reasons = "; ".join(f"{fault.setting} {fault.message}".strip() for fault in error.faults)
            raise SimulationError(f"rock physics: {reasons}; give the prior `min` and `max`") from error


def read_plan(case: Case) -> Plan:
    """Enough to run the simulator, with no check of the method. The case gets its default localization."""
    faults = case.faults()
    with faults.at("simulator"):
        model = case.simulator.describe()
    faults.raise_any()
    model.made = case.made
    space = _build_space(case, model, faults)
    data = _read_data(case, model, faults)
    faults.raise_any()
    if ("localization",) not in case.choices:
        needs_taper = bool(space.fields) and case.component("updater").needs_taper
        case.choices["localization",] = case.default("localization", needs_taper)
    return Plan(case, model, space, data, case.choices["localization",])


def make_plan(case: Case) -> Plan:
    plan, faults = read_plan(case), case.faults()
    model, space, data, localization = plan.model, plan.space, plan.data, plan.localization
    with faults.at("parameters"):
        if not space.sizes:
            raise InputError("every parameter is constant, so there is nothing to update")
        # A prior read from files knows only now how many members are wanted.
        space.draw(case.settings.seed, case.settings.ensemble_size - 1)
        model.drawn_regions = drawn_regions(space, case.settings.seed, case.settings.ensemble_size)
    with faults.at("simulator"):
        highest = {name: values.max(axis=0) for name, values in model.drawn_regions.items()}
        case.simulator.check(plan.centre | highest, asked(data.request))
        for texts in _texts_to_check(space, case.settings.ensemble_size):
            case.simulator.check(plan.centre | highest | texts, asked(data.request))
    with faults.at("localization"):
        localization.built.check(case.settings.ensemble_size, space.sizes)
        localization.built.check_geometry(planned_geometry(model.grid, space, data))
    if all(each.withheld.all() for each in data.series) and all(all(each.withheld) for each in data.seismic):
        faults.add(Fault("all data are withheld"), "observations")
    with faults.at("ensemble_size"):
        _check_storable(plan, _check_seismic(plan, faults))
    if case.settings.twin:
        check_twin(case, model, space, data, faults)
    faults.raise_any()
    return plan


def _texts_to_check(space: ParameterSpace, members: int) -> Iterator[dict[str, str]]:
    """The texts of enough members that each one is tried, since it may name a file."""
    named, seen = [each for each in space.held if each.texts and each.simulated], set[tuple[str, str]]()
    for member in range(members if named else 0):
        given = ((each, each.given(member)) for each in named)
        texts = {p.target or p.name: p.texts[int(p.physical(z)[0])] for p, z in given if z is not None}
        if texts.items() - seen:
            seen |= texts.items()
            yield texts


def _build_space(case: Case, model: Model, faults: Faults) -> ParameterSpace:
    parameters: dict[str, Parameter] = {}
    for entry in case.settings.parameters:
        with faults.at("parameters", entry):
            for parameter in case.component("parameters", entry).build(entry, model, dict(parameters)):
                check_new_parameter(parameter, parameters, case.settings.ensemble_size)
                parameters[parameter.name] = parameter
    rock_constants = {name for choice in case.choices.values() for name in choice.uncertain.values()}
    fixed = {
        name: values[field.cells]
        for name, field in parameters.items()
        if field.cells is not None
        and field.simulated
        and (values := model.fixed_values(field.target or name)) is not None
    }
    return ParameterSpace(
        list(parameters.values()), model.grid.size if model.grid else 0, rock_constants, fixed
    )


def _read_data(case: Case, model: Model, faults: Faults) -> Data:
    data, synthetic = Data(), case.settings.twin.data if case.settings.twin else []
    for name in sorted(case.settings.observations):
        keys = ("observations", name)
        parts = case.component(*keys, "error_correlation"), case.component(*keys, "seismic_model")
        with faults.at(*keys):
            read, set_aside = read_data_set(name, case.component(*keys), model, name in synthetic, *parts)
            data.set_aside += [{"data": name, "what": f.place, "reason": f.message} for f in set_aside]
            if isinstance(read, SeriesSet):
                data.series.append(read)
                data.from_states |= gauges_of_states(model, read.rows)
            else:
                data.seismic.append(read)
            with faults.at(*keys, "error_correlation"):
                read.whitening(np.ones(len(read.locations), bool))
    return data


def _with_trial_values(source: SeismicSet) -> SeismicSet:
    """Noise in place of the values that a twin has yet to make, so that the reduction can be tried."""
    rng, data = np.random.default_rng(0), source.data
    noise = [
        np.where(mask_of(each, data), rng.standard_normal(len(source.locations)), np.nan)
        for each in data.surveys
    ]
    # It stands far out from the noise, so that no reduction finds the surveys empty.
    level = 100 * max(1.0 if each.errors is None else np.nanmax(each.errors) for each in data.surveys)
    surveys = [
        replace(each, values=values * (1.0 if each.errors is None else each.errors) + level * number)
        for number, (each, values) in enumerate(zip(data.surveys, noise, strict=True), 1)
    ]
    return replace(source, data=replace(data, surveys=surveys))


def _check_storable(plan: Plan, coefficients: int) -> None:
    members, data = plan.case.settings.ensemble_size, sum(len(each.keys) for each in plan.data.series)
    scalars = sum(parameter.cells is None for parameter in plan.space.parameters.values())
    for count, what in ((data + coefficients, "data"), (scalars, "scalars")):
        if count * members > MAX_ENSEMBLE_VALUES:
            raise InputError(
                f"{count:,} {what} in {members:,} members pass the limit of {MAX_ENSEMBLE_VALUES:,} values; "
                f"use at most {MAX_ENSEMBLE_VALUES // count:,} members, or fewer {what}"
            )


def _check_seismic(plan: Plan, faults: Faults) -> int:
    """Returns the number of seismic data that the update will see."""
    case, states, coefficients = plan.case, plan.model.states, 0
    for keys in (("rock_physics",), ("twin", "rock_physics")):
        if keys in case.choices:
            with faults.at(*keys):
                _check_rock_physics(case.choices[keys], plan)
    gives = case.choices["rock_physics",].kind.gives  # type: ignore[attr-defined]
    for each in plan.data.seismic:
        with faults.at("observations", each.name):
            for attribute in sorted(each.attributes - gives):
                unknown = attribute not in states if states is not None else attribute in ELASTIC
                if unknown and (states is not None or gives):
                    known = sorted({*gives, *(states or ())})
                    message = f"neither the rock physics nor the simulator gives {attribute}"
                    hint = ". An amplitude or a relative impedance needs a `seismic_model`" * each.is_direct
                    if not gives and attribute in ELASTIC:
                        hint = ". Name a `rock_physics` in the case, such as soft_sand"
                    raise InputError(f"{message}; they give {', '.join(known)}{hint}", setting="attribute")
            trial = _with_trial_values(each) if each.name in plan.pending else each
            blocks = ReducedSurveys(trial, case.component("reduction")).blocks
            coefficients += sum(len(block.reduced.errors) for block in blocks)
    if not plan.data.seismic:
        return 0
    with faults.at("residual"):
        residual = case.component("residual")
        if states is not None:
            residual.check(frozenset({*states, "x", "y", "depth", "predicted", "initial", "observed"}))
        if residual.needs_direct_surveys():
            check_direct_surveys(plan.data.seismic)
        if residual.reads_observed() and any(any(each.withheld) for each in plan.data.seismic):
            raise InputError("it reads the observed values, so a withheld survey cannot be scored with it")
    return coefficients


def _check_rock_physics(choice: Choice, plan: Plan) -> None:
    space = plan.space
    scalars = [name for name, parameter in space.parameters.items() if parameter.cells is None]
    for setting, name in choice.uncertain.items():
        if name not in scalars:
            raise InputError(
                f"there is no scalar parameter {name}{suggestion(name, scalars)}", setting=setting
            )
        if space.parameters[name].texts:
            raise InputError(f"{name} is text, and this setting needs a number", setting=setting)
    if choice.uncertain and not plan.data.seismic:
        raise InputError("its parameters can have no effect, since there are no seismic data")
    centre = choice.build(space.physical(space.filled(0.0), scalars))
    for extreme in (-WIDEST_DRAW, WIDEST_DRAW):
        try:
            choice.build(space.physical(space.filled(extreme), scalars))
        except InputError as error:
            hint = "the prior reaches values that are not allowed, so give it `min` and `max`"
            raise InputError(
                Fault(f"{hint}: {f.message}", setting=f.setting) for f in error.faults
            ) from error
    needs = choice.kind.needs  # type: ignore[attr-defined]
    states = plan.model.states
    if plan.data.seismic and states is not None and (missing := sorted(needs - states - {"depth"})):
        raise InputError(f"it needs {', '.join(missing)}, which the simulator does not give")
    if plan.data.seismic:
        centre.check_model(plan.model, {name for each in plan.data.seismic for name in each.attributes})
        if centre.logged_rock:
            settings = plan.case.settings
            check_logged_rock(centre.logged_rock, plan.model, space, settings.seed, settings.ensemble_size)
