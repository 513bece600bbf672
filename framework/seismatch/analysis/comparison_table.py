"""The table of a comparison: a line for each figure and a column for each study."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from seismatch.analysis.findings import gather, pooled
from seismatch.analysis.labels import number, percent
from seismatch.analysis.scores import FIGURES, LOG_SCORE, CommonScores
from seismatch.analysis.verdict import ParameterFit, judge
from seismatch.api import Request
from seismatch.case.fingerprint import CONTENT, VERSION, differences, part
from seismatch.runs.repeating import changed_quantity
from seismatch.store.files import DamagedFileError
from seismatch.store.study import Study

PRIOR = "(prior)"
COMPARED_RUNS = 20


@dataclass(frozen=True)
class Line:
    figure: str
    subject: str
    values: dict[str, Any]
    """By study, and for `(prior)`."""
    shown: Callable[[Any], str] = number
    best: list[str] = field(default_factory=list)

    @property
    def title(self) -> str:
        return ": ".join(filter(None, (self.figure, self.subject)))

    def cell(self, label: str) -> str:
        return "–" if self.values.get(label) is None else self.shown(self.values[label])


def table_lines(
    studies: Mapping[str, Study], scores: Sequence[CommonScores], failed: Mapping[str, str]
) -> list[Line]:
    findings = {label: gather(study, study.iterations - 1) for label, study in studies.items()}
    summaries = {label: study.summary for label, study in studies.items()}
    status = {label: summary["status"] for label, summary in summaries.items()}
    lines = [
        Line("status", "", status | dict.fromkeys(failed, "failed"), str),
        Line("verdict", "", {label: judge(each).name for label, each in findings.items()}, str),
    ]
    for figure, kind in FIGURES.items():
        for each in scores:
            if histories := getattr(each, kind):
                last = {label: history[-1] for label, history in histories.items()}
                prior = next(iter(histories.values()))[0]
                best = _lowest(last) if figure == LOG_SCORE else []
                lines.append(Line(figure, each.title, {PRIOR: prior, **last}, best=best))
    parameters = {label: pooled(each.parameters) for label, each in findings.items()}
    lines += _parameter_lines(parameters, ranked=not list(model_notes(studies)))
    counts = {
        "members": {label: len(study.members()) for label, study in studies.items()},
        "iterations": {label: study.iterations - 1 for label, study in studies.items()},
        "simulations spent": {label: summary["simulations"] for label, summary in summaries.items()},
        "simulations reused": {label: summary["reused"] for label, summary in summaries.items()},
    }
    return lines + [Line(figure, "", values, "{:,}".format) for figure, values in counts.items()]


def model_notes(studies: Mapping[str, Study]) -> Iterator[str]:
    """What makes the spreads or the errors against the truth unfit to compare."""
    (name, first), *others = studies.items()
    for label, study in others:
        ours, theirs = first.manifest["fingerprint"], study.manifest["fingerprint"]
        if any(
            each.before and each.now
            for each in differences(part(ours, "simulator."), part(theirs, "simulator."))
            if each.key == VERSION or CONTENT in each.key
        ):
            yield f"{label}: another version of the simulator, or of its files, than {name}."
        elif changed := _other_answer(first, study):
            yield f"{label}: the same inputs gave other values of {changed} than in {name}."
        if part(ours, "parameters.") != part(theirs, "parameters."):
            yield f"{label}: another prior than {name}; spread and error are measured against its own."
        elif ours["seed"] != theirs["seed"]:
            yield f"{label}: another seed than {name}, so other prior members and other noise."
        if not all(same_truth(first, study, each) for each in first.parameters if each in study.parameters):
            yield f"{label}: does not share the truth of {name}, so their errors cannot be compared."


def _other_answer(first: Study, second: Study) -> str | None:
    """A series that differs between runs of the two priors which have the same simulator and inputs."""
    theirs = {path.name for _, path in second.runs(0)}
    members = [member for member, path in first.runs(0) if path.name in theirs][:COMPARED_RUNS]
    with suppress(DamagedFileError):
        runs = [first.simulation(member, 0) for member in members]
        for row, (member, run) in enumerate(zip(members, runs, strict=True)):
            other = runs[row - 1] if len(runs) > 1 else None
            if name := changed_quantity(run, other, second.simulation(member, 0), lambda: None, Request({})):
                return name
    return None


def same_truth(first: Study, second: Study, name: str) -> bool:
    ours, theirs = first.truth(name), second.truth(name)
    return ours is theirs if ours is None or theirs is None else np.array_equal(ours, theirs, equal_nan=True)


def _parameter_lines(studies: Mapping[str, Mapping[str, ParameterFit]], ranked: bool) -> Iterator[Line]:
    by_name: dict[str, dict[str, ParameterFit]] = {}
    for label, parameters in studies.items():
        for name, parameter in parameters.items():
            by_name.setdefault(name, {})[label] = parameter
    for name, fits in by_name.items():
        yield Line("spread left", name, {label: fit.spread_left for label, fit in fits.items()}, percent)
    known = {
        name: {label: fit for label, fit in fits.items() if fit.rmse is not None}
        for name, fits in by_name.items()
        if any(fit.rmse is not None for fit in fits.values())
    }
    for name, fits in known.items():
        errors, prior = {label: fit.rmse for label, fit in fits.items()}, next(iter(fits.values())).prior_rmse
        best = _lowest(errors) if ranked else []
        yield Line("error against the truth", name, {PRIOR: prior, **errors}, "{:.2f}".format, best)
    for name, fits in known.items():
        yield Line("truth within P10 to P90", name, {label: f.coverage for label, f in fits.items()}, percent)


def _lowest(values: Mapping[str, Any]) -> list[str]:
    lowest = [label for label, value in values.items() if value == min(values.values())]
    return lowest if len(lowest) < len(values) else []
