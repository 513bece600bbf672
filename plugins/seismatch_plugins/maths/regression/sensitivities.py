"""The sensitivities G of the data to the parameters, regressed on the runs: y ≈ ȳ + Gᵀ (m − m̄).

A datum's column of G is its prior variance times a combination α of the runs' anomalies A. The near part is
held as numbers, and the far part as α alone, so that memory and work grow in step with cells and data.
Here members and vectors lie on axis 1, so that gathering parameters or data takes whole rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from seismatch_plugins.maths.regression.constants import Constants
from seismatch_plugins.maths.regression.neighbourhoods import Neighbourhood, Neighbourhoods
from seismatch_plugins.maths.regression.net_gain import net_terms, own_gains
from seismatch_plugins.maths.regression.ridge import Ridge, weighted_mean
from seismatch_plugins.maths.tiles import map_tiles

Array = NDArray[Any]

SAMPLED = 8  # Neighbourhoods of a quantity, on which the weights of its envelopes are fitted.
FIRST_ROUNDS, LATER_ROUNDS = 6, 3
REVIVAL = 0.02  # The updates multiply, so a weight that once fell to 0 could never return without it.
LARGEST_CHANGE = 20.0
NARROWEST = 1e-3  # Of the prior's spread. A narrower ensemble gains no more weight, or its rounding would.
NO_EFFECT = 1e-6  # Squared, in units of the noise.


@dataclass(frozen=True, eq=False)
class Probed:
    """The last unknowns, whose sensitivities are known without regression."""

    anomalies: Array
    """(probed, runs)."""
    sensitivities: Array
    """(probed, data)."""
    gains: Array
    """How fast each makes a neighbourhood's data more sensitive: (probed, terms, neighbourhoods). The first
    term is d ln |G|, and the others are a root of the squares of what it adds in new directions."""
    labels: Array
    """Each datum's neighbourhood."""


@dataclass(frozen=True, eq=False)
class Responses:
    """A neighbourhood's data, rotated to the combinations that vary between the members."""

    neighbourhood: Neighbourhood
    anomalies: Array
    """(runs, combinations)."""
    mean: Array
    """Over the latest ensemble."""
    weights: Array
    """Of the runs: (ensembles, members)."""
    probed: Array
    """Their sensitivities to the probed unknowns, (combinations, probed). `anomalies` is free of them."""
    gains: Array
    """(probed, terms)."""

    @classmethod
    def of(
        cls,
        neighbourhood: Neighbourhood,
        misfits: Sequence[Array],
        run_weights: Array,
        prior: Array,
        probed: Probed,
        constants: Constants,
    ) -> "Responses | None":
        """None if nothing varies. `misfits` and `prior` are (members, data)."""
        *runs, first = (np.asarray(each[:, neighbourhood.data], float) for each in (*misfits, prior))
        anomalies = np.array(
            [
                (shifted := each - each[0]) - weighted_mean(shifted, own)
                for each, own in zip(runs, run_weights, strict=True)
            ]
        )
        if not anomalies.any():
            return None
        # What other data have already pinned down varied in the prior, and still helps to pin it.
        both = np.vstack([anomalies[-1], first - first.mean(axis=0)])
        variances, rotation = np.linalg.eigh(both.T @ both / len(first))
        rotation = rotation[:, variances >= min(constants.least_variance, variances[-1])]
        known = probed.sensitivities[:, neighbourhood.data] @ rotation
        anomalies = anomalies @ rotation - (probed.anomalies.T @ known).reshape(*anomalies.shape[:2], -1)
        # A wider ensemble strays further from the linear fit, so its runs count for less.
        least = constants.least_variance + NARROWEST**2 * variances[-1]
        sizes = np.sqrt(np.mean((anomalies * run_weights[..., None]) ** 2, axis=(1, 2)) + least)
        weights = constants.ageing ** np.arange(len(runs))[::-1] * np.minimum(sizes[-1] / sizes, 1)
        joined = anomalies.reshape(-1, rotation.shape[1]).astype(misfits[-1].dtype)
        return cls(
            neighbourhood,
            joined,
            weighted_mean(runs[-1], run_weights[-1]) @ rotation,
            weights[:, None] * run_weights,
            known.T,
            probed.gains[..., probed.labels[neighbourhood.data[0]]],
        )

    def latest(self, probed: Array) -> Array:
        """The whole weighted anomalies of the latest runs, given those of their probed unknowns."""
        return (self.anomalies[-probed.shape[1] :].T + self.probed @ probed) * self.weights[-1]


@dataclass(frozen=True, eq=False)
class Fit:
    """The columns of G for one neighbourhood."""

    neighbourhood: Neighbourhood
    rows: Array
    near: Array
    """(combinations, rows)."""
    duals: Array
    """(combinations, runs)."""
    left_out: Array
    """(combinations, members)."""


class Sensitivities:
    def __init__(
        self,
        anomalies: Array,
        responses: Sequence[Responses],
        neighbourhoods: Neighbourhoods,
        earlier: Mapping[int, Array],
        threads: int,
    ) -> None:
        """`anomalies` is A, (parameters, runs). `earlier` holds the last step's `weights`."""
        self._neighbourhoods, self._threads = neighbourhoods, threads
        (self._size, self._runs), self._dtype = anomalies.shape, anomalies.dtype
        self._columns = [(column.rows, anomalies[column.rows]) for column in neighbourhoods.columns]
        grams = np.array([a.T @ a for _, a in self._columns], self._dtype).reshape(-1, self._runs**2)
        far = [neighbourhoods.far(zone).astype(self._dtype) for zone in range(len(neighbourhoods.zones))]
        by_quantity: dict[int, list[Responses]] = {}
        for each in responses:
            by_quantity.setdefault(each.neighbourhood.quantity, []).append(each)

        def weights_of(quantity: int) -> Array:
            sample = _most_informative(by_quantity[quantity])
            parts = [
                np.vstack([self._near_grams(anomalies, each), far[each.neighbourhood.zone] @ grams])
                for each in sample
            ]
            return _fitted_weights(sample, parts, earlier.get(quantity))

        self.weights = dict(zip(by_quantity, map_tiles(weights_of, list(by_quantity), threads), strict=True))
        """By quantity, the weight of each envelope."""
        self._mixing = np.zeros((len(far), len(self._columns)), self._dtype)
        for place in (each.neighbourhood for each in responses):
            weights, envelopes = self.weights[place.quantity], far[place.zone]
            self._mixing[place.zone] = weights[len(weights) - len(envelopes) :] @ envelopes
        far_grams = (self._mixing @ grams).reshape(len(far), self._runs, self._runs)
        self.fits = map_tiles(lambda each: self._fit(anomalies, each, far_grams), responses, threads)
        ends = np.cumsum([len(fit.near) for fit in self.fits]).tolist()
        self.spans = [slice(end - len(fit.near), end) for fit, end in zip(self.fits, ends, strict=True)]
        """Each fit's rows among the combinations of data."""
        self.mean = np.concatenate([each.mean for each in responses])[:, None]
        """ȳ, the latest ensemble's mean misfit: (combinations, 1)."""
        self._gains = np.array([each.gains for each in responses])
        left_out = np.vstack([fit.left_out for fit in self.fits])
        self.residuals = left_out - left_out.mean(axis=1, keepdims=True)
        """r, what a regression without a member misses of its latest run: (combinations, members)."""
        self._latest = None
        if self._gains.any():
            probed = anomalies[-self._gains.shape[1] :, -left_out.shape[1] :]
            self._latest = np.vstack([each.latest(probed) for each in responses], dtype=self._dtype)

    def forward(self, vectors: Array) -> Array:
        """Gᵀ times (parameters, n), which gives (combinations, n)."""
        count = vectors.shape[1]
        by_column = np.array([a.T @ vectors[rows] for rows, a in self._columns], self._dtype)
        by_zone = (self._mixing @ by_column.reshape(-1, self._runs * count)).reshape(-1, self._runs, count)
        return np.vstack(
            [f.duals @ by_zone[f.neighbourhood.zone] + f.near @ vectors[f.rows] for f in self.fits]
        )

    def adjoint(self, vectors: Array) -> Array:
        """G times (combinations, n), which gives (parameters, n)."""
        count = vectors.shape[1]
        by_zone = np.zeros((len(self._mixing), self._runs, count), self._dtype)
        result = np.zeros((self._size, count), self._dtype)
        for fit, span in zip(self.fits, self.spans, strict=True):
            by_zone[fit.neighbourhood.zone] += fit.duals.T @ vectors[span]
            result[fit.rows] += fit.near.T @ vectors[span]
        by_column = (self._mixing.T @ by_zone.reshape(len(by_zone), -1)).reshape(-1, self._runs, count)
        for (rows, a), mixed in zip(self._columns, by_column, strict=True):
            result[rows] += a @ mixed
        return result

    def factored(self, rows: Array) -> tuple[Array, Array]:
        """Those columns of Gᵀ, as orthogonal columns times orthonormal rows."""
        whole = np.zeros((self._size, len(rows)), self._dtype)
        whole[rows, np.arange(len(rows))] = 1
        columns = self.forward(whole).astype(float) if whole.size else np.zeros((len(self.mean), 0))
        squares, axes = np.linalg.eigh(columns.T @ columns)
        axes = axes[:, squares > max(NO_EFFECT, 1e-14 * squares.max(initial=0))]
        return columns @ axes, axes.T

    def determinant_terms(
        self, rows: Array, values: Array, leverages: Array, constants: Constants
    ) -> tuple[Array, Array]:
        """The slope of ½ ln det Σ along these rows, and its Gauss-Newton curvature. Only probed
        rows have any.

        `values` holds the latest members in these rows. `leverages` is the diagonal of Gᵀ C G Σ⁻¹: the share
        of each combination that the parameters fit.
        """
        fitted = np.array(
            [leverages[span].sum(dtype=float).clip(0, span.stop - span.start) for span in self.spans]
        )
        among = rows - (self._size - self._gains.shape[1])
        gains, known = self._gains[:, among[among >= 0]], np.flatnonzero(among >= 0)
        slope, curvature = np.zeros(len(rows)), np.zeros((len(rows), len(rows)))
        slope[known] = fitted @ gains[..., 0]
        curvature[np.ix_(known, known)] = np.tensordot(gains * fitted[:, None, None], gains, ((0, 2), (0, 2)))
        if self._latest is None or not constants.net_gain:
            return slope, curvature
        found = fitted.sum() * own_gains(self._latest, self.residuals, constants.unexplained)
        return net_terms(slope, curvature, values, found)

    def _near_grams(self, anomalies: Array, responses: Responses) -> Array:
        rows, envelopes = self._neighbourhoods.near(responses.neighbourhood)
        grams = [_gram(anomalies[rows[own > 0]], own[own > 0]) for own in envelopes]
        return np.reshape(grams, (-1, self._runs**2))

    def _fit(self, anomalies: Array, responses: Responses, far_grams: Array) -> Fit:
        place = responses.neighbourhood
        rows, envelopes = self._neighbourhoods.near(place)
        near, variances = anomalies[rows], self.weights[place.quantity][: len(envelopes)] @ envelopes
        ridge = Ridge.fit(
            far_grams[place.zone] + _gram(near, variances), responses.anomalies, responses.weights
        )
        parts = (
            np.hstack([ridge.duals.T @ near.T * variances, responses.probed]),
            ridge.duals.T,
            ridge.left_out().T * responses.weights[-1],
        )
        rows = np.r_[rows, self._size - responses.probed.shape[1] : self._size]
        return Fit(place, rows, *(np.ascontiguousarray(part, self._dtype) for part in parts))


def _gram(anomalies: Array, variances: Array) -> Array:
    scaled = anomalies * np.sqrt(variances).astype(anomalies.dtype)[:, None]
    return scaled.T @ scaled


def _most_informative(responses: Sequence[Responses]) -> list[Responses]:
    """A systematic sample, in proportion to the information that each holds."""
    information = np.cumsum([np.log1p(np.mean(each.anomalies**2, axis=0)).sum() for each in responses])
    chosen = np.searchsorted(information, (np.arange(SAMPLED) + 0.5) / SAMPLED * information[-1])
    return [responses[index] for index in np.unique(chosen)]


def _fitted_weights(sample: Sequence[Responses], parts: Sequence[Array], earlier: Array | None) -> Array:
    """By MacKay's fixed-point updates. `parts` holds each envelope's Gram matrix, (envelopes, runs²)."""
    runs = len(sample[0].anomalies)
    sizes = np.mean([grams[:, :: runs + 1].mean(axis=1, dtype=float) for grams in parts], axis=0)
    even = np.divide(1 / len(sizes), sizes, out=np.zeros(len(sizes)), where=sizes > 1e-20)
    weights = even if earlier is None else earlier / (earlier @ sizes or 1.0) + REVIVAL * even
    for _ in range(FIRST_ROUNDS if earlier is None else LATER_ROUNDS):
        terms = np.zeros((2, len(sizes)))
        for each, grams in zip(sample, parts, strict=True):
            gram = (weights.astype(grams.dtype) @ grams).reshape(runs, runs)
            # A combination counts by the share of its variance that is signal.
            variances = np.mean(each.anomalies**2, axis=0, dtype=float)
            terms += Ridge.fit(gram, each.anomalies, each.weights).evidence_terms(
                grams, variances / (1 + variances)
            )
        ratios = np.divide(terms[0], terms[1], out=np.ones(len(sizes)), where=terms[1] > 0)
        weights = weights * ratios.clip(1 / LARGEST_CHANGE, LARGEST_CHANGE)
        weights /= weights @ sizes or 1.0
    return weights
