"""A prior ensemble that the simulator makes, in each member's first run."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from seismatch.api import Array, InputError, Model, Parameter
from seismatch_adapters.grid_files.ensemble import stored_field
from seismatch_adapters.grid_files.fields import FieldPrior, covered_cells
from seismatch_adapters.grid_files.stored_fields import joined


@dataclass(eq=False, kw_only=True)
class AwaitedField(Parameter):
    awaited: bool = True

    def physical(self, gaussian: Array) -> Array:
        return np.asarray(gaussian, float)


class FirstRun(FieldPrior):
    """A field that each member's first run makes, as with ERT's FORWARD_INIT. Later runs are given it.

    From then on it is updated as an `ensemble` from files is.
    """

    def build(self, name: str, model: Model, earlier: Mapping[str, Parameter]) -> list[Parameter]:
        for setting in sorted({"layers", "property"} & self.model_fields_set):
            raise InputError("the simulator makes the whole field, under its own name", setting=setting)
        (grid, cells), target = covered_cells(name, model, None), self.keyword or name
        if target not in model.makes:
            raise InputError(
                f"the simulator's runs make {', '.join(sorted(model.makes)) or 'no field'}, not {target}"
            )
        if target not in model.made:
            return [AwaitedField(name=name, cells=cells, target=self.keyword or "")]
        numbers = np.flatnonzero(~np.isnan(model.made[target][:, 0])).tolist()
        values = model.made[target][numbers].astype(float)
        for member, row in zip(numbers, values, strict=True):
            self.check_values(f"the {name} that member {member} made", row, grid, cells)
        new = stored_field(self, name, values, numbers, grid, cells)
        if not new.table.varies.any():
            raise InputError(f"within its bounds, every member made the same {name}, so it cannot be updated")
        new.by_number = True
        return joined(new, earlier)
