"""Setting up the residual from the prior ensemble and the surveys. Withheld surveys are not among them."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Arrays
from seismatch.data.randomness import stream
from seismatch.forward.chain import ForwardChain, linear_surveys
from seismatch.forward.scales import set_up_scales
from seismatch.forward.theta import ResidualSetup, ThetaGroup

Tables = Callable[[int], dict[str, dict[str, Array]]]
"""Gives `ForwardChain.tables` of a prior member."""


class PriorEvidence:
    """Implements `seismatch.api.Evidence`."""

    def __init__(
        self, chain: ForwardChain, attribute: str, members: Sequence[int], tables: Tables, seed: int
    ) -> None:
        self.members, self._tables, self._seed, self._attribute = members, tables, seed, attribute
        self._times, self._sets = chain.times, linear_surveys(chain.surveys, attribute)
        blocks = [(each, block, each.source.data.scale) for each in self._sets for block in each.blocks]
        self.observed: Sequence[Array] = [b.block.of(each.observed) * scale for each, b, scale in blocks]
        self.errors: Sequence[Array] = [block.noise * scale for _, block, scale in blocks]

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


def set_up_residual(
    chain: ForwardChain, members: Sequence[int], tables: Tables, seed: int
) -> tuple[ResidualSetup, dict[str, Array]]:
    """Also the members' first θ, by group."""
    fixed, theta = {}, {}
    assimilated = {name for each in chain.surveys if each.blocks for name in each.source.attributes}
    for attribute in sorted(assimilated):
        evidence = PriorEvidence(chain, attribute, members, tables, seed)
        with chain.blaming("residual"):
            chain.residual.check(frozenset(evidence.inputs(members[0])))
            arrays, groups = chain.residual.initialize(evidence)
        # In the order that stored arrays have, since sums round by their order and a resume must match.
        fixed[attribute] = {name: np.asarray(array, order="C") for name, array in arrays.items()}
        for name, values in groups.items():
            group = ThetaGroup(attribute, name, name in chain.residual.held, name in chain.residual.scalable)
            theta[group] = np.asarray(values, float, order="C")

    def attributes(member: int) -> Arrays:
        return {name: table["predicted"] for name, table in tables(member).items()}

    theta |= set_up_scales(chain.surveys, chain.times, members, attributes, seed)
    return ResidualSetup(fixed, tuple(theta)), {group.key: values for group, values in theta.items()}
