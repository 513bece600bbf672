"""Seismic models: what a survey measures, from the elastic attributes of the cells."""

from collections.abc import Mapping

from seismatch.api import SeismicModel, hookimpl
from seismatch_plugins.seismic_models.elastic import RelativeChange, ShearImpedance, TimeShift, VpVs
from seismatch_plugins.seismic_models.traces import Amplitude, RelativeImpedance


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
