"""What a residual sees of the prior ensemble and of the surveys. Withheld surveys are not among them."""

from collections.abc import Callable, Sequence

from numpy.random import Generator

from seismatch.api import Array, Arrays
from seismatch.study.forward import Forward
from seismatch.study.randomness import stream
from seismatch.study.surveys import observe


class PriorEvidence:
    def __init__(
        self, forward: Forward, attribute: str, members: Sequence[int], inputs: Callable[[int], Arrays]
    ) -> None:
        self.members, self._inputs = members, inputs
        self._seed, self._attribute = forward.plan.case.layout.seed, attribute
        self._times = forward.data.request.state_times
        self._sets = [each for each in forward.surveys if each.data.attribute == attribute]
        self.observed: Sequence[Array] = [
            block.of(each.observed) * each.data.scale for each in self._sets for block in each.blocks
        ]
        self.errors: Sequence[Array] = [
            noise * each.data.scale for each in self._sets for noise in each.noise()
        ]

    def inputs(self, member: int) -> Arrays:
        return self._inputs(member)

    def observe(self, cell_values: Array) -> list[Array]:
        found = []
        for each in self._sets:
            surveys = [observe(each.source, survey, self._times, cell_values) for survey in each.data.surveys]
            found += [block.of(surveys) for block in each.blocks]
        return found

    def rng(self, member: int | None = None) -> Generator:
        return stream(self._seed, "residual", self._attribute, member)
