"""Facies from Gaussian fields, by nested thresholds (Armstrong et al. 2011, Plurigaussian Simulations in
Geosciences, doi:10.1007/978-3-642-19607-2).

A rule is a list of facies and of further rules. The first field divides the cells among the list's entries,
from its low values to its high ones, and the second field divides the cells of each inner list likewise.
The fields are independent and standard normal, so thresholds Φ⁻¹(cumulative share) give exact proportions.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from seismatch.api import Array


@dataclass(frozen=True, eq=False)
class Truncation:
    thresholds: Array
    """(entries − 1, cells), rising."""
    entries: Sequence["int | Truncation"]
    """The number of a facies, or the rule for the next field."""

    @classmethod
    def of(cls, rule: Sequence[Any], proportions: Mapping[str, Array]) -> "Truncation":
        """Facies are numbered from 1 in the order of `proportions`, which are (cells,) each."""
        from scipy.special import ndtri

        shares = np.cumsum([sum(proportions[name] for name in facies_of([each])) for each in rule], axis=0)
        thresholds = ndtri(shares[:-1] / np.where(shares[-1] > 0, shares[-1], 1))
        entries = [
            cls.of(each, proportions) if isinstance(each, list) else list(proportions).index(str(each)) + 1
            for each in rule
        ]
        return cls(thresholds, entries)

    def facies(self, fields: Sequence[Array]) -> Array:
        chosen = (fields[0] > self.thresholds).sum(axis=0)
        options = [each if isinstance(each, int) else each.facies(fields[1:]) for each in self.entries]
        return np.select([chosen == number for number in range(len(options))], options)


def facies_of(rule: Sequence[Any]) -> Iterator[str]:
    for each in rule:
        yield from facies_of(each) if isinstance(each, list) else [str(each)]


def depth_of(rule: Sequence[Any]) -> int:
    """The number of Gaussian fields that it uses."""
    return 1 + max((depth_of(each) for each in rule if isinstance(each, list)), default=0)
