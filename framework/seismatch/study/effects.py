"""Runs of the mean model that show whether a scalar has any effect."""

import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from seismatch.api import Inputs, Member, Request, Result
from seismatch.runs.simulations import Simulations
from seismatch.study.conflicts import Flag
from seismatch.study.plan import Plan
from seismatch.study.simulators import Simulators

logger = logging.getLogger("seismatch")

TRIED_SCORES = (3.0, -3.0)
"""In standard deviations of the prior. The second is run only for scalars that the first left in doubt."""
NO_EFFECT = "has no effect: the mean model gives the same results at both ends of its prior"


def telling_request(plan: Plan) -> Request:
    """The study's request, with the series in which an effect would show."""
    more = {key: np.array([], "datetime64[s]") for key in plan.model.telling_keys()}
    return replace(plan.data.request, series={**more, **plan.data.request.series})


def idle_scalars(simulators: Simulators) -> list[Flag]:
    """Warns of each, and lists them for summary.json. They are kept, since they may act in a forecast.

    The runs are stored and counted as any others are, so a study that resumes or reuses them repeats none.
    """
    plan = simulators.plan
    if not (names := plan.case.simulator.unproven_scalars(plan.centre)):
        return []
    idle = without_effect(plan, simulators.simulations(request=telling_request(plan)), names)
    reason = f"{NO_EFFECT}. Unless it is meant for a forecast, mend its place in the model"
    if idle is None:
        idle, reason = sorted(names), "could not be shown to have an effect, since the mean model failed"
    for name in idle:
        logger.warning("the parameter %s %s", name, reason)
    return [{"data": "", "what": f"the parameter {name}", "reason": f"it {reason}"} for name in idle]


def without_effect(plan: Plan, simulations: Simulations, names: Collection[str]) -> list[str] | None:
    """Those that leave the mean model's result the same in every bit, or None if that model fails.

    Another run that fails shows an effect.
    """
    centre, doubtful, tried = plan.centre, sorted(names), set[str]()
    for score in TRIED_SCORES:
        far = plan.space.inputs(plan.space.physical(plan.space.filled(score)))
        if not (moved := [name for name in doubtful if far[name] != centre[name]]):
            continue
        inputs: dict[Member, Inputs] = {"mean": centre}
        inputs |= {member: centre | {name: far[name]} for member, name in enumerate(moved)}
        keys, failures = simulations.ensure(list(inputs), inputs.__getitem__, 0)
        if "mean" in failures:
            return None
        mean = simulations.result(keys["mean"])
        for member, name in enumerate(moved):
            tried.add(name)
            if member in failures or not _same(mean, simulations.result(keys[member])):
                doubtful.remove(name)
    return [name for name in doubtful if name in tried]


def _same(one: Result, other: Result) -> bool:
    own, others = ({**{key: s.values for key, s in r.series.items()}, **r.states} for r in (one, other))
    return own.keys() == others.keys() and all(np.array_equal(own[k], others[k], True) for k in own)
