"""A study or a forecast as files for a viewer."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.analysis.cell_statistics import facies_statistics, spread_of, state_statistics
from seismatch.analysis.forecast import RECORD
from seismatch.analysis.forecast_members import read_members
from seismatch.analysis.reopening import Reopening, reopen
from seismatch.api import Array, CellResults, EnsembleResults, InputError, MemberResults
from seismatch.api.corner_points import around_centres
from seismatch.case.registry import Registry
from seismatch.store.files import PARTIAL_SUFFIX, DamagedFileError
from seismatch.store.geometry import ModelFrame
from seismatch.store.study import Study


def export_resinsight(
    source: Study | str | Path,
    folder: str | Path,
    iteration: int = -1,
    member: int | None = None,
    case: str | Path | None = None,
    **components: Any,
) -> Path:
    """Write a study, or the folder of a forecast, into a new or empty `folder`.

    `iteration` is the one that stands for the posterior. `member` limits the summary files to that member.
    `case` and `components` are as for `forecast`, and only a study that stored no geometry needs them.
    """
    folder = Path(folder)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("choose a new or empty folder", str(folder))
    if not isinstance(source, Study) and (Path(source) / RECORD).exists():
        ensembles = [read_members(Path(source))]
    else:
        study = source if isinstance(source, Study) else Study(source)
        ensembles = _of_study(study, iteration, Reopening(case, (), components))
    if member is not None:
        ensembles = [
            replace(each, members=[m for m in each.members if m.member == member]) for each in ensembles
        ]
        if not ensembles[-1].members:
            raise InputError(f"member {member} is not in this ensemble")
    _write(folder, ensembles, "resinsight")
    return folder


def _write(folder: Path, ensembles: Sequence[EnsembleResults], viewer: str) -> None:
    """An export that fails leaves the folder empty."""
    offers = Registry().manager.hook.seismatch_viewer_writers()
    if not (writers := [offer[viewer] for offer in offers if viewer in offer]):
        raise InputError(f"no installed plugin writes files for {viewer}; install seismatch again")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, ".", folder) as partial:
            writers[0](Path(partial), ensembles)
            for path in list(Path(partial).iterdir()):
                path.rename(folder / path.name)
    except OSError as error:
        raise InputError(f"cannot write here: {error.strerror or error}", str(folder)) from error


def _of_study(study: Study, iteration: int, given: Reopening) -> list[EnsembleResults]:
    study.record(iteration)
    last, grid = iteration % study.iterations, study.grid
    try:
        frame = ModelFrame.read(study.folder)
    except DamagedFileError:
        frame = ModelFrame.of(reopen(study, given).simulator.describe())
    times = [study.state_times(), *(s.times for s in study.simulation(study.members()[0]).series.values())]
    start = np.concatenate([*times, np.array([] if frame.start is None else [frame.start], "M8[s]")]).min()
    units = {key: unit for name in study.series_names for key, unit in study.well_data(name).units.items()}
    corners = grid and (frame.corner_points or around_centres(grid))
    return [
        EnsembleResults(
            name,
            at,
            start,
            _members(study, at),
            units,
            grid.shape if grid else None,
            grid.metres_per_unit if grid else None,
            CellResults(grid, corners, _fields(study, at), state_statistics(study, at))
            if grid and corners
            else None,
        )
        for name, at in ({"prior": 0, "posterior": last} if last else {"prior": 0}).items()
    ]


def _members(study: Study, iteration: int) -> Iterator[MemberResults]:
    scalars, texts = study.scalars(iteration), study.texts(iteration)
    for row, member in enumerate(study.members(iteration)):
        own = {name: float(values[row]) for name, values in scalars.items()}
        words = {name: str(values[row]) for name, values in texts.items()}
        yield MemberResults(member, own, study.simulation(member, iteration).series, words)


def _fields(study: Study, iteration: int) -> dict[str, dict[str, Array]]:
    """Fields that share a keyword are joined. The simulator's inputs come first, to get the best names."""
    groups: dict[str, list[str]] = {}
    for name in sorted(study.fields, key=lambda name: not study.parameters[name]["simulated"]):
        about = study.parameters[name]
        is_input = about["simulated"] and not study.facies_names(name)
        groups.setdefault(about["target"] if is_input else name, []).append(name)
    found = {}
    for label, names in groups.items():
        members, facies = (
            reduce(np.fmax, (study.field(n, iteration) for n in names)),
            study.facies_names(names[0]),
        )
        found[label] = facies_statistics(members, facies) if facies else spread_of(members)
        if truths := [true for name in names if (true := study.truth(name)) is not None]:
            found[label]["truth"] = reduce(np.fmax, truths)
    return found
