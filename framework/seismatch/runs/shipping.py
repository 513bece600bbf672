"""How a component and a request travel to another process."""

import io
import json
import pickle
import sys
from dataclasses import dataclass
from importlib import import_module
from importlib.machinery import PathFinder
from operator import attrgetter
from pathlib import Path
from typing import Any

import cloudpickle
import numpy as np

from seismatch.api import Component, InputError, Request, Simulator, StudyError
from seismatch.case.environment import Environment, revealed
from seismatch.case.plugin_files import import_file
from seismatch.runs.tasks import Workload


@dataclass(frozen=True)
class Reference:
    """A named component, as plain text in which the values of `${NAME}` are concealed."""

    module: str
    name: str
    settings: str
    case: str
    file: str | None = None

    @classmethod
    def to(
        cls, component: Component, environment: Environment, source: Path | str | None = None
    ) -> "Reference":
        kind = type(component)
        file = str(source.absolute()) if isinstance(source, Path) else None
        settings = json.dumps(environment.concealed_settings(json.loads(_settings(component))))
        case = str(component.case_folder.absolute())
        return cls(kind.__module__, kind.__qualname__, settings, case, environment.concealed(file))

    def build(self) -> Any:
        if file := revealed(self.file):
            import_file(Path(file))
        try:
            module = import_module(self.module)
        except ModuleNotFoundError as error:
            if self.file and error.name == self.module:
                raise StudyError(
                    f"{file}, or a module that it imports, has changed since the study started"
                ) from error
            raise
        if "<locals>" in self.name:
            kind = next(k for k in module.seismatch_simulators().values() if k.__qualname__ == self.name)
        else:
            kind = attrgetter(self.name)(module)
        return kind.model_validate(revealed(json.loads(self.settings)), context={"case": Path(self.case)})


def pack_simulator(workload: Workload) -> Reference | bytes:
    simulator = workload.simulator
    if workload.source is None or type(simulator).__module__ == "__main__":
        return _pickled(simulator, workload.environment)
    reference = Reference.to(simulator, workload.environment, workload.source)
    try:
        arrives = json.loads(_settings(reference.build()))
    except ValueError as error:
        raise InputError(f"simulator {reference.name} refuses its own settings as JSON: {error}") from error
    if changed := [
        key for key, value in json.loads(_settings(simulator)).items() if arrives.get(key) != value
    ]:
        raise InputError(
            f"simulator {reference.name} changes {', '.join(changed)} each time it is validated, "
            "so its workers would get another value; convert it where it is used instead"
        )
    return reference


def pack_request(request: Request) -> dict[str, Any]:
    def seconds(times: Any) -> list[int]:
        return np.asarray(times, "datetime64[s]").astype(np.int64).tolist()

    series = {key: seconds(times) for key, times in request.series.items()}
    gauges = {"from_states": dict(request.from_states)} if request.from_states else {}
    return {"series": series, "state_times": seconds(request.state_times), **gauges}


def unpack_request(packed: dict[str, Any]) -> Request:
    series = {key: np.array(times, "datetime64[s]") for key, times in packed["series"].items()}
    return Request(series, np.array(packed["state_times"], "datetime64[s]"), packed.get("from_states", {}))


def _settings(component: Component) -> str:
    return component.model_dump_json(round_trip=True, by_alias=True, exclude_unset=True)


def unpickled(packed: bytes) -> Simulator:
    class Revealing(pickle.Unpickler):
        def persistent_load(self, concealed: Any) -> str:
            return revealed(concealed)

    return Revealing(io.BytesIO(packed)).load()


def _pickled(simulator: Simulator, environment: Environment) -> bytes:
    module = sys.modules.get(type(simulator).__module__)
    if module and module.__name__ != "__main__" and not PathFinder.find_spec(module.__name__.split(".")[0]):
        # Loaded from a path, so a worker could not import it by name.
        cloudpickle.register_pickle_by_value(module)

    class Concealing(cloudpickle.Pickler):
        def persistent_id(self, value: object) -> str | None:
            return (
                concealed
                if type(value) is str and (concealed := environment.concealed(value)) != value
                else None
            )

    try:
        Concealing(packed := io.BytesIO()).dump(simulator)
        return packed.getvalue()
    except Exception as error:
        raise InputError(
            f"simulator {type(simulator).__name__} cannot be sent to a worker: {error}. "
            "Open files and connections inside `simulate`, or set `in_process`"
        ) from error
