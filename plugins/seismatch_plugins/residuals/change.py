"""The part of the kernel residual that follows the cells' standardized states x:

    c₀ + Σ_k c_k exp(−Σ_i p_ki (x_i − x_ki)²)  +  Σ_i (x_i − x̄_i) (u_i + v_i ĝ₀)

i runs over the inputs that change with time, x̄ is their mean at the first survey, and ĝ₀ is the standardized
attribute at the first time. For every rock the sum is anchored at 0, on average over the states of the first
survey. So it learns how the response to pressure and fluids is wrong, which the data can tell.
"""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from seismatch.api import Array, Arrays, Evidence, ScalablePrior
from seismatch_plugins.maths import kernel_layout
from seismatch_plugins.maths.kernels import kernel_sum
from seismatch_plugins.residuals.scalable import as_fixed, draws_of

NARROW = 8  # Kernels along each input that changes with time.
CHANGING_WIDTH, STATIC_WIDTH = 1.5, 3.0  # Of the wide kernels, in standard deviations.
CONSTANT_WEIGHT, SLACK = 10.0, 0.01  # Relative to a kernel's weight.
SLOPES = (1.0, 0.2)  # The sizes of u and v, relative to the sum of an input's narrow kernels.
WIDE, ALONG = "weights", "weights along "


def change_correction(fixed: Arrays, theta: Arrays, names: Sequence[str], x: Array, initial: Array) -> Array:
    """Each group holds a constant and its kernels' weights. That of an input ends with u and v."""
    along = {axis: theta[ALONG + name] for axis, name in enumerate(names) if ALONG + name in theta}
    parts = [theta[WIDE], *(part[: -len(SLOPES)] for part in along.values())]
    weights = np.concatenate([part[1:] for part in parts])
    kernels = sum(part[0] for part in parts) + kernel_sum(x, fixed["centres"], fixed["precisions"], weights)
    # Like the kernels, the slopes stay bounded beyond what the prior has shown.
    *changes, rock = (np.column_stack([x, initial]).clip(*fixed["range"]) - fixed["start"]).T
    slopes = ((changes[axis], *part[-len(SLOPES) :]) for axis, part in along.items())
    return kernels + sum(change * (u + v * fixed["per rock"] * rock) for change, u, v in slopes)


def change_prior(
    evidence: Evidence, names: Sequence[str], x: Array, initial: Array, centres: int, size: float
) -> tuple[dict, dict]:
    """The fixed arrays and θ. `x` is (times, cells, inputs), and `size` the root mean square of the sum.

    The wide kernels and each input's terms are groups of their own, so one's error spares the others.
    """
    changing, points = np.ptp(x, axis=0).any(axis=0), x.reshape(-1, x.shape[-1])
    if not changing.any() or not size:
        return {"change error": np.array(0.0)}, {}
    rng, first = evidence.rng(), x[evidence.baseline.time]

    def anchored(centres: Array, precisions: Array) -> Array:
        scales = np.r_[CONSTANT_WEIGHT, np.ones(len(centres))]
        anchors = kernel_layout.main_effects(first, changing, centres, precisions)
        return kernel_layout.anchored_root(scales, centres, precisions, anchors, SLACK, points)

    wide = kernel_layout.k_means(points, centres, rng)
    layouts = [(wide, np.tile(0.5 / np.where(changing, CHANGING_WIDTH, STATIC_WIDTH) ** 2, (len(wide), 1)))]
    roots = {WIDE: anchored(*layouts[0])}
    for axis in np.flatnonzero(changing).tolist():
        layouts.append(kernel_layout.along_one_input(points, axis, NARROW))
        slopes = np.diag(SLOPES) / np.sqrt(np.mean((points[:, axis] - first[:, axis].mean()) ** 2))
        roots[ALONG + names[axis]] = block_diag(anchored(*layouts[-1]), slopes) / np.linalg.norm([1, *SLOPES])

    error, typical, spread = size / np.sqrt(len(roots)), initial.mean(dtype=float), initial.std(dtype=float)
    fixed = dict(zip(("centres", "precisions"), map(np.vstack, zip(*layouts, strict=True)), strict=True))
    fixed |= {"change error": np.array(error), "start": np.r_[first.mean(axis=0), typical]}
    fixed["range"] = np.array([np.r_[end(points, axis=0), end(initial)] for end in (np.min, np.max)])
    fixed["per rock"] = np.array(1 / spread if spread > 1e-6 * abs(typical) else 0.0)
    for group, root in roots.items():
        fixed |= as_fixed(group, ScalablePrior(error * root))
    return fixed, {group: draws_of(error * root, len(evidence.members), rng) for group, root in roots.items()}
