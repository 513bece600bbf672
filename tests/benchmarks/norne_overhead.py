"""The CPU time that seismatch spends on one member of cases/norne, outside Flow.

NORNE_DECK=... python tests/benchmarks/norne_overhead.py

The deck is written whole. The results that are read come from a run of four one-day steps, each with a
survey, so the summary file is shorter than a whole run's.
"""

import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from seismatch.api import Request, Run, SimulationError
from seismatch.case.loading import load_case, read_document
from seismatch.study.plan import make_plan
from seismatch_adapters.eclipse import Flow
from seismatch_adapters.eclipse.output import Output
from seismatch_adapters.eclipse.syntax import Keyword
from seismatch_adapters.eclipse.vectors import Vector

CASE = Path(__file__).parents[2] / "cases/norne"


class NotRun(Flow):
    def execute(self, deck, file):
        raise SimulationError("only its inputs are wanted")


class FourDays(Flow):
    def read_deck(self):
        deck = super().read_deck()
        first = next(n for n, keyword in enumerate(deck.keywords) if keyword.name == "DATES")
        steps = Keyword.of("TSTEP", " 4*1 /", section="SCHEDULE")
        return deck.with_keywords([*deck.keywords[:first], steps])


@contextmanager
def timed(label, seconds):
    start = time.process_time()
    yield
    seconds[label] = time.process_time() - start


def measure(folder):
    plan, seconds = make_plan(load_case(read_document(CASE))), {}
    settings = plan.case.simulator.model_dump() | {
        "arguments": ["--output-mode=none", "--enable-terminal-output=false"]
    }
    inputs, request, grid = plan.centre, plan.data.request, plan.model.grid
    plan.case.simulator.prepare(folder, inputs, request)
    with timed("writing the deck", seconds), suppress(SimulationError):
        NotRun.model_validate(settings).simulate(Run(0, 0, inputs, request, folder, folder))

    short, output = FourDays.model_validate(settings), folder / "short"
    output.mkdir()
    model = short.describe()
    series = {f"WOPR:{well}": model.report_times for well in model.wells}
    short.simulate(Run(0, 0, inputs, Request(series, model.report_times), output, output))
    with timed("reading the results", seconds):
        results = Output(output / short.deck.stem, model.deck)
        results.series({key: Vector.parse(key) for key in series}, series)
        states, _ = results.states(model.report_times, grid.active.ravel())
    with timed("rock physics", seconds):
        elastic = plan.case.component("rock_physics").elastic({**states, "depth": grid.centres[:, 2]})
    surveys = elastic["impedance"]
    reduced = plan.case.component("reduction").fit(grid.active, surveys[0], np.full(grid.size, 1e5))
    with timed("wavelets", seconds):
        for survey in surveys:
            reduced.apply(survey)
    return seconds


def figures():
    with tempfile.TemporaryDirectory() as name:
        seconds = measure(Path(name))
    parts = ", ".join(f"{label} {value:.2f}" for label, value in seconds.items())
    return [("added to a Norne run, s of CPU", sum(seconds.values()), f"({parts}); target under 2")]


if __name__ == "__main__":
    print(*figures()[0])
