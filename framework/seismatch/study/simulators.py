"""The simulators of a plan, ready to run in a folder, and the true run of its twin."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from seismatch.api import Inputs, MemberFinished, Request, SimulationError, Simulator, StudyError
from seismatch.case.fingerprint import Fingerprint, digest, part
from seismatch.data.sets import Data
from seismatch.runs.external import ExternalRuns
from seismatch.runs.shipping import pack_request
from seismatch.runs.simulations import Simulations
from seismatch.runs.tasks import Workload
from seismatch.store.folder import Folder
from seismatch.study.plan import Plan
from seismatch.study.truth import Truth, make_truth, synthesize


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
        identity = digest([part(self.fingerprint, ".".join(keys) + "."), change])
        sample = self.plan.centre if inputs is None else inputs
        pattern = {name: np.packbits(np.isnan(value)).tobytes().hex() for name, value in sample.items()}
        shared = self.folder.path / "shared" / digest([identity, pack_request(request), pattern])
        workload = Workload(simulator, choice.origin.source, request, self.plan.cells, shared.absolute())

        def notify(event: MemberFinished) -> None:
            self.plan.case.registry.notify("member_finished", event=event)

        return Simulations(self.folder, workload, identity, self.external, self.donors, notify)

    def truth_and_data(self) -> tuple[Truth | None, Data]:
        plan, case = self.plan, self.plan.case
        if not case.settings.twin:
            return None, plan.data
        truth = make_truth(case.settings.twin, case.settings.seed, plan.model, plan.space)
        inputs = plan.space.inputs(truth.given)
        own = ("twin", "simulator")
        simulations = self.simulations(own if own in case.choices else ("simulator",), inputs)
        keys, failures = simulations.ensure(["truth"], lambda _: inputs, 0)
        if failure := failures.get("truth"):
            simulations.forget_failure(keys["truth"])
            raise StudyError(f"the twin's true model failed: {failure.reason} (see {failure.log})")
        try:
            return truth, synthesize(case, plan.data, truth, simulations.result(keys["truth"]))
        except SimulationError as error:
            raise StudyError(f"the twin's data cannot be made: {error}") from error
