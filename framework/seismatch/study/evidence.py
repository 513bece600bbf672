"""What a residual sees of the prior ensemble and of the surveys. Withheld surveys are not among them."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from seismatch.api import Array, Arrays
from seismatch.study.forward import Forward
from seismatch.study.randomness import stream
from seismatch.study.surveys import observe


class PriorEvidence:
    def __init__(
        self, forward: Forward, attribute: str, members: Sequence[int], inputs: Callable[[int], Arrays]
    ) -> None:
        self.members, self.inputs = members, inputs
        self._seed, self._attribute = forward.plan.case.layout.seed, attribute
        self._times = forward.data.request.state_times
        self._surveys = [
            (surveys, each, reduced)
            for surveys in forward.surveys
            if surveys.data.attribute == attribute
            for each, reduced in zip(surveys.assimilated, surveys.reduced, strict=True)
        ]
        self.observed = [each.of(s.observed)[each.mask] * s.data.scale for s, each, _ in self._surveys]
        self.errors = [reduced.noise * surveys.data.scale for surveys, _, reduced in self._surveys]
        absolute = sorted(
            (surveys.source.name, each.survey.time, index)
            for index, (surveys, each, _) in enumerate(self._surveys)
            if each.survey.base is None
        )
        self.changes: list[tuple[int, int, Array, Array]] = []
        for (name, _, a), (next_name, _, b) in pairwise(absolute):
            first, second = self._surveys[a][1].mask, self._surveys[b][1].mask
            if name == next_name and (first & second).any():
                self.changes.append((a, b, np.flatnonzero(second[first]), np.flatnonzero(first[second])))

    def observe(self, cell_values: Array) -> list[Array]:
        return [
            observe(s.source, each.survey, self._times, cell_values)[each.mask]
            for s, each, _ in self._surveys
        ]

    def rng(self, member: int | None = None) -> Generator:
        return stream(self._seed, "residual", self._attribute, member)
