"""The `command` simulator."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, NonNegativeFloat, NonNegativeInt, Tag, model_validator

from seismatch.api import (
    Array,
    DateOrder,
    Fault,
    Grid,
    InputError,
    InputFile,
    Inputs,
    Request,
    Result,
    Run,
    Series,
    SimulationError,
    Simulator,
)
from seismatch_adapters.command import dependencies
from seismatch_adapters.command.ert_conventions import VARIABLES, ErtConventions, with_whole_numbers
from seismatch_adapters.command.field_files import FieldFile
from seismatch_adapters.command.file_steps import Delete, MakeFolder, Render, Transfer, sparing
from seismatch_adapters.command.general_data import GeneralData
from seismatch_adapters.command.grids import Box, read_grid_file
from seismatch_adapters.command.inputs import (
    FIELDS,
    PARAMETERS,
    REQUEST,
    fields_of,
    placeholders,
    scalars_of,
    template_faults,
    template_text,
    write_archive,
    write_request,
    write_template,
)
from seismatch_adapters.command.model import CommandModel, RftModel, read_dates, read_reference
from seismatch_adapters.command.names import (
    FOLDER,
    ITERATION,
    MEMBER,
    RUN_NAMES,
    RunFile,
    Word,
    Workplace,
    filled,
)
from seismatch_adapters.command.outputs import RESPONSES, STATES, read_responses, read_states, refuse_stale
from seismatch_adapters.command.programs import EclipseRun, FlowRun, Program, Step, with_variables
from seismatch_adapters.command.restarts import restart_states
from seismatch_adapters.command.rft_densities import RftDensities
from seismatch_adapters.command.rft_file import rft_path, rft_series
from seismatch_adapters.command.summary import SummaryFiles, output_base
from seismatch_adapters.observations.table_cells import DecimalMark

ECLIPSE_RESULTS = ("UNSMRY", "FUNSMRY", "S0001", "UNRST", "FUNRST", "RFT", "FRFT")
TRANSFERS = ("copy", "copy_if_absent", "move", "link")
KINDS = ("program", "flow", "eclipse", *TRANSFERS, "make_folder", "delete", "render")


def _kind(step: Any) -> str:
    use = step.get("use", "program") if isinstance(step, dict) else getattr(step, "use", "")
    # Faults are placed by the keys on their way, so a tag must be like none of them.
    return "(transfer)" if use in TRANSFERS else f"({use})"


AnyStep = Annotated[
    Annotated[Program, Tag("(program)")]
    | Annotated[FlowRun, Tag("(flow)")]
    | Annotated[EclipseRun, Tag("(eclipse)")]
    | Annotated[Transfer, Tag("(transfer)")]
    | Annotated[MakeFolder, Tag("(make_folder)")]
    | Annotated[Delete, Tag("(delete)")]
    | Annotated[Render, Tag("(render)")],
    Discriminator(
        _kind,
        custom_error_type="step",
        custom_error_message=f"a step needs `run`, or one of these as `use`: {', '.join(KINDS)}",
    ),
]


class Command(Simulator):
    """Starts any program, or a chain of them, in the member's folder. Inputs and results are files there."""

    operational = frozenset({"keep_output"})

    run: list[Word] = []
    """The program and its arguments. No shell reads them. `{case}` stands for the case's folder."""
    steps: list[AnyStep] = []
    """In place of `run`, a chain. Its texts may also hold `<IENS>`, `<ITER>` and `<RUNPATH>`."""
    environment: dict[str, Word] = {}
    """Variables for all steps. In a value, `$NAME` stands for what that variable is where the run starts."""
    depends_on: list[str] = []
    """Files, folders or glob patterns, relative to the case, that shape the results. The script counts
    already, and so does a program that is named by its path, unless it is an interpreter."""
    templates: dict[RunFile, InputFile] = {}
    """Files to write into the run's folder, each from a template in which `<NAME>` becomes a scalar."""
    defines: dict[str, Word] = {}
    """Further names for the templates, each with its text."""
    fields: dict[str, FieldFile] = {}
    """By name, the fields that get a file of their own. The others go into fields.npz."""
    general_data: dict[str, RunFile | dict[NonNegativeInt, RunFile]] = {}
    """Output files of one number a line, by name, or by name and report step. Line n, counted from 0,
    answers the key `name:n`."""
    eclipse_output: RunFile | None = None
    """The name, without a suffix, of the Eclipse summary and restart files that a run leaves."""
    rft_file: bool = False
    """Take RFT data from the .RFT file among them, as ERT does."""
    rft_density: NonNegativeFloat | None = None
    """In kg/m³, to correct that file's pressures to the gauge's depth. By default it comes from the run's
    deck. With 0 a pressure is the cell's own, as in ERT."""
    date_order: DateOrder | None = None
    """How to read 01/02/2003 in responses.csv, if no other date there shows it."""
    decimal: DecimalMark | None = None
    """The decimal mark of 1,234 in responses.csv, if nothing else there shows it."""
    grid: Box | InputFile | None = None
    """The cells, for fields and seismic data: a box, or an EGRID or GRDECL file."""
    all_cells: bool = False
    """Give fields a value in the inactive cells of the grid file too, for runs that set their own ACTNUM."""
    refcase: InputFile | None = None
    """The SMSPEC file of an earlier run, for observations that need the start, report steps or history."""
    report_dates: InputFile | None = None
    """In place of `refcase`, a file with the start and then each report date, one a line."""
    ert: ErtConventions | None = None
    """Gives scripts that were written for ERT its parameters.json, parameters.txt and variables."""
    keep_output: bool = False
    """Keep the folder and the log of successful runs too."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if bool(self.run) == bool(self.steps):
            raise ValueError("give either `run` or `steps`")
        if self.refcase and self.report_dates:
            raise ValueError("give either `refcase` or `report_dates`")
        if self.rft_file and not self.eclipse_output:
            raise ValueError("`rft_file` needs `eclipse_output`")
        if self.rft_density is not None and not self.rft_file:
            raise ValueError("`rft_density` needs `rft_file`")
        if self.fields and not self.grid:
            raise ValueError("`fields` need a `grid`")
        for name in (
            [] if self.ert else [*self.templates, *GeneralData(self.general_data, CommandModel()).names]
        ):
            if str(Path(name)) in (PARAMETERS, FIELDS, REQUEST, RESPONSES, STATES):
                raise ValueError(f"{name} already has a meaning in the run's folder")
        return self

    def describe(self) -> CommandModel:
        return replace(self._model)

    @cached_property
    def _model(self) -> CommandModel:
        kind = RftModel if self.rft_file else CommandModel
        model = kind(makes=frozenset(name for name, each in self.fields.items() if each.first_run))
        model.dates_series = bool(self.eclipse_output or self.general_data)
        if isinstance(self.grid, Box):
            model.grid = Grid.regular(self.grid.shape, self.grid.cell_size, self.grid.top)
        elif self.grid:
            model.grid, model.corners = read_grid_file(self.grid, self.all_cells)
        if self.refcase:
            model.reference = reference = read_reference(self.refcase)
            model.start, model.report_times = reference.start, reference.report_times
        elif self.report_dates:
            dates = read_dates(self.report_dates)
            model.start, model.report_times = dates[0], dates[1:]
        return model

    @property
    def _grid(self) -> Grid:
        assert self._model.grid is not None
        return self._model.grid

    @property
    def _chain(self) -> list[Step]:
        return [*self.steps] or [Program(run=self.run)]

    @property
    def _general(self) -> GeneralData:
        return GeneralData(self.general_data, self._model)

    def version(self) -> str:
        place = self._before_runs()
        return ", ".join(dict.fromkeys(filter(None, (step.version(place) for step in self._chain))))

    def files(self) -> list[Path]:
        place = self._before_runs()
        sources = [source for step in self._chain for source in step.sources(place)]
        own = [path for source in sources for path in dependencies.read_by_step(source, place.case)]
        declared = [path for pattern in self.depends_on for path in dependencies.matches(pattern, place.case)]
        history = sorted(self.refcase.parent.glob(f"{self.refcase.stem}.*UNSMRY")) if self.refcase else []
        return list(dict.fromkeys([*super().files(), *own, *declared, *history]))

    def check(self, inputs: Inputs, request: Request) -> None:
        if faults := list(dict.fromkeys(self._faults(inputs, request))):
            raise InputError(faults)

    def _faults(self, inputs: Inputs, request: Request) -> Iterator[Fault]:
        place, templated = self._before_runs(), set(map(Path, self.templates))
        for number, step in enumerate(self._chain):
            for message in step.faults(place, None if number else templated):
                yield Fault(message, setting=f"steps.{number}" if self.steps else "run")
        for pattern in self.depends_on:
            if not dependencies.matches(pattern, place.case):
                yield Fault(f"no file matches {pattern}", setting="depends_on")
        yield from self._template_faults(inputs)
        for name, field in self.fields.items():
            for message in field.faults(name, fields_of(inputs).get(name)):
                yield Fault(message, setting=f"fields.{name}")
        yield from (Fault(message, setting="general_data") for message in self._general.faults(request))
        if stale := templated & set(map(Path, self._general.names)) if not self.ert else None:
            yield Fault(f"{min(stale)} is both a template and an output", setting="general_data")

    def _template_faults(self, inputs: Inputs) -> Iterator[Fault]:
        for template in self.templates.values():
            yield from template_faults(template, inputs, {*RUN_NAMES, *self.defines})

    def prepare(self, shared: Path, inputs: Inputs, request: Request) -> None:
        dependencies.record(self.files(), shared)

    def write_inputs(self, run: Run) -> None:
        self._write(run, self._workplace(run, "."))

    def _write(self, run: Run, place: Workplace) -> None:
        scalars, fields = scalars_of(run.inputs), fields_of(run.inputs)
        write_request(place.folder / REQUEST, run.request)
        if self.ert:
            self.ert.write_parameters(place.folder, scalars)
            scalars = with_whole_numbers(scalars)
        else:
            (place.folder / PARAMETERS).write_text(json.dumps(scalars) + "\n")
        for name in self.fields.keys() & fields.keys():
            self.fields[name].write(place, name, fields.pop(name), self._grid)
        if fields:
            write_archive(place.folder / FIELDS, fields)
        texts = {name: str(value) for name, value in scalars.items()}
        defined = {name: place.text(filled(text, texts)) for name, text in self.defines.items()}
        for name, template in self.templates.items():
            write_template(template, place.target(name), {**place.names, **defined, **texts}, bool(self.ert))

    def simulate(self, run: Run) -> Result:
        dependencies.verify(self.files(), run.shared)
        if fault := next(self._template_faults(run.inputs), None):
            raise SimulationError(str(fault), retry=False)
        place = self._workplace(run, self.ert.runpath if self.ert else ".")
        if self.ert:
            self.ert.link_surroundings(run.folder, place)
        self._write(run, place)
        # By the disk's clock, which a node's may differ from.
        started = (place.folder / REQUEST).stat().st_mtime
        try:
            self._execute(place, self._parameter_files(run.inputs, place))
        finally:
            dependencies.verify(self.files(), run.shared)
        for path in self._outputs(place):
            refuse_stale(path, started)
        lacking = sorted(self._model.makes - run.inputs.keys())
        made = {name: self.fields[name].made(place, name, self._grid) for name in lacking}
        # A forecast lists as left out what its runs do not give, such as an RFT.
        empty = {key: Series(at, np.empty(0)) for key, at in run.request.series.items() if not len(at)}
        return Result(empty | self._series(run, place), *self._states(run, place), made=made)

    def _parameter_files(self, inputs: Inputs, place: Workplace) -> list[Path]:
        """The templates and the fields' files in which this run got its parameters."""
        names = [field.file for name, field in self.fields.items() if name in inputs]
        names += [
            name
            for name, template in self.templates.items()
            if any(found in inputs for _, found in placeholders(template_text(template)))
        ]
        return [place.path(name) for name in names]

    def _execute(self, place: Workplace, parameter_files: list[Path]) -> None:
        if self.run:
            Program(run=self.run).execute(replace(place, names={}))
        for number, step in enumerate(self.steps, 1):
            try:
                with sparing(parameter_files, step, number, place):
                    step.execute(place)
            except (SimulationError, OSError) as error:
                reason = str(error).replace(f"{place.folder}/", "")
                raise SimulationError(f"step {number}: {reason}", getattr(error, "retry", True)) from error

    def _before_runs(self) -> Workplace:
        return with_variables(Workplace(self.case_folder.absolute(), os.environ), self.environment)

    def _workplace(self, run: Run, subfolder: str) -> Workplace:
        # Scripts make their fields in iteration 0, so a run that is given them must not pass for one.
        iteration = max(run.iteration, 1) if self._model.makes & run.inputs.keys() else run.iteration
        names = {MEMBER: "0" if isinstance(run.member, str) else str(run.member), ITERATION: str(iteration)}
        (folder := run.folder.absolute() / filled(subfolder, names)).mkdir(parents=True, exist_ok=True)
        names[FOLDER] = str(folder)
        marks = {
            "SEISMATCH_MEMBER": str(run.member),
            "SEISMATCH_ITERATION": str(iteration),
            "PWD": str(folder),
        }
        marks |= {variable: names[name] for variable, name in VARIABLES.items() if self.ert}
        place = Workplace(self.case_folder.absolute(), os.environ | marks, folder, names)
        return with_variables(place, self.environment)

    def _outputs(self, place: Workplace) -> Iterator[Path]:
        yield from map(place.path, (RESPONSES, STATES, *self._general.names))
        if self.eclipse_output:
            base = output_base(place.path(self.eclipse_output))
            yield from (base.with_name(f"{base.name}.{suffix}") for suffix in ECLIPSE_RESULTS)

    def _series(self, run: Run, place: Workplace) -> dict[str, Series]:
        # A forecast asks for no dates, and takes what there is.
        forecasts = not any(map(len, [run.request.state_times, *run.request.series.values()]))
        general = self._general.left(run.request.series, place) if forecasts else {}
        series = self._general.series({**run.request.series, **general}, place)
        summary = SummaryFiles.at(place.path(self.eclipse_output)) if self.eclipse_output else None
        if summary and self.eclipse_output and self.rft_file:
            stated, of_deck = self.rft_density, RftDensities(place.path(self.eclipse_output))
            density = of_deck.at if stated is None else lambda *_: stated
            series = (
                rft_series(rft_path(summary.base), run.request.series, self._model.grid, density) | series
            )
        others = {key: times for key, times in run.request.series.items() if key not in series}
        if summary and forecasts:
            series |= summary.series(dict.fromkeys([*summary.main_keys, *others], run.request.state_times))
        elif summary and others:
            series |= summary.series(others)
        tabled = run.request.series.keys() - series.keys()
        try:
            return read_responses(place.path(RESPONSES), tabled, self.date_order, self.decimal) | series
        except SimulationError:
            # With nothing asked of it, the file is only for plots.
            if tabled and (not summary or place.path(RESPONSES).exists()):
                raise
            return series

    def _states(self, run: Run, place: Workplace) -> tuple[dict[str, Array], Array | None]:
        if not len(run.request.state_times):
            return {}, None
        if self.eclipse_output and not place.path(STATES).exists():
            return restart_states(place.path(self.eclipse_output), run.request.state_times, self._grid)
        return read_states(place.path(STATES))
