"""The posterior on a new schedule, or with changed simulator settings."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from seismatch import __version__
from seismatch.analysis.forecast_members import MEMBERS, write_members
from seismatch.analysis.forecast_series import (
    ForecastSeries,
    MemberSeries,
    lined_up,
    short_runs,
    summary_lines,
)
from seismatch.analysis.reopening import Reopening, reopen
from seismatch.api import InputError, Model, Request, Simulator, StudyError, format_time
from seismatch.case.faults import Faults
from seismatch.case.fingerprint import digest, fingerprint, part
from seismatch.case.loading import Case, load_case, read_document
from seismatch.data.gauges import asked
from seismatch.data.sets import NO_TIMES
from seismatch.runs.external import ExternalRuns
from seismatch.runs.simulations import InputsOf, Simulations
from seismatch.store.files import DamagedFileError, read_json, write_json
from seismatch.store.folder import Folder
from seismatch.store.status import unfinished_warning
from seismatch.store.study import Study
from seismatch.store.tables import write_csv
from seismatch.study.driver import interruptible
from seismatch.study.failure_trends import failure_trends, trials_of
from seismatch.study.plan import Plan, read_plan
from seismatch.study.progress import Progress
from seismatch.study.simulators import Simulators, member_inputs

RECORD, PAGE, TABLE = "forecast.json", "forecast.html", "forecast.csv"


@dataclass(frozen=True)
class Forecast:
    """P10 is the low value: 10 % of the members lie below it."""

    series: dict[str, ForecastSeries]
    members: list[int]
    """The rows of each series."""
    dropped: dict[int, str]
    page: Path
    csv: Path
    warnings: Sequence[str] = ()

    def __str__(self) -> str:
        lines = [f"{len(self.members)} members; P10 is the low value and P90 the high"]
        lines += [f"dropped member {member}: {reason}" for member, reason in self.dropped.items()]
        lines += self.warnings
        for key, date, low, middle, high, unit in summary_lines(self.series):
            lines.append(f"{key} on {date}: P10 {low}, P50 {middle}, P90 {high} {unit}".rstrip())
        return "\n".join([*lines, f"table: {self.csv}", f"page: {self.page}"])


def run_forecast(
    study: Study,
    schedule: str | Path | None,
    out: str | Path | None,
    given: Reopening,
    progress: bool,
    finish: Callable[[Forecast, Mapping[str, Any]], object],
) -> Forecast:
    """As `seismatch.forecast`. `finish` gets the result and its record while the folder is still locked."""
    iteration = study.iterations - 1
    study.record(iteration)
    unfinished = unfinished_warning(study)
    matched, case = _cases(study, given)
    current, schedule = fingerprint(case), Path(schedule).absolute() if schedule else None
    changed = _changed(part(fingerprint(matched), "simulator."), part(current, "simulator."))
    if not (schedule or changed):
        raise InputError("say what to forecast: --schedule FILE, or --set simulator.SETTING=VALUE")
    history = read_plan(matched)
    plan = replace(history, case=case)
    simulator, model, request = _checked(plan, schedule)
    name = "-".join([schedule.stem if schedule else "changed", *[digest(changed)[:8]] * bool(changed)])
    folder = Folder(Path(out or study.path / "forecasts" / name).absolute())
    about: dict[str, Any] = {
        "study": study.manifest["name"],
        "schedule": schedule and os.path.relpath(schedule, folder.path),
        "changed": changed,
    }
    _check_usable(folder, about)
    files = digest([path.read_bytes().hex() for path in _new_files(case.simulator, simulator, schedule)])
    bar = Progress(iteration, progress)
    try:
        with interruptible(), folder.locked():
            folder.remove_unfinished_files()
            if not (folder.path / RECORD).exists():
                write_json(folder.path / RECORD, {"seismatch": __version__, **about})
            with ExternalRuns(folder.path, case.component("executor"), case.environment) as runs, bar:
                case.registry.manager.register(bar)
                simulations = Simulators(plan, current, folder, runs).simulations(
                    request=request, variation=(simulator, files)
                )
                inputs_of = member_inputs(study, iteration, plan.space)
                past = Simulators(history, fingerprint(matched), folder, runs).simulations()
                if not past.can_check(study.runs(iteration)):
                    message = (
                        "its runs are lost, so the simulator cannot be compared with them. Give the study's "
                        "`seismatch run` command again, or skip this with --set executor.repeat_check=false"
                    )
                    raise InputError(message, str(study.path))
                if change := past.unnoticed_change(study.runs(iteration), inputs_of):
                    raise InputError(f"the case has changed since the study ran: {change}", str(study.path))
                members = study.members(iteration)
                if change := simulations.unnoticed_change(simulations.stored(members, inputs_of), inputs_of):
                    message = (
                        f"the simulator has changed since this forecast ran: {change}; choose a new --out"
                    )
                    raise InputError(message, str(folder.path))
                write_json(folder.path / RECORD, {"seismatch": __version__, **about})
                for stale in (PAGE, TABLE, MEMBERS):
                    (folder.path / stale).unlink(missing_ok=True)
                series, dropped = _simulate(members, inputs_of, iteration, plan, simulations)
            lined = {
                key: ForecastSeries(times, values, model.unit(key)) for key, times, values in lined_up(series)
            }
            forecasts = {key: each for key, each in lined.items() if len(each.times)}
            about["warnings"] = _bias_warnings(study, iteration, plan, dropped)
            warnings = [*filter(None, [unfinished]), *about["warnings"]]
            result = Forecast(
                forecasts, list(series), dropped, folder.path / PAGE, folder.path / TABLE, warnings
            )
            about |= {"iteration": iteration, "members": result.members, "dropped": dropped}
            times = plan.model.report_times
            about["history_end"] = None if times is None else format_time(times[-1])
            about["left_out"] = [key for key in lined if key not in forecasts]
            write_json(folder.path / RECORD, {"seismatch": __version__, **about})
            write_members(folder.path, study, iteration, series, model)
            write_csv(result.csv, _rows(forecasts))
            finish(result, about)
    except OSError as error:
        raise StudyError(f"cannot go on in {folder.path}: {error}") from error
    return result


def _cases(study: Study, given: Reopening) -> tuple[Case, Case]:
    """As matched, and with the overrides."""
    kinds = [
        (each if isinstance(each, str) else each[0]).partition("=")[0].strip().split(".")[0]
        for each in given.overrides
    ]
    for entry, kind in zip(given.overrides, kinds, strict=True):
        if kind not in ("simulator", "executor", "minimum_share"):
            message = "a forecast can change only the simulator, the executor and minimum_share"
            raise InputError(message, f"--set {(entry if isinstance(entry, str) else entry[0])[:80]}")
    operational = [each for each, kind in zip(given.overrides, kinds, strict=True) if kind != "simulator"]
    matched = reopen(study, replace(given, overrides=operational))
    of_simulator = [each for each, kind in zip(given.overrides, kinds, strict=True) if kind == "simulator"]
    case = load_case(read_document(matched.document, of_simulator), given.plugins)
    case.pin(study.manifest["pinned"])
    return matched, case


def _changed(before: Mapping[str, Any], now: Mapping[str, Any]) -> dict[str, Any]:
    return {key: now.get(key) for key in {**before, **now} if before.get(key) != now.get(key)}


def _checked(plan: Plan, schedule: Path | None) -> tuple[Simulator, Model, Request]:
    if schedule and not schedule.is_file():
        raise InputError("there is no such file", str(schedule))
    faults = Faults(plan.case.document)
    with faults.at("simulator"):
        simulator = plan.case.simulator.forecasting(schedule) if schedule else plan.case.simulator
        model, grid = simulator.describe(), plan.model.grid
        if grid and not (model.grid and np.array_equal(model.grid.active, grid.active)):
            raise InputError("its grid differs from the study's, so the fields do not fit")
        # A simulator with no calendar of its own is asked for nothing, and may report what it likes.
        has_calendar = model.report_times is not None or model.dates_series
        observed = asked(plan.data.request).series if has_calendar else {}
        request = Request({k: NO_TIMES for k, at in observed.items() if not model.cannot_produce(k, at[0])})
        simulator.check(plan.centre, request)
    faults.raise_any()
    return simulator, model, request


def _new_files(matched: Simulator, simulator: Simulator, schedule: Path | None) -> list[Path]:
    """The schedule and what it includes."""
    known = set(matched.files())
    return [schedule, *(path for path in simulator.files() if path not in known)] if schedule else []


def _check_usable(folder: Folder, about: Mapping[str, Any]) -> None:
    record = None
    with suppress(FileNotFoundError, NotADirectoryError, DamagedFileError):
        record = read_json(folder.path / RECORD)
    if not (isinstance(record, dict) and "seismatch" in record):
        if folder.has_manifest:
            raise InputError("the folder holds a study; choose a new or empty one", str(folder.path))
        if folder.has_runs:
            raise InputError(
                f"its {RECORD} is missing or damaged; choose a new folder with --out", str(folder.path)
            )
        folder.check_usable()
    elif any(record.get(key) != value for key, value in about.items() if key != "schedule") or not _same_file(
        folder, record.get("schedule"), about["schedule"]
    ):
        raise InputError("the folder holds another forecast; choose a new one with --out", str(folder.path))


def _same_file(folder: Folder, first: str | None, second: str | None) -> bool:
    """Paths are relative to the forecast's folder, so that it can move with its schedule."""
    paths = [name and os.path.normpath(folder.path / name) for name in (first, second)]
    return paths[0] == paths[1]


def _simulate(
    members: list[int], inputs_of: InputsOf, iteration: int, plan: Plan, simulations: Simulations
) -> tuple[MemberSeries, dict[int, str]]:
    keys, failures = simulations.ensure(members, inputs_of, iteration)
    series = {member: simulations.result(keys[member]).series for member in members if member not in failures}
    dropped = short_runs(series) | {
        int(member): failure.reason + f" (see {failure.log})" * bool(failure.log)
        for member, failure in failures.items()
    }
    left, share = len(members) - len(dropped), plan.case.settings.minimum_share
    if left < max(2, share * len(members)):
        for member in failures:
            simulations.forget_failure(keys[member])
        head = f"only {left} of {len(members)} members are left, too few for minimum_share {share:g}"
        raise StudyError("\n  ".join([head, *(f"member {m}: {dropped[m]}" for m in sorted(dropped)[:5])]))
    return {member: series[member] for member in series if member not in dropped}, dict(
        sorted(dropped.items())
    )


def _bias_warnings(study: Study, iteration: int, plan: Plan, dropped: Mapping[int, str]) -> list[str]:
    ensemble = study.accepted(iteration)
    failed = np.array([member in dropped for member in ensemble.members])
    # A study of an earlier release may lack a Gaussian field that its prior has today.
    gaussian = plan.space.by_parameter(plan.space.filled(0.0) | dict(ensemble.parameters))
    trials = trials_of({name: each for name, each in gaussian.items() if name in study.parameters}, failed)
    return [
        f"Members were dropped where {trend.parameter} is {trend.where}, so the percentiles are biased."
        for trend in failure_trends([trials] if trials else [])
    ]


def _rows(forecasts: Mapping[str, ForecastSeries]) -> Iterator[Sequence[object]]:
    yield "key", "date", "unit", "P10 (low)", "P50", "P90 (high)", "mean", "members"
    for key, each in forecasts.items():
        figures = np.vstack([each.percentiles, np.nanmean(each.values, axis=0)]).T.tolist()
        for time, values, count in zip(each.times, figures, each.counts.tolist(), strict=True):
            yield key, format_time(time), each.unit, *values, count
