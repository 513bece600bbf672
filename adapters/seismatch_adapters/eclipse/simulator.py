"""What every simulator of Eclipse decks shares: one member's deck in, its results out."""

import re
import shutil
from abc import abstractmethod
from collections.abc import Iterator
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
    Settings,
    Simulator,
)
from seismatch_adapters.eclipse.arrays import write_array
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.edits import Edit, KeywordName
from seismatch_adapters.eclipse.fields import Placement, Winner, buried_templates, define, field_faults
from seismatch_adapters.eclipse.model import DeckModel
from seismatch_adapters.eclipse.output import Output
from seismatch_adapters.eclipse.properties import Properties
from seismatch_adapters.eclipse.reporting import with_reports
from seismatch_adapters.eclipse.syntax import filled, placeholders
from seismatch_adapters.eclipse.timeline import Timeline
from seismatch_adapters.eclipse.vectors import Vector
from seismatch_adapters.eclipse.wells import Wells

DECK, CELLS = "deck.json", "active.npy"
FIELD_VECTORS = ("FOPR", "FWPR", "FGPR", "FOPT", "FWPT", "FGPT", "FWIR", "FGIR", "FPR")
WELL_VECTORS = ("WOPR", "WWPR", "WGPR", "WWIR", "WGIR", "WBHP")


class Dependent(Settings):
    """A cell property that follows a field."""

    follows: KeywordName
    """The field."""
    factor: float | str | None = None
    """A number or a scalar's name. By default each cell keeps the ratio that it has in the deck."""


def _listed(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _following(value: Any) -> Any:
    return {"follows": value} if isinstance(value, str) else value


Edits = Annotated[
    list[Edit], Field(min_length=1), BeforeValidator(_listed, json_schema_input_type=Edit | list[Edit])
]
Following = Annotated[Dependent, BeforeValidator(_following, json_schema_input_type=str | Dependent)]


class DeckSimulator(Simulator):
    operational: ClassVar[frozenset[str]] = frozenset({"keep_output"})
    binary_fields: ClassVar[bool] = False

    deck: InputFile
    """The .DATA file. It and its includes are only read."""
    edits: dict[str, Edits] = {}
    """For each scalar that has no `<NAME>` in the deck, the place or the list of places where it goes."""
    dependents: dict[KeywordName, Following] = {}
    """Properties that follow a field where the deck does not derive them, such as `{PERMY: PERMX}`."""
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

    @cached_property
    def _history(self) -> Deck:
        return self.read_deck()

    def _continued(self, deck: Deck) -> Deck:
        return deck.continued(self.forecast) if self.forecast else deck

    @cached_property
    def _model(self) -> DeckModel:
        return DeckModel(self._continued(self._history), self.edits, self.overwritten)

    def describe(self) -> DeckModel:
        return self._model

    def files(self) -> list[Path]:
        return list(dict.fromkeys([*super().files(), *self._continued(self._history).files]))

    def forecasting(self, schedule: Path) -> Self:
        settings = self.model_dump(exclude_unset=True) | {"forecast": schedule.absolute()}
        return self.model_validate(settings, context={"case": self.case_folder})

    def check(self, inputs: Inputs, request: Request) -> None:
        model = self._model
        scalars = _scalars(inputs)
        templates = [found for keyword in model.deck.keywords for found in placeholders(keyword)]
        known = ", ".join(list(scalars)[:10]) or "none"
        faults = [
            Fault(f"<{name}> is no scalar parameter; the case has {known}", place)
            for name, place in templates
            if name not in scalars
        ]
        factors = {_factor_name(dependent) for dependent in self.dependents.values()} - {""}
        for name in sorted(scalars.keys() - {name for name, _ in templates} - self.edits.keys() - factors):
            advice = f"write <{name}> in the deck, or say where it goes under `edits`"
            faults.append(Fault(f"the parameter {name} reaches no file: {advice}"))
        if faults := faults or list(self._field_faults(inputs)):
            raise InputError(faults)

    def _field_faults(self, inputs: Inputs) -> Iterator[Fault]:
        deck = self._with_scalars(self._model.deck, inputs)
        names = {name.upper() for name in inputs.keys() - _scalars(inputs).keys()}
        # The true run of a twin may have no fields.
        if not names:
            return
        for name, dependent in self.dependents.items():
            if dependent.follows not in names or name in names:
                message = f"{dependent.follows} must be a field of the case, and {name} must not"
                raise InputError(message, setting=f"dependents.{name}")
            if (factor := _factor_name(dependent)) and factor not in _scalars(inputs):
                raise InputError(f"the factor {factor} is no scalar parameter", setting=f"dependents.{name}")
        properties, active = Properties(deck), self._model.needed_grid().active.ravel()
        for name, field in self._fields(deck, inputs, active).items():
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

    def _active(self) -> Array:
        return self._model.grid.active.ravel() if self._model.grid else np.array([], bool)

    def write_inputs(self, run: Run) -> None:
        """The deck keeps its own SUMMARY and restart requests."""
        self._write(run, *self._placed(run))

    def simulate(self, run: Run) -> Result:
        deck, placement = self._placed(run)
        vectors = self._vectors(deck, run.request)
        deck = with_reports(deck, vectors.values(), run.request.state_times)
        file = self._write(run, deck, placement)
        self.execute(deck, file)
        output = Output(file.with_suffix(""), deck)
        series = output.series(vectors, run.request.series)
        if not len(run.request.state_times):
            return Result(series)
        return Result(series, *output.states(run.request.state_times, placement.active))

    def _placed(self, run: Run) -> tuple[Deck, Placement]:
        if (run.shared / DECK).exists():
            deck, active = Deck.load(run.shared / DECK), np.load(run.shared / CELLS)
        else:
            deck, active = self._history, self._active()
        deck = self._with_scalars(self._continued(deck), run.inputs)
        for keyword in deck.keywords:
            for name, place in placeholders(keyword):
                raise InputError(f"<{name}> has no value; a twin gives it one under `values`", place)
        placement = Placement(deck, active, self.binary_fields)
        return placement.place(self._fields(deck, run.inputs, active), self.overwritten), placement

    def _with_scalars(self, deck: Deck, inputs: Inputs) -> Deck:
        scalars = _scalars(inputs)
        deck = deck.with_keywords(filled(keyword, scalars) for keyword in deck.keywords)
        for name, edits in self.edits.items():
            for edit in edits if name in scalars else ():
                try:
                    deck = edit.apply(deck, scalars[name])
                except InputError as error:
                    raise InputError(f"{name}: {error}", setting=f"edits.{name}") from error
        return deck

    def _fields(self, deck: Deck, inputs: Inputs, active: Array) -> dict[str, Array]:
        """For every cell of the box, with the properties that follow them."""
        fields = {}
        for name in sorted(inputs.keys() - _scalars(inputs).keys()):
            fields[name.upper()] = np.full(len(active), np.nan)
            fields[name.upper()][active] = inputs[name]
        for name, dependent in self.dependents.items():
            if dependent.follows not in fields:
                continue
            if dependent.factor is None:
                factor = self._ratio(Properties(deck), name, dependent.follows, active)
            else:
                factor = inputs[_factor_name(dependent)] if _factor_name(dependent) else dependent.factor
            fields[name] = fields[dependent.follows] * factor
        return fields

    def _ratio(self, properties: Properties, name: str, source: str, active: Array) -> Any:
        own, other = (define(properties, n, active, self.overwritten.get(n)).values for n in (name, source))
        if np.isnan((own + other)[active]).any():
            message = f"the deck gives no ratio of {name} to {source}, so state a factor"
            raise InputError(message, setting=f"dependents.{name}")
        return own / np.where(other == 0, np.nan, other)

    def _vectors(self, deck: Deck, request: Request) -> dict[str, Vector]:
        wells = Wells(deck, Timeline.of(deck))
        keys = list(request.series)
        if self.forecast:
            main = [*FIELD_VECTORS, *(f"{vector}:{well}" for well in wells.wells for vector in WELL_VECTORS)]
            keys += [key for key in main if Vector.parse(key).phases <= deck.phases]
        return {key: wells.vector(key) for key in keys}

    def _write(self, run: Run, deck: Deck, placement: Placement) -> Path:
        file = run.folder / (re.sub(r"[^A-Z0-9_]", "_", self.deck.stem.upper())[:60] + ".DATA")
        with file.open("w", encoding="utf-8", errors="surrogateescape") as stream:
            stream.writelines([*(keyword.text for keyword in deck.keywords), "END\n"])
        for keyword in deck.keywords:
            if keyword.attachment:
                shutil.copyfile(keyword.attachment, run.folder / keyword.first().text(1))
        for name, (array, values) in placement.imports.items():
            write_array(run.folder / name, array, values)
        return file


def _scalars(inputs: Inputs) -> dict[str, float]:
    return {name: float(value) for name, value in inputs.items() if not np.ndim(value)}


def _factor_name(dependent: Dependent) -> str:
    return dependent.factor.strip("<>") if isinstance(dependent.factor, str) else ""
