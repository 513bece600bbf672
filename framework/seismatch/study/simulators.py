"""The simulators of a plan, ready to run in a folder, and the true run of its twin."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from seismatch.api import (
    InputError,
    Inputs,
    Member,
    MemberFinished,
    Request,
    SimulationError,
    Simulator,
    StudyError,
)
from seismatch.case.fingerprint import MODULE, VERSION, Fingerprint, digest, imported_code, part
from seismatch.case.imports import file_digest
from seismatch.data.sets import Data
from seismatch.forward.parameters import ParameterSpace
from seismatch.runs.external import ExternalRuns
from seismatch.runs.shipping import pack_request
from seismatch.runs.simulations import Donor, Simulations
from seismatch.runs.tasks import Workload
from seismatch.store.files import DamagedFileError
from seismatch.store.folder import Folder
from seismatch.store.study import SCALARS, Study
from seismatch.study.manifest import written_case
from seismatch.study.plan import Plan
from seismatch.study.remapping import remapped_fields
from seismatch.study.truth import Truth, make_truth, synthesize

TWIN = ("twin", "simulator")


@dataclass(frozen=True)
class Simulators:
    plan: Plan
    fingerprint: Fingerprint
    folder: Folder
    external: ExternalRuns
    donors: Sequence[Folder] = ()

    def simulations(
        self,
        keys: tuple[str, ...] = ("simulator",),
        inputs: Inputs | None = None,
        request: Request | None = None,
        variation: tuple[Simulator, str] | None = None,
    ) -> Simulations:
        """`inputs` is a sample of them. `variation` is a changed copy of the simulator, and what changed."""
        choice, request = self.plan.case.choices[keys], request or self.plan.data.request
        simulator, change = variation or (choice.built, "")
        recorded = part(self.fingerprint, ".".join(keys) + ".")
        identity = digest([recorded, change])
        donors = [
            Donor(folder, digest([each, change]))
            for folder in self.donors
            for each in self._as_recorded(folder, keys)
        ]
        sample = self.plan.centre if inputs is None else inputs
        pattern = {
            name: np.packbits(np.isnan(0.0 if isinstance(value, str) else value)).tobytes().hex()
            for name, value in sample.items()
        }
        shared = self.folder.path / "shared" / digest([identity, pack_request(request), pattern])
        code = {str(path): file_digest(path) for path in imported_code(choice).values()}
        given = choice.origin.source, request, self.plan.cells, shared.absolute()
        workload = Workload(simulator, *given, self.plan.case.environment, code)

        def notify(event: MemberFinished) -> None:
            self.plan.case.registry.notify("member_finished", event=event)

        return Simulations(self.folder, workload, identity, self.external, donors, notify)

    def _as_recorded(self, donor: Folder, keys: tuple[str, ...]) -> list[Fingerprint]:
        """What that study would have recorded of our simulator. Format 1 recorded less of it."""
        prefix = ".".join(keys) + "."
        ours = part(self.fingerprint, prefix)
        try:
            manifest = donor.read_manifest()
        except InputError:
            return [
                ours,
                {key: v for key, v in ours.items() if key != VERSION and not key.startswith(MODULE)},
            ]
        if manifest["format_version"] > 1:
            return [ours]
        theirs = part(manifest["fingerprint"], prefix)
        written_alike = manifest["case"].get(keys[0]) == written_case(self.plan.case).get(keys[0])
        given = self.plan.case.choices[keys].built.model_fields_set
        added = [key for key in ours.keys() - theirs.keys() if key.partition(".")[0] in given]
        return [theirs] if theirs.items() <= ours.items() and (written_alike or not added) else []

    def true_run(self) -> tuple[Truth, Inputs, Simulations]:
        """Of a twin: its truth, that run's inputs, and the simulator that makes it."""
        plan, case = self.plan, self.plan.case
        assert case.settings.twin is not None
        truth = make_truth(case.settings.twin, case.settings.seed, plan.model, plan.space)
        inputs = plan.space.inputs(truth.given)
        return truth, inputs, self.simulations(TWIN if TWIN in case.choices else ("simulator",), inputs)

    def truth_and_data(self) -> tuple[Truth | None, Data]:
        plan, case = self.plan, self.plan.case
        if not case.settings.twin:
            return None, plan.data
        truth, inputs, simulations = self.true_run()
        keys, failures = simulations.ensure(["truth"], lambda _: inputs, 0)
        if failure := failures.get("truth"):
            simulations.forget_failure(keys["truth"])
            raise StudyError(f"the twin's true model failed: {failure.reason} (see {failure.log})")
        try:
            return truth, synthesize(case, plan.data, truth, simulations.result(keys["truth"]))
        except SimulationError as error:
            raise StudyError(f"the twin's data cannot be made: {error}") from error


def member_inputs(study: Study, iteration: int, space: ParameterSpace) -> Callable[[Member], Inputs]:
    """Exactly what the simulator was given for each member of that ensemble."""
    if space.awaited:
        raise DamagedFileError(study.folder.made_fields, "missing")
    ensemble = study.accepted(iteration)
    stored = {name: study.field(name, iteration) for name in remapped_fields(study, iteration, space)}
    # 0 stands in for Gaussian values that the study lacks. What they set is among the stored fields.
    unknown, groups = space.filled(0.0), dict(ensemble.parameters)
    if space.scalars:
        scalars, lacking = study.scalars(iteration, "gaussian"), np.zeros(len(ensemble.members))
        groups[SCALARS] = np.column_stack([scalars.get(each.name, lacking) for each in space.scalars])

    def inputs(member: Member) -> Inputs:
        row = ensemble.members.index(member)
        physical = space.physical(unknown | {name: group[row] for name, group in groups.items()})
        for name, values in stored.items():
            physical[name] = values[row, space.parameters[name].cells].astype(float)
        return space.inputs(physical)

    return inputs
