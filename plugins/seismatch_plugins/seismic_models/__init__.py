"""Seismic models: what a survey measures, from the elastic attributes of the cells."""

from collections.abc import Mapping

from seismatch.api import SeismicModel, StatedQuantity, hookimpl, plain_unit
from seismatch_plugins.seismic_models.elastic import RelativeChange, ShearImpedance, TimeShift, VpVs
from seismatch_plugins.seismic_models.traces import Amplitude, RelativeImpedance

ELASTIC = ("impedance", "vp", "vs", "density", "shear_impedance", "vp_vs")


@hookimpl
def seismatch_seismic_models() -> Mapping[str, type[SeismicModel]]:
    return {
        "amplitude": Amplitude,
        "relative_impedance": RelativeImpedance,
        "time_shift": TimeShift,
        "relative_change": RelativeChange,
        "shear_impedance": ShearImpedance,
        "vp_vs": VpVs,
    }


@hookimpl
def seismatch_implied_seismic_model(stated: StatedQuantity) -> str | None:
    if stated.attribute in ELASTIC and plain_unit(stated.unit or "") == "%":
        return "relative_change"
    return "time_shift" if stated.attribute == "time_shift" else None
