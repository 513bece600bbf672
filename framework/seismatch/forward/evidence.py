"""Setting up the residual from the prior ensemble and the surveys. Withheld surveys are not among them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Arrays, Baseline, RockPhysics
from seismatch.data.randomness import stream
from seismatch.data.surveys import ReducedSurveys
from seismatch.forward.chain import ForwardChain, linear_surveys
from seismatch.forward.scales import set_up_scales
from seismatch.forward.theta import ResidualSetup, ThetaGroup

Tables = Callable[[int], dict[str, dict[str, Array]]]
"""Gives `ForwardChain.tables` of a prior member."""


class PriorEvidence:
    """Implements `seismatch.api.Evidence`."""

    def __init__(
        self,
        chain: ForwardChain,
        attribute: str,
        members: Sequence[int],
        tables: Tables,
        physics: RockPhysics,
        seed: int,
    ) -> None:
        self.members, self._tables, self._seed, self._attribute = members, tables, seed, attribute
        self._times, self._sets = chain.times, linear_surveys(chain.surveys, attribute)
        blocks = [(each, block, each.source.data.scale) for each in self._sets for block in each.blocks]
        self.observed: Sequence[Array] = [b.block.of(each.observed) * scale for each, b, scale in blocks]
        self.errors: Sequence[Array] = [block.noise * scale for _, block, scale in blocks]
        self.known_error, self.baseline = physics.known_error(attribute), _baseline(self._sets, self._times)
        self.is_seen_indirectly = any(
            each.blocks and not each.source.is_direct and attribute in each.source.attributes
            for each in chain.surveys
        )

    def inputs(self, member: int) -> Arrays:
        return self._tables(member)[self._attribute]

    def observe(self, cell_values: Array) -> list[Array]:
        found = []
        for each in self._sets:
            surveys = [each.source.at_points(s, self._times, cell_values) for s in each.source.data.surveys]
            found += [reduced.block.of(surveys) for reduced in each.blocks]
        return found

    def rng(self, member: int | None = None) -> Generator:
        return stream(self._seed, "residual", self._attribute, member)


def _baseline(sets: Sequence[ReducedSurveys], times: Array) -> Baseline:
    firsts = [(each, each.baseline) for each in sets if each.baseline is not None]

    def observe(cell_values: Array) -> Array:
        seen = [
            e.source.at_points(e.source.data.surveys[i], times, cell_values)[e.masks[i]] for e, i in firsts
        ]
        return np.concatenate([np.zeros((0, *cell_values.shape[2:])), *seen])

    values = [np.array([e.observed[i], e.errors[i]])[:, e.masks[i]] * e.source.data.scale for e, i in firsts]
    observed, errors = np.hstack([np.zeros((2, 0)), *values])
    earliest = min((e.source.data.surveys[i].time for e, i in firsts), default=times[0])
    return Baseline(int(np.searchsorted(times, earliest)), observed, errors, observe)


def set_up_residual(
    chain: ForwardChain, members: Sequence[int], tables: Tables, physics: RockPhysics, seed: int
) -> tuple[ResidualSetup, dict[str, Array]]:
    """Also the members' first θ, by group."""
    fixed, theta = {}, {}
    assimilated = {name for each in chain.surveys if each.blocks for name in each.source.attributes}
    for attribute in sorted(assimilated):
        evidence = PriorEvidence(chain, attribute, members, tables, physics, seed)
        with chain.blaming("residual"):
            chain.residual.check(frozenset(evidence.inputs(members[0])))
            arrays, groups = chain.residual.initialize(evidence)
        # In the order that stored arrays have, since sums round by their order and a resume must match.
        fixed[attribute] = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        for name, values in groups.items():
            group = ThetaGroup(attribute, name, name in chain.residual.held)
            theta[group] = np.asarray(values, float, order="C")

    def attributes(member: int) -> Arrays:
        return {name: table["predicted"] for name, table in tables(member).items()}

    theta |= set_up_scales(chain.surveys, chain.times, members, attributes, seed)
    for each in chain.surveys:
        for name, size in each.source.uncertainties.items():
            group = ThetaGroup.seismic_model_of(each.name, name, held=not each.blocks)
            noise = np.array([stream(seed, name, each.name, member).standard_normal(1) for member in members])
            theta[group] = size * (noise - noise.mean())
    return ResidualSetup(fixed, tuple(theta)), {group.key: values for group, values in theta.items()}
