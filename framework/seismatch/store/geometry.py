"""geometry.nc: what an export needs of the model, so that it works without the case."""

from dataclasses import dataclass

import numpy as np

from seismatch.api import CornerPoints, Model
from seismatch.store.files import read_arrays, write_arrays
from seismatch.store.folder import Folder

FILE = "geometry.nc"


@dataclass(frozen=True)
class ModelFrame:
    """When the model starts, and the shape of its cells, as far as the simulator tells."""

    start: np.datetime64 | None
    corner_points: CornerPoints | None

    @classmethod
    def of(cls, model: Model) -> "ModelFrame":
        return cls(model.start, model.corner_points())

    def write(self, folder: Folder) -> None:
        arrays = {} if self.start is None else {"start": np.asarray(self.start, "datetime64[s]")}
        if corners := self.corner_points:
            arrays |= {name: np.asarray(part) for name, part in vars(corners).items() if part is not None}
            arrays["depths"] = arrays["depths"].astype(np.float32)
        write_arrays(folder.path / FILE, arrays)

    @classmethod
    def read(cls, folder: Folder) -> "ModelFrame":
        """Raises DamagedFileError also for a study from before this file was stored."""
        arrays = read_arrays(folder.path / FILE)[0]
        start = arrays["start"].flat[0] if "start" in arrays else None
        if "pillars" not in arrays:
            return cls(start, None)
        unit = float(arrays["metres_per_unit"])
        return cls(start, CornerPoints(arrays["pillars"], arrays["depths"], unit, arrays.get("map_axes")))
