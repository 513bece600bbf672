"""The three ERT studies in this folder, and the exact posteriors of the two that are linear."""

import shutil
from pathlib import Path

import numpy as np

SCALARS = ("level", "slope", "drift")
WELLS = [1, 12, 22]


def copy_study(name, folder):
    """Returns its configuration file."""
    shutil.copytree(Path(__file__).with_name(name), folder)
    if name == "field":
        write_grid(folder / "BOX.EGRID", (8, 3, 1))
    return folder / f"{name}.ert"


def write_grid(path, shape, active=None):
    from resdata.grid import GridGenerator

    GridGenerator.create_rectangular(shape, (50, 40, 5), active).save_EGRID(str(path))


def linear_posterior():
    """The mean and the standard deviation of SCALARS."""
    rows = np.array([[1, 0, 1], [1, 1, 1], [1, 4, 1], [1, 2, 2]])
    return _posterior([10, -1, 0], np.diag([4, 0.25, 1]), rows, [11.6, 10.7, 8.9, 10.9], [0.5, 0.5, 0.5, 0.4])


def field_posterior():
    """The same for each cell."""
    along = np.clip(4 - np.abs(np.subtract.outer(range(8), range(8))), 0, None) * 0.015**2
    return _posterior(
        [0.2] * 24, np.kron(np.eye(3), along), np.eye(24)[WELLS], [0.225, 0.17, 0.215], [0.01] * 3
    )


def _posterior(mean, covariance, rows, observed, errors):
    gain = covariance @ rows.T @ np.linalg.inv(rows @ covariance @ rows.T + np.diag(np.square(errors)))
    return mean + gain @ (observed - rows @ mean), np.sqrt(np.diag(covariance - gain @ rows @ covariance))
