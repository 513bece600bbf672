"""Runs that show whether a scalar has any effect, for `check --simulate`."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from seismatch.api import Inputs, Member, Request, Result
from seismatch.runs.simulations import Simulations
from seismatch.study.plan import Plan

TRIED_SCORES = (3.0, -3.0)
"""In standard deviations of the prior. The second is run only for scalars that the first left in doubt."""


def telling_request(plan: Plan) -> Request:
    """The study's request, with the series in which an effect would show."""
    more = {key: np.array([], "datetime64[s]") for key in plan.model.telling_keys()}
    return replace(plan.data.request, series={**more, **plan.data.request.series})


def without_effect(plan: Plan, simulations: Simulations, mean: Result, names: Collection[str]) -> list[str]:
    """Those that leave the mean model's result the same in every bit. A run that fails shows an effect."""
    centre, doubtful, tried = plan.centre, sorted(names), set[str]()
    for score in TRIED_SCORES:
        far = plan.space.inputs(plan.space.physical(plan.space.filled(score)))
        moved = [name for name in doubtful if far[name] != centre[name]]
        inputs: dict[Member, Inputs] = {
            member: centre | {name: far[name]} for member, name in enumerate(moved)
        }
        keys, failures = simulations.ensure(list(inputs), inputs.__getitem__, 0)
        for member, name in enumerate(moved):
            tried.add(name)
            if member in failures or not _same(mean, simulations.result(keys[member])):
                doubtful.remove(name)
    return [name for name in doubtful if name in tried]


def _same(one: Result, other: Result) -> bool:
    own, others = ({**{key: s.values for key, s in r.series.items()}, **r.states} for r in (one, other))
    return own.keys() == others.keys() and all(np.array_equal(own[k], others[k], True) for k in own)
