"""A simulator of your own: Arps' decline curve for one well."""

from collections.abc import Mapping

import numpy as np
from pydantic import PositiveFloat

from seismatch.api import Result, Run, Series, Simulator, Time, hookimpl


class Decline(Simulator):
    """The oil rate falls from RATE, at first by the share DECLINE a year."""

    start: Time
    """When the well opens."""
    exponent: PositiveFloat = 0.5
    """Arps' b."""

    def simulate(self, run: Run) -> Result:
        times = run.request.series["WOPR:P1"]
        years = (times - np.datetime64(self.start)) / np.timedelta64(365, "D")
        rates = run.inputs["RATE"] / (1 + self.exponent * run.inputs["DECLINE"] * years) ** (
            1 / self.exponent
        )
        return Result({"WOPR:P1": Series(times, rates)})


@hookimpl
def seismatch_simulators() -> Mapping[str, type[Simulator]]:
    return {"decline": Decline}
