"""What every simulator of Eclipse decks shares: one member's deck in, its results out."""

import json
import re
import shutil
from abc import abstractmethod
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import BeforeValidator, Field

from seismatch.api import (
    Array,
    Fault,
    InputError,
    InputFile,
    Inputs,
    Request,
    Result,
    Run,
    Simulator,
    StudyError,
)
from seismatch_adapters.eclipse.agreement import differences, history_differences, history_vectors
from seismatch_adapters.eclipse.arrays import write_array
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.dependents import Following, followers, stated_cells
from seismatch_adapters.eclipse.edits import Edit, KeywordName
from seismatch_adapters.eclipse.effects import merged_faults, why_no_effect
from seismatch_adapters.eclipse.fields import (
    Placement,
    Winner,
    buried_templates,
    field_faults,
    is_region,
    with_layers_copied_down,
)
from seismatch_adapters.eclipse.flat_file import write_flat
from seismatch_adapters.eclipse.keywords import BOX_EDITS, REGION_EDITS, home_section
from seismatch_adapters.eclipse.model import DeckModel
from seismatch_adapters.eclipse.output import Output
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.reporting import with_reports
from seismatch_adapters.eclipse.series import Responses
from seismatch_adapters.eclipse.syntax import filled, placeholders
from seismatch_adapters.eclipse.timeline import Timeline
from seismatch_adapters.eclipse.vectors import Vector
from seismatch_adapters.eclipse.wells import Wells

DECK, CELLS, CENTRES, HISTORIES = "deck.json", "active.npy", "centres.npy", "histories.json"
DISAGREES = "the simulator reads the deck otherwise than seismatch does, so results would be wrong. It has"
FIELD_VECTORS = ("FOPR", "FWPR", "FGPR", "FOPT", "FWPT", "FGPT", "FWIR", "FGIR", "FPR")
WELL_VECTORS = ("WOPR", "WWPR", "WGPR", "WWIR", "WGIR", "WBHP")


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


Edits = Annotated[
    list[Edit], Field(min_length=1), BeforeValidator(_listed, json_schema_input_type=Edit | list[Edit])
]


class DeckSimulator(Simulator):
    operational: ClassVar[frozenset[str]] = frozenset({"keep_output"})
    binary_fields: ClassVar[bool] = False
    promises_densities: ClassVar[bool] = False
    """Whether its restart files are known to hold them. They are passed on wherever a run gives them."""
    stacks_layers: ClassVar[bool] = False
    """Whether the program lays each layer of blocks right on the next, whatever TOPS says."""

    deck: InputFile
    """The .DATA file. It and its includes are only read."""
    edits: dict[str, Edits] = {}
    """For each scalar that has no `<NAME>` in the deck, the place or the list of places where it goes."""
    dependents: dict[KeywordName, Following] = {}
    """Properties that follow a field where the deck does not derive them, such as `{NTG: PORO}`.
    PERMY and PERMZ follow a PERMX field unless they are given `none`."""
    overwritten: dict[KeywordName, Winner] = {}
    """For a field that later keywords of the deck overwrite in some cells, which of the two holds there."""
    forecast: InputFile | None = None
    """SCHEDULE keywords that follow the deck's own. `seismatch forecast` sets it."""
    keep_output: bool = False
    """Keep each run's folder, with its deck and all that the simulator wrote."""

    @abstractmethod
    def execute(self, deck: Deck, file: Path) -> None:
        """Run the member's deck, which has been written to that file. Raise SimulationError if it fails."""

    def read_deck(self) -> Deck:
        """A subclass may change the deck here, before anything else sees it."""
        return Deck.read(self.deck)

    def adapted(self, deck: Deck) -> Deck:
        """A member's deck, with what this program needs in order to do as the deck says."""
        return deck

    def densities(self, output: Output, state: dict[str, Array]) -> dict[str, Array]:
        """As restart arrays, if those in `state` lack them and the program can work them out."""
        return {}

    @cached_property
    def _history(self) -> Deck:
        return self.read_deck()

    def _continued(self, deck: Deck) -> Deck:
        return deck.continued(self.forecast) if self.forecast else deck

    @cached_property
    def _model(self) -> DeckModel:
        model = DeckModel(self._continued(self._history), self.edits, self.overwritten, self.stacks_layers)
        if model.states and not self.promises_densities:
            model.states -= {"oil_density", "water_density", "gas_density"}
        return model

    def describe(self) -> DeckModel:
        return self._model

    def files(self) -> list[Path]:
        return list(dict.fromkeys([*super().files(), *self._continued(self._history).files]))

    def forecasting(self, schedule: Path) -> Self:
        settings = self.model_dump(exclude_unset=True) | {"forecast": schedule.absolute()}
        return self.model_validate(settings, context={"case": self.case_folder})

    def check(self, inputs: Inputs, request: Request) -> None:
        whole, scalars = self._continued(self._history), _scalars(inputs)
        templates = [found for keyword in whole.keywords for found in placeholders(keyword)]
        known = ", ".join(list(scalars)[:10]) or "none"
        faults = [
            Fault(f"<{name}> is no scalar parameter; the case has {known}", place)
            for name, place in templates
            if name not in scalars
        ]
        factors = {dependent.factor_name for dependent in self.dependents.values() if dependent} - {""}
        for name in sorted(scalars.keys() - {name for name, _ in templates} - self.edits.keys() - factors):
            advice = f"write <{name}> in the deck, or say where it goes under `edits`"
            faults.append(Fault(f"the parameter {name} reaches no file: {advice}"))
        for name in sorted((self.edits.keys() | factors) & scalars.keys()):
            if isinstance(scalars[name], str):
                faults.append(
                    Fault(f"the parameter {name} is text, so it can only stand as <{name}> in the deck")
                )
        faults = faults or list(self._field_faults(inputs))
        if faults := faults or list(self._scalar_faults(whole, inputs, factors)):
            raise InputError(faults)

    def _scalar_faults(self, whole: Deck, inputs: Inputs, factors: set[str]) -> Iterator[Fault]:
        """A scalar must make a difference to what the simulator uses, for one of a few other values."""
        scalars, grid = _scalars(inputs), self._model.grid
        chosen = whole.chosen(scalars)
        active = grid.active.ravel() if grid else np.ones(np.prod(chosen.shape), bool)
        accepted = [name for name, winner in self.overwritten.items() if winner == "deck"]
        yield from merged_faults(chosen)
        templated = {name for keyword in chosen.keywords for name, _ in placeholders(keyword)}
        for name in sorted(
            (templated | self.edits.keys()) & scalars.keys() - whole.choosing_scalars - factors
        ):
            if isinstance(scalars[name], str):
                continue
            # Other scalars' edits take time, and matter only where they could undo this one's.
            pairs = [(n, e) for n, edits in self.edits.items() for e in edits if n in scalars]
            own = self.edits.get(name, [])
            rivals = {n for n, e in pairs if name in templated or any(map(e.may_overlap, own))}
            value, used = scalars[name], {n: scalars[n] for n in (rivals | templated) & scalars.keys()}
            deck = self._with_scalars(chosen, used)
            for other in (1.01 * value + 0.01, 0.1 * value - 0.01, 10 * value + 1):
                try:
                    changed = self._with_scalars(chosen, used | {name: other})
                    reason = why_no_effect(deck, changed, active, accepted)
                except InputError:
                    # It stands where only some values fit, such as in a box.
                    reason = None
                if not reason:
                    break
            if reason:
                setting = f"edits.{name}" if name in self.edits else ""
                yield Fault(f"the parameter {name} has no effect: {reason[0]}", reason[1], setting)

    def unproven_scalars(self, inputs: Inputs) -> set[str]:
        """`check` follows the rock's arrays and multipliers, in GRID and EDIT, to what the simulator uses."""
        rock, keywords = ("GRID", "EDIT"), self._continued(self._history).keywords

        def is_followed(name: str, section: str) -> bool:
            changes_arrays = section in rock and name in BOX_EDITS | REGION_EDITS
            return changes_arrays or home_section(name) in rock or name in ("MULTFLT", "MULTREGT")

        uses = [(name, is_followed(k.name, k.section)) for k in keywords for name, _ in placeholders(k)]
        uses += [(name, is_followed(e.keyword, "")) for name, edits in self.edits.items() for e in edits]
        return {name for name, _ in uses if name in inputs} - {name for name, followed in uses if followed}

    def _field_faults(self, inputs: Inputs) -> Iterator[Fault]:
        deck = self._completed(self._continued(self._history), inputs)
        names = {name.upper() for name in inputs.keys() - _scalars(inputs).keys()}
        # The true run of a twin may have no fields.
        if not names:
            return
        for name, dependent in self.dependents.items():
            if dependent and (dependent.follows not in names or name in names):
                message = f"{dependent.follows} must be a field of the case, and {name} must not"
                raise InputError(message, setting=f"dependents.{name}")
            if dependent and (factor := dependent.factor_name) and factor not in _scalars(inputs):
                raise InputError(f"the factor {factor} is no scalar parameter", setting=f"dependents.{name}")
        properties, active = Properties(deck), self._model.needed_grid().active.ravel()
        for name, field in self._fields(self._history, deck, inputs, active)[0].items():
            if name not in names and name not in self.dependents:
                continue
            winner = self.overwritten.get(name)
            yield from field_faults(properties, name, field, active, winner)
            yield from buried_templates(self._model.properties, name, field, active, winner)
            for scalar, edits in self.edits.items():
                if winner != "deck" and any(e.keyword == name and e.operation == "set" for e in edits):
                    message = f"the field {name} would replace what {scalar} sets; let it multiply or add"
                    yield Fault(message, setting=f"edits.{scalar}")

    def prepare(self, shared: Path, inputs: Inputs, request: Request) -> None:
        """Members start from this copy, so that a change to the user's deck cannot reach half of them."""
        self._history.save(shared / DECK)
        np.save(shared / CELLS, self._active())
        np.save(shared / CENTRES, self._centres())
        (shared / HISTORIES).write_text(json.dumps(sorted(self._model.histories_read)))

    def _active(self) -> Array:
        return self._model.grid.active.ravel() if self._model.grid else np.array([], bool)

    def _centres(self) -> Array:
        return self._model.grid.centres if self._model.grid else np.empty((0, 3))

    def _uses_cells(self, inputs: Inputs, request: Request) -> bool:
        """Whether the results depend on our reading of the grid and the cell arrays."""
        edits_arrays = any(home_section(edit.keyword) for edits in self.edits.values() for edit in edits)
        return edits_arrays or bool(len(request.state_times) or inputs.keys() - _scalars(inputs).keys())

    def write_inputs(self, run: Run) -> None:
        """The deck keeps its own SUMMARY and restart requests."""
        self._write(run.folder, *self._placed(run))

    def simulate(self, run: Run) -> Result:
        deck, placement = self._placed(run)
        active, surveys = placement.active, run.request.state_times
        responses = Responses(
            deck, self._keys(deck, run.request), active.reshape(deck.shape[::-1]) if len(active) else None
        )
        # Later iterations differ from the prior only in values.
        compares = run.iteration <= 0 and (run.shared / CENTRES).exists()
        recorded = (
            history_vectors(responses, json.loads((run.shared / HISTORIES).read_text())) if compares else []
        )
        start = [responses.timeline.start] if responses.needs_initial_state else []
        deck = with_reports(deck, responses.requests(recorded), np.array([*start, *surveys], "datetime64[s]"))
        file = self._write(run.folder, deck, placement)
        self.execute(deck, file)
        output = Output(file.with_suffix(""), deck)
        series = responses.read(output)
        states = output.states(surveys, active, self.densities) if len(surveys) else ({}, None)
        if compares:
            centres = np.load(run.shared / CENTRES) if self._uses_cells(run.inputs, run.request) else None
            found = [*differences(output, active, centres)]
            if found := found + list(history_differences(output, responses, recorded)):
                raise StudyError(f"{DISAGREES} {found[0]}")
        return Result(series, *states)

    def _placed(self, run: Run) -> tuple[Deck, Placement]:
        if (run.shared / DECK).exists():
            deck, active = Deck.load(run.shared / DECK, self.deck.parent), np.load(run.shared / CELLS)
        else:
            deck, active = self._history, self._active()
        return self._member(self._continued(deck), run.inputs, active)

    def _member(self, unfilled: Deck, inputs: Inputs, active: Array) -> tuple[Deck, Placement]:
        deck = self._completed(unfilled, inputs)
        for keyword in deck.keywords:
            for name, place in placeholders(keyword):
                raise InputError(f"<{name}> has no value; a twin gives it one under `values`", place)
        fields, winners = self._fields(unfilled, deck, inputs, active)
        for name in fields:
            if is_region(name) and (np.nan_to_num(fields[name]) % 1).any():
                raise StudyError(
                    f"the field {name} holds region numbers, so it needs a prior of whole numbers"
                )
        placement = Placement(deck, active, self.binary_fields)
        return self.adapted(placement.place(fields, winners)), placement

    def _completed(self, deck: Deck, inputs: Inputs) -> Deck:
        """With this member's files and scalars, and with every layer spelt out."""
        scalars = _scalars(inputs)
        for name in sorted(deck.choosing_scalars - scalars.keys()):
            raise InputError(f"<{name}> has no value; a twin gives it one under `values`", str(self.deck))
        return with_layers_copied_down(self._with_scalars(deck.chosen(scalars), scalars))

    def _with_scalars(self, deck: Deck, scalars: Mapping[str, float]) -> Deck:
        deck = deck.with_keywords(filled(keyword, scalars) for keyword in deck.keywords)
        edits = [(name, edit) for name, own in self.edits.items() if name in scalars for edit in own]
        # Records are numbered as in the user's deck, and an edit by name may add some.
        for name, edit in sorted(edits, key=lambda pair: not isinstance(pair[1].record, int)):
            try:
                deck = edit.apply(deck, scalars[name])
            except InputError as error:
                raise InputError(f"{name}: {error}", setting=f"edits.{name}") from error
        return deck

    def _fields(
        self, unfilled: Deck, deck: Deck, inputs: Inputs, active: Array
    ) -> tuple[dict[str, Array], dict[str, Winner]]:
        """For every cell of the box, with the properties that follow them. Also `overwritten` for all."""
        fields, scalars = {}, _scalars(inputs)
        for name in sorted(inputs.keys() - scalars.keys()):
            fields[name.upper()] = np.full(len(active), np.nan)
            fields[name.upper()][active] = inputs[name]
        if not fields:
            return {}, {}
        edits = [edit for name, own in self.edits.items() if name in scalars for edit in own]
        stated = stated_cells(unfilled.chosen(scalars), edits, active)
        more = followers(Properties(deck), fields, self.dependents, self.overwritten, scalars, active, stated)
        unasked: dict[str, Winner] = {name: "field" for name in more if name not in self.dependents}
        return fields | more, unasked | self.overwritten

    def _keys(self, deck: Deck, request: Request) -> dict[str, Array]:
        """With the times at which each is observed."""
        keys = dict(request.series)
        if self.forecast:
            wells = Wells(deck, Timeline.of(deck)).wells
            main = [*FIELD_VECTORS, *(f"{vector}:{well}" for well in wells for vector in WELL_VECTORS)]
            no_times = np.array([], "datetime64[s]")
            keys = {key: no_times for key in main if Vector.parse(key).phases <= deck.phases} | keys
        return keys

    def _write(self, folder: Path, deck: Deck, placement: Placement) -> Path:
        file = folder / (re.sub(r"[^A-Z0-9_]", "_", self.deck.stem.upper())[:60] + ".DATA")
        write_flat(deck, file)
        for keyword in deck.keywords:
            if keyword.attachment:
                shutil.copyfile(keyword.attachment, folder / keyword.first().text(1))
        for name, (array, values) in placement.imports.items():
            write_array(folder / name, array, values)
        return file


def _scalars(inputs: Inputs) -> dict[str, Any]:
    """Numbers, and texts."""
    return {name: v if isinstance(v, str) else float(v) for name, v in inputs.items() if not np.ndim(v)}
