"""Learn the gap between a biased and a reference function from synthetic noisy samples.

    python learn.py [FIGURE.png]

It prints the mismatch on held-out samples, which is 1 at the noise level.
"""

import sys

import numpy as np
from matplotlib.figure import Figure

from seismatch.api import Array
from seismatch_plugins.learning import KernelEnsemble, fit

INPUTS = {"one mode": [-5.0], "three modes": [-5.0, 0.0, 5.0]}
CENTRES = np.linspace(-6, 6, 200, endpoint=False)
NOISE = 0.1


def reference(x: Array) -> Array:
    return np.sqrt(np.abs(x) ** 3 + 1)


def biased(x: Array) -> Array:
    return x**2


def experiment(
    modes: list[float], per_mode: int = 10_000, seed: int = 1
) -> tuple[KernelEnsemble, float, float]:
    """The model, and the held-out mismatch without it and with it."""
    rng = np.random.default_rng(seed)
    x = rng.permutation(np.concatenate([rng.normal(mode, 1, per_mode) for mode in modes]))
    error = NOISE * reference(x)
    gap = reference(x) + error * rng.standard_normal(len(x)) - biased(x)
    train, test = slice(int(0.8 * len(x))), slice(int(0.8 * len(x)), None)
    model = fit(x[train], gap[train], error[train], centres=CENTRES, seed=seed)
    after = np.mean(((gap[test] - model.members(x[test])) / error[test]) ** 2)
    return model, float(np.mean((gap[test] / error[test]) ** 2)), float(after)


def main(path: str = "kernel_learning.png") -> None:
    figure = Figure(figsize=(10, 7), layout="constrained")
    for (title, modes), row in zip(INPUTS.items(), figure.subplots(2, 2), strict=True):
        model, before, after = experiment(modes)
        print(f"{title}: {model.modes} found; held-out mismatch {before:.1f} before, {after:.2f} after")
        x = np.linspace(modes[0] - 3, modes[-1] + 3, 300)
        for axes, stage in zip(row, ("initial", "final"), strict=True):
            low, middle, high = np.percentile(
                biased(x) + model.members(x, stage == "initial"), (10, 50, 90), axis=0
            )
            axes.fill_between(x, low, high, alpha=0.3, label="learned, P10 to P90")
            axes.plot(x, middle, linewidth=3, label="learned, P50")
            axes.plot(x, reference(x), "k--", label="reference")
            axes.plot(x, biased(x), "C3", label="biased")
            axes.set(title=f"{title}, {stage} ensemble", xlabel="x", ylabel="f(x)")
    figure.axes[1].legend()
    figure.savefig(path, dpi=100)
    print(f"figure: {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
