"""Linear fields, whose posterior is known exactly. The data see the field SEEN, and none sees UNSEEN."""

import numpy as np

import seismatch
from seismatch.api import Grid, Model, Result, Series, Simulator

DATES = np.array(["2020-01-01", "2021-01-01", "2022-01-01"], "datetime64[s]")
DRAINED = (0.3, 2.0, 4.0)  # In cells, the width that a well sees on each date.
RANGE = 6
ERRORS = {"strong": {"wells": 0.05, "survey": 0.25}, "weak": {"wells": 1.0, "survey": 5.0}}


class LinearField(Simulator):
    in_process = True
    side: int = 40
    placed: bool = True
    """Whether it says where its wells are."""

    def wells(self):
        at = [self.side // 6, self.side // 2, 5 * self.side // 6]
        return {f"W{3 * a + b}": (i, j) for a, i in enumerate(at) for b, j in enumerate(at)}

    def describe(self):
        grid = Grid.regular((self.side, self.side, 1))
        return Model(grid, wells=self.wells() if self.placed else {}, states=frozenset({"seen"}))

    def averages(self):
        """(wells, dates, cells)."""
        j, i = np.indices((self.side, self.side)).reshape(2, -1)
        squares = np.array([(i - a) ** 2 + (j - b) ** 2 for a, b in self.wells().values()])
        weights = np.exp(-squares[:, None] / (2 * np.square(DRAINED)[:, None]))
        return weights / weights.sum(axis=2, keepdims=True)

    def simulate(self, run):
        return self.simulate_batch([run])[0]

    def simulate_batch(self, runs):
        averages, keys = self.averages(), [f"WBHP:{name}" for name in self.wells()]
        return [
            Result(
                {k: Series(DATES, v) for k, v in zip(keys, averages @ field, strict=True)}, {"seen": field}
            )
            for field in (run.inputs["SEEN"] for run in runs)
        ]


def scores(folder, kinds, strength, variogram, seed, settings, **simulator):
    model, errors = LinearField(**simulator), ERRORS[strength]
    field = {"use": "gaussian_field", "mean": 0, "std": 1, "range": [RANGE, RANGE, 0], "variogram": variogram}
    dates, keys = [str(date) for date in DATES], [f"WBHP:{name}" for name in model.wells()]
    observations = {
        "wells": {"use": "planned", "keys": keys, "dates": dates, "error": errors["wells"]},
        "survey": {
            "use": "seismic",
            "attribute": "seen",
            "error": errors["survey"],
            "surveys": [{"date": dates[0]}],
        },
    }
    case = {
        "seed": seed,
        "simulator": model,
        "parameters": {"SEEN": field, "UNSEEN": field},
        "observations": {kind: observations[kind] for kind in kinds},
        "residual": "none",
        "twin": {"data": list(kinds)},
    }
    study = seismatch.run(case, folder, overrides=settings, report=False)

    j, i = np.indices((model.side, model.side)).reshape(2, -1)
    h = np.hypot(i[:, None] - i, j[:, None] - j) / RANGE
    C = np.exp(-(h**2 if variogram == "gaussian" else h).clip(max=50))
    operators = {"wells": model.averages().reshape(-1, len(C)), "survey": np.eye(len(C))}
    H = np.vstack([operators[kind] / errors[kind] for kind in kinds])
    data = np.concatenate([study.data_set(kind).observed.ravel() / errors[kind] for kind in kinds])
    gain = np.linalg.solve(H @ C @ H.T + np.eye(len(H)), H @ C).T
    covariance, truth, members = C - gain @ (H @ C), study.truth("SEEN"), study.field("SEEN")
    quarters = np.array(
        [(2 * i // model.side == a) & (2 * j // model.side == b) for a, b in np.ndindex(2, 2)], float
    )

    def size(values):
        return float(np.sqrt(np.mean(np.square(values))))

    def spread(sums, exact):
        return [size(sums.std(axis=0, ddof=1)) / float(np.sqrt(np.mean(np.diag(exact))))]

    return {
        "fall in error": [size(truth) - size(members.mean(axis=0) - truth)],
        "exact fall": [size(truth) - size(gain @ data - truth)],
        "spread of cells": spread(members, covariance),
        "spread of quarters": spread(members @ quarters.T, quarters @ covariance @ quarters.T),
        "move of the unseen field": [
            size(study.field("UNSEEN").mean(axis=0) - study.field("UNSEEN", 0).mean(axis=0))
        ],
    }
