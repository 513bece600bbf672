"""The simulator's fields x, as regressors in place of Gaussian fields z that set facies.

The data jump where z passes a threshold, but they are nearly linear in x.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from seismatch.api import Array, Arrays, Problem
from seismatch_plugins.maths.regression.ridge import centred

RIDGE = 1e-3  # Imported fields can have the same scores.
ABSENT = -1


class FaciesInputs:
    def __init__(self, problem: Problem, latent: Mapping[str, Array]) -> None:
        """`latent` holds the cells of each Gaussian field."""
        self._physical, self._latent = problem.gaussian_prior.physical_fields, list(latent)
        fields = self._physical({name: problem.prior.parameters[name] for name in latent})
        varying = {name: np.flatnonzero(np.ptp(values, axis=0) > 0) for name, values in fields.items()}
        self.cells = {name: cells for name, cells in varying.items() if len(cells)}
        """Where each input varies in the prior."""
        self._units = {
            name: (fields[name][:, cells].mean(axis=0), np.sqrt(fields[name][:, cells].var(axis=0).mean()))
            for name, cells in self.cells.items()
        }
        self._rows = np.full((max(values.shape[1] for values in fields.values()), len(latent)), ABSENT)
        """For each cell of the grid, its row in z for each Gaussian field."""
        for number, cells in enumerate(latent.values()):
            self._rows[cells, number] = self._rows.max() + 1 + np.arange(len(cells))

    def at(self, parameters: Arrays) -> dict[str, Array]:
        """x, with the prior's mean at 0 and a mean variance of 1: (members, cells) for each input."""
        fields = self._physical({name: parameters[name] for name in self._latent})
        return {n: (fields[n][:, self.cells[n]] - mean) / spread for n, (mean, spread) in self._units.items()}

    def slopes(self, x: Array, z: Array) -> Any:
        """The sparse B of x ≈ B z, fitted cell by cell over some members. Both are (rows, members)."""
        from scipy import sparse

        by_cell = centred(z)[self._rows] * (self._rows != ABSENT)[..., None]
        grams = by_cell @ by_cell.transpose(0, 2, 1) + RIDGE * z.shape[1] * np.eye(len(self._latent))
        cells = np.concatenate(list(self.cells.values()))
        slopes = np.einsum("cfm,cm->cf", np.linalg.solve(grams, by_cell)[cells], x)
        present = self._rows[cells] != ABSENT
        entries = slopes[present], (np.nonzero(present)[0], self._rows[cells][present])
        return sparse.csr_array(entries, shape=(len(x), len(z)), dtype=z.dtype)
