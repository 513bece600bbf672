"""A case, read in full and checked, with nothing simulated."""

from dataclasses import dataclass

from seismatch.api import Fault, InputError, Localization, Model
from seismatch.case.faults import Faults
from seismatch.case.loading import Case, Choice
from seismatch.case.registry import suggestion
from seismatch.study.data import Data, read_data
from seismatch.study.parameters import ParameterSpace, Values, build_space
from seismatch.study.surveys import Surveys
from seismatch.study.twin import check_twin

WIDEST_DRAW = 4.0  # Standard deviations.


@dataclass(frozen=True)
class Plan:
    case: Case
    model: Model
    space: ParameterSpace
    data: Data
    localization: Localization

    @property
    def cells(self) -> int:
        return self.model.grid.size if self.model.grid else 0

    @property
    def centre(self) -> Values:
        return self.space.inputs(self.space.physical(self.space.filled(0.0)))

    @property
    def pending(self) -> list[str]:
        return self.case.layout.twin.data if self.case.layout.twin else []


def make_plan(case: Case) -> Plan:
    faults = Faults(case.document)
    with faults.at("simulator"):
        model = case.simulator.describe()
    faults.raise_any()
    space = build_space(case, model, faults)
    data = read_data(case, model, faults)
    faults.raise_any()

    default = "correlation" if space.fields else "none"
    localization = case.choices.get(("localization",)) or case.choose(("localization",), default)
    plan = Plan(case, model, space, data, localization.built)
    with faults.at("parameters"):
        if not space.sizes:
            raise InputError("every parameter is constant, so there is nothing to update")
        # A prior read from files knows only now how many members are wanted.
        space.draw(case.layout.seed, case.layout.ensemble_size - 1)
    with faults.at("simulator"):
        case.simulator.check(plan.centre, data.request)
    with faults.at("localization"):
        plan.localization.check(case.layout.ensemble_size, space.sizes)
    if all(each.withheld.all() for each in data.series) and all(all(each.withheld) for each in data.seismic):
        faults.add(Fault("all data are withheld"), "observations")
    _check_seismic(plan, faults)
    if case.layout.twin:
        check_twin(case, model, space, data, faults)
    faults.raise_any()
    return plan


def _check_seismic(plan: Plan, faults: Faults) -> None:
    case, states = plan.case, plan.model.states
    for keys in (("rock_physics",), ("twin", "rock_physics")):
        if keys in case.choices:
            with faults.at(*keys):
                _check_rock_physics(case.choices[keys], plan)
    gives = case.choices["rock_physics",].kind.gives  # type: ignore[attr-defined]
    for each in plan.data.seismic:
        attribute = each.data.attribute
        with faults.at("observations", each.name):
            unknown = (
                attribute not in states if states is not None else attribute in ("impedance", "vp", "vs")
            )
            if attribute not in gives and unknown and (states is not None or gives):
                known = sorted({*gives, *(states or ())})
                message = f"neither the rock physics nor the simulator gives {attribute}"
                raise InputError(f"{message}; they give {', '.join(known)}", setting="attribute")
            if each.name not in plan.pending:
                Surveys(each, case.component("reduction"))
            elif any(survey.errors is None for survey in each.data.surveys) and (
                case.choices["reduction",].name == "none"
            ):
                raise InputError("state an error, or let `reduction: {use: wavelet}` estimate it")
    if not plan.data.seismic:
        return
    with faults.at("residual"):
        residual = case.component("residual")
        if states is not None:
            residual.check(frozenset({*states, "depth", "predicted", "observed"}))
        if residual.reads_observed() and any(any(each.withheld) for each in plan.data.seismic):
            raise InputError("it reads the observed values, so a withheld survey cannot be scored with it")


def _check_rock_physics(choice: Choice, plan: Plan) -> None:
    space = plan.space
    scalars = [name for name, parameter in space.parameters.items() if parameter.cells is None]
    for setting, name in choice.uncertain.items():
        if name not in scalars:
            raise InputError(
                f"there is no scalar parameter {name}{suggestion(name, scalars)}", setting=setting
            )
    if choice.uncertain and not plan.data.seismic:
        raise InputError("its parameters can have no effect, since there are no seismic data")
    choice.build(space.physical(space.filled(0.0), scalars))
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
