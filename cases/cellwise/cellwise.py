"""A simulator that applies one function to each cell of a field."""

from collections.abc import Mapping
from typing import Literal

import numpy as np

from seismatch.api import Grid, Model, Result, Run, Simulator, hookimpl


class Cellwise(Simulator):
    """Turns the field X into the state `response`."""

    in_process = True

    function: Literal["reference", "biased"]
    """`reference` is √(|x|³ + 1), and `biased` is x²."""
    shape: tuple[int, int] = (100, 120)

    def describe(self) -> Model:
        return Model(Grid.regular((*self.shape, 1)), states=frozenset({"response"}))

    def simulate(self, run: Run) -> Result:
        x = np.asarray(run.inputs["X"])
        return Result(states={"response": x**2 if self.function == "biased" else np.sqrt(np.abs(x) ** 3 + 1)})


@hookimpl
def seismatch_simulators() -> Mapping[str, type[Simulator]]:
    return {"cellwise": Cellwise}
