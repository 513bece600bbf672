"""The public names for plugins. The built-in components import nothing else from the framework."""

from seismatch.api.columns import ColumnMap, GridColumns
from seismatch.api.component import Array, Arrays, Component, InputFile, Settings
from seismatch.api.corner_points import around_centres
from seismatch.api.ensemble import Ensemble
from seismatch.api.error_correlation import DataPoints, ErrorCorrelation, Whitening
from seismatch.api.errors import Fault, InputError, SimulationError, StudyError
from seismatch.api.execution import Executor, Job, Queue
from seismatch.api.gauges import Gauge
from seismatch.api.geometry import Geometry, Locations
from seismatch.api.grid import CornerPoints, Grid, check_grid_size
from seismatch.api.hooks import ConvertedCase, FieldWriter, MemberFinished, hookimpl
from seismatch.api.localization import Gain, Localization, Taper
from seismatch.api.logs import LogCurve, WellLog
from seismatch.api.observations import ObservationReader, SeismicData, SeriesData, Survey, Withhold
from seismatch.api.parameters import Covariance, DerivedParameter, Parameter, Prior
from seismatch.api.random_fields import StationaryField, random_field, variogram_correlation
from seismatch.api.reduction import ObservedSurvey, Reduced, Reduction
from seismatch.api.residual import Baseline, Evidence, Residual, ScalablePrior
from seismatch.api.rock_physics import KnownError, LoggedRock, RockPhysics
from seismatch.api.seismic_model import (
    PredictedQuantity,
    SeismicModel,
    StatedQuantity,
    TraceModel,
    Traces,
    TraceSampling,
)
from seismatch.api.simulation import Inputs, Member, Model, Request, Result, Run, Series, Simulator
from seismatch.api.times import AmbiguousDate, DateOrder, Time, date_orders, format_time, parse_time
from seismatch.api.units import plain_unit
from seismatch.api.updating import GaussianPrior, Problem, State, Step, Updater
from seismatch.api.viewing import CellResults, CellStatistics, EnsembleResults, MemberResults, ViewerWriter

__all__ = [
    "AmbiguousDate",
    "Array",
    "Arrays",
    "Baseline",
    "CellResults",
    "CellStatistics",
    "ColumnMap",
    "Component",
    "ConvertedCase",
    "CornerPoints",
    "Covariance",
    "DataPoints",
    "DateOrder",
    "DerivedParameter",
    "Ensemble",
    "EnsembleResults",
    "ErrorCorrelation",
    "Evidence",
    "Executor",
    "Fault",
    "FieldWriter",
    "Gain",
    "Gauge",
    "GaussianPrior",
    "Geometry",
    "Grid",
    "GridColumns",
    "InputError",
    "InputFile",
    "Inputs",
    "Job",
    "KnownError",
    "Localization",
    "Locations",
    "LogCurve",
    "LoggedRock",
    "Member",
    "MemberFinished",
    "MemberResults",
    "Model",
    "ObservationReader",
    "ObservedSurvey",
    "Parameter",
    "PredictedQuantity",
    "Prior",
    "Problem",
    "Queue",
    "Reduced",
    "Reduction",
    "Request",
    "Residual",
    "Result",
    "RockPhysics",
    "Run",
    "ScalablePrior",
    "SeismicData",
    "SeismicModel",
    "Series",
    "SeriesData",
    "Settings",
    "SimulationError",
    "Simulator",
    "State",
    "StatedQuantity",
    "StationaryField",
    "Step",
    "StudyError",
    "Survey",
    "Taper",
    "Time",
    "TraceModel",
    "TraceSampling",
    "Traces",
    "Updater",
    "ViewerWriter",
    "WellLog",
    "Whitening",
    "Withhold",
    "around_centres",
    "check_grid_size",
    "date_orders",
    "format_time",
    "hookimpl",
    "parse_time",
    "plain_unit",
    "random_field",
    "variogram_correlation",
]
