"""How the columns of a design depend on each other, as far as its rows can show.

The sample correlations of 100 rows are off by about 0.1 each. Taken as they are, they would let a datum
move scalars that it knows nothing about. So each column's normal scores are regressed on only those earlier
columns that explain more than chance would, as in a sparse Cholesky factor (Pourahmadi 1999, Biometrika 86).
"""

from collections.abc import Iterator

import numpy as np

from seismatch.api import Array

FALSE_LINKS = 0.05  # The chance that a column gets a link that is not there.
FALSE_REFUSALS = 1e-4  # The chance that a design is refused for a tie that is not there.
LEAST_VARIANCE = 1e-3
EXACT = 1e-6  # A spreadsheet may have rounded a sum.
LEAST_ROWS = 10  # Fewer can be in one order by chance.


def _correlations(values: Array, scores: Array) -> tuple[Array, Array]:
    """Of (rows, columns). Equal values have scores in a random order, so their mean stands for them.

    That weakens a column's correlations by a factor, which is returned too.
    """
    means = np.empty_like(scores)
    for column, (own, z) in enumerate(zip(values.T, scores.T, strict=True)):
        level = np.unique(own, return_inverse=True)[1]
        means[:, column] = (np.bincount(level, z) / np.bincount(level))[level]
    seen = means.std(axis=0) / scores.std(axis=0)
    return np.atleast_2d(np.corrcoef(means.T)), seen


def links(values: Array, scores: Array) -> Iterator[tuple[dict[int, float], float]]:
    """From (rows, columns): for each column, the weights of earlier ones and the variance of its own part."""
    sample, seen = _correlations(values, scores)
    hidden = (sample / np.outer(seen, seen)).clip(-1 + LEAST_VARIANCE, 1 - LEAST_VARIANCE)
    np.fill_diagonal(hidden, 1.0)
    implied = np.eye(len(sample))
    for column in range(len(sample)):
        chosen = _significant(sample[: column + 1, : column + 1], len(values))
        weights = np.linalg.lstsq(hidden[np.ix_(chosen, chosen)], hidden[chosen, column], LEAST_VARIANCE**2)[
            0
        ]
        own = max(1 - weights @ hidden[chosen, column], LEAST_VARIANCE)
        total = own + weights @ implied[np.ix_(chosen, chosen)] @ weights
        weights = weights / np.sqrt(total)
        implied[column, :column] = implied[:column, column] = weights @ implied[chosen, :column]
        yield dict(zip(chosen, weights.tolist(), strict=True)), float(own / total)


def _significant(correlations: Array, rows: int) -> list[int]:
    """The columns that explain the last one, by forward selection on their partial correlations."""
    from scipy.special import stdtr

    left, chosen = correlations.copy(), list[int]()
    while (freedom := rows - 2 - len(chosen)) > 1 and len(chosen) < len(left) - 1 and left[-1, -1] > EXACT:
        squares = left[-1, :-1] ** 2 / (left[-1, -1] * np.maximum(np.diag(left)[:-1], EXACT))
        best = int(squares.argmax())
        t = np.sqrt(freedom * squares[best] / max(1 - squares[best], EXACT))
        if 2 * stdtr(freedom, -t) * len(squares) > FALSE_LINKS:
            break
        chosen.append(best)
        left -= np.outer(left[best], left[best]) / left[best, best]
    return chosen


def curve(source: Array, values: Array) -> Array | None:
    """The values against the source's, (2, distinct), if they rise or fall with it in every row."""
    levels, first, level = np.unique(source, return_index=True, return_inverse=True)
    steps = np.diff(values[first])
    is_function = len(source) >= LEAST_ROWS and np.array_equal(values[first][level], values)
    # A column with fewer values would be a step function, and interpolation would leave its steps.
    return (
        np.array([levels, values[first]])
        if is_function and ((steps > 0).all() or (steps < 0).all())
        else None
    )


def summands(others: Array, values: Array) -> list[int]:
    """The columns of `others` of which the values are an exact weighted sum, plus a constant. Often none."""
    if not 0 < others.shape[1] <= len(values) - LEAST_ROWS:
        return []
    x, y = ((each - each.mean(axis=0)) / each.std(axis=0) for each in (others, values))
    weights = np.linalg.lstsq(x, y)[0]
    return np.flatnonzero(np.abs(weights) > 0.01).tolist() if np.var(y - x @ weights) < EXACT else []


def chance_of_tie(held: Array, is_text: bool, scores: Array) -> Array:
    """For each column of `scores`, the chance that it would follow the held one so closely by accident."""
    from scipy.special import fdtrc

    level = np.unique(held, return_inverse=True)[1]
    if 2 * (cases := level.max() + 1) <= len(held):
        x = (level[:, None] == np.arange(1, cases)).astype(float)
    elif is_text:
        return np.ones(scores.shape[1])
    else:
        x = level[:, None].astype(float)
    x, y, freedom = x - x.mean(axis=0), scores - scores.mean(axis=0), len(held) - 1 - x.shape[1]
    left = np.var(y - x @ np.linalg.lstsq(x, y)[0], axis=0).clip(EXACT)
    ratio = ((y.var(axis=0) - left) / left).clip(0)
    return fdtrc(x.shape[1], freedom, ratio * freedom / x.shape[1]) if freedom > 0 else np.ones(len(ratio))
