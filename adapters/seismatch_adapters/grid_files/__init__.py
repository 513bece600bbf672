"""Files of values on the grid, and the priors that read them or other tables of values."""

from seismatch.api import FieldWriter, Prior, hookimpl
from seismatch_adapters.grid_files.ensemble import EnsembleFiles
from seismatch_adapters.grid_files.facies import Plurigaussian, TruncatedGaussian
from seismatch_adapters.grid_files.first_run import FirstRun
from seismatch_adapters.grid_files.gaussian_field import GaussianField
from seismatch_adapters.grid_files.grdecl import write_grdecl
from seismatch_adapters.grid_files.roff import write_roff


@hookimpl
def seismatch_priors() -> dict[str, type[Prior]]:
    # It uses this package's normal scores, so importing it above would make a circle.
    from seismatch_adapters.design.prior import DesignMatrix

    return {
        "gaussian_field": GaussianField,
        "ensemble": EnsembleFiles,
        "design_matrix": DesignMatrix,
        "first_run": FirstRun,
        "truncated_gaussian": TruncatedGaussian,
        "plurigaussian": Plurigaussian,
    }


@hookimpl
def seismatch_field_writers() -> dict[str, FieldWriter]:
    return {"grdecl": write_grdecl, "roff": write_roff}


@hookimpl
def seismatch_defaults() -> dict[str, str]:
    return {"field_format": "grdecl"}
