"""What to do about a verdict: the likely cause, and the command that acts on it."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from math import sqrt
from pathlib import Path
from typing import Any

from seismatch.analysis.labels import number, percent
from seismatch.analysis.verdict import Findings, Verdict, stuck_data
from seismatch.store.study import Study
from seismatch.study.manifest import as_assignment, case_folders, is_this_release

UNMOVED = 0.9  # The share of the prior's spread that is left.
LEVELLED_OFF = 0.05  # The last step's gain.


@dataclass(frozen=True)
class Advice:
    text: str
    command: str = ""


def advise(study: Study, verdict: Verdict, findings: Findings, status: Mapping[str, Any]) -> list[Advice]:
    """The most promising first. `status` is the study's summary, brought up to date."""
    adviser = Adviser(study, findings, status)
    if status["status"] == "running":
        return [Advice("Wait for the study to finish.", shlex.join(["seismatch", "status", str(study.path)]))]
    if status["status"] != "finished":
        cause = (
            "Mend what stopped the study, then"
            if status["status"] == "failed"
            else "The study was interrupted, so"
        )
        return [adviser.rerun(f"{cause} let it go on. Its finished runs are kept.", {}, in_place=True)]
    steps = {
        "biased": adviser.biased,
        "prior does not cover the data": adviser.uncovered,
        "collapsed": adviser.collapsed,
        "overfitted": adviser.overfitted,
        "not yet fitted": adviser.unfitted,
        "fitted": adviser.fitted,
    }
    return [*adviser.wrong_sign(), *steps[verdict.name]()]


class Adviser:
    def __init__(self, study: Study, findings: Findings, status: Mapping[str, Any]) -> None:
        self._study, self._findings, self._status = study, findings, status
        self._remedies = study.manifest["remedies"]
        self._unfitted = [data for data in findings.data if not data.fits]
        self._offered: set[Path] = set()

    def rerun(self, text: str, remedy: Mapping[str, Any], in_place: bool = False) -> Advice:
        """The study's own command with these settings: for the same folder, or a new one that reuses it."""
        study, manifest = self._study, self._study.manifest
        added = [word for key, value in remedy.items() for word in ("--set", as_assignment(key, value))]
        in_place &= is_this_release(study)
        place = (
            ["--out", str(study.path)]
            if in_place
            else ["--out", self._new_folder(), "--reuse", str(study.path)]
        )
        if manifest["overrides"] is None:
            return Advice(
                f"{text} Run the case as before, with the equivalent of: {shlex.join([*place, *added])}"
            )
        case = case_folders(study)[0] / (
            "" if manifest["case_file"] == "case.yaml" else manifest["case_file"]
        )
        kept = [each for each in manifest["overrides"] if each.partition("=")[0].strip() not in remedy]
        earlier = [word for each in kept for word in ("--set", each)]
        return Advice(text, shlex.join(["seismatch", "run", str(case), *earlier, *added, *place]))

    def wrong_sign(self) -> Iterator[Advice]:
        # Data that the model has come to fit by itself have a sign that it can give.
        for data in self._findings.data:
            if not data.opposite or (data.fits and not (data.corrected or data.is_uncovered)):
                continue
            text = f"The data in {data.name} run against the prior's prediction, so check their sign"
            if data.seismic:
                text += (
                    ", and then the rock physics, which may have the effect of fluid or pressure the "
                    "wrong way round"
                )
            if remedy := self._remedies.get("other sign", {}).get(data.name):
                yield self.rerun(f"{text}. This tries the other sign.", remedy)
            else:
                yield self.rerun(f"{text}. Once the case is mended, this starts it again.", {})

    def biased(self) -> Iterator[Advice]:
        names = ", ".join(bias.parameter for bias in self._findings.biases if bias.reaches)
        log = next(
            (f", such as {each['log']}," for each in reversed(self._status["failed"]) if each["log"]), ""
        )
        yield self.rerun(
            f"Do not use this posterior. Find out from the logs{log} why runs fail for these values "
            f"of {names}. Mend the simulator, raise executor.timeout, or bound the prior if the "
            "values are not "
            "physical. This then tries the failed runs again.",
            {},
        )

    def uncovered(self) -> Iterator[Advice]:
        outside = [data for data in self._findings.data if data.is_uncovered]
        if any(data.seismic for data in outside):
            yield from self._model_error("Seismic data far from the prior point to the rock physics.")
        if not all(data.opposite for data in outside):
            text = (
                "Check the units and dates of the flagged data. If they are right, the prior is too "
                "narrow or lacks a parameter."
            )
            wider = self._remedies.get("wider prior", {})
            yield self.rerun(
                f"{text} {'This widens it.' if wider else 'Widen it in the case, and start again.'}", wider
            )

    def collapsed(self) -> Iterator[Advice]:
        if self._findings.short_of_members:
            yield self._more_members(
                "Do not use the spread as uncertainty: the ensemble is too small for its unknowns."
            )
        if stuck := stuck_data(self._findings):
            text = (
                "Do not use the spread as uncertainty. The errors are understated, or the model "
                "cannot produce "
                "these data. This inflates the errors to the size of the misses, which keeps more of "
                "the spread."
            )
            yield self.rerun(text, self._inflated({data.name: sqrt(data.mismatch or 1) for data in stuck}))

    def overfitted(self) -> Iterator[Advice]:
        if any(data.seismic for data in self._findings.data):
            yield from self._model_error("The update may have fitted an error of the rock physics.")
        text = (
            "The update has trusted the data more than they, or the model, deserve. This doubles their "
            "errors, which keeps more of the spread."
        )
        yield self.rerun(text, self._inflated({data.name: 2 for data in self._findings.data if data.count}))

    def unfitted(self) -> Iterator[Advice]:
        findings, fingerprint = self._findings, self._study.manifest["fingerprint"]
        played_down = {
            key: 1
            for data in self._unfitted
            for setting, sign in (("inflate", 1), ("weight", -1))
            if isinstance(value := fingerprint.get(key := f"observations.{data.name}.{setting}"), float)
            and sign * (value - 1) > 0
        }
        if played_down:
            yield self.rerun(
                "The update gave these data less weight than their errors call for. This gives them "
                "all of it.",
                played_down,
            )
        left = min((parameter.spread_left for parameter in findings.parameters), default=0)
        # A few scalars get no localization by default, and the ensemble spans them all.
        spanned = not self._study.fields and len(findings.parameters) < len(self._study.members())
        cut_away = left > UNMOVED and not (spanned and "localization" not in self._study.manifest["case"])
        if cut_away and not played_down:
            yield self._more_members(
                f"The ensemble has hardly moved, and keeps {percent(left)} of its spread. With this "
                "ensemble size, "
                "localization may take true correlations for chance, and cut them away."
            )
        gains = [data.last_gain for data in self._unfitted if data.last_gain is not None]
        falling = not gains or max(gains) > LEVELLED_OFF
        if continuation := self._status.get("continuation"):
            how = (
                "lets the study go on"
                if continuation["resumes"]
                else "starts a longer study from the same prior runs"
            )
            why = (
                "The mismatch was still falling."
                if falling
                else f"The last step gained only {number(100 * max(gains), 2)}%."
            )
            yield self.rerun(f"{why} This {how}.", continuation["set"], continuation["resumes"])
        if not (played_down or cut_away or (continuation and falling)):
            if any(data.seismic for data in self._unfitted):
                yield from self._model_error("Surveys that stay unfitted point to the rock physics.")
            yield self._more_members(
                "Look at the worst data in the report: their errors may be understated, or the model "
                "may lack a "
                "parameter. If neither is so, the ensemble size is the likely limit."
            )

    def fitted(self) -> Iterator[Advice]:
        option, name = ("--fields", "posterior") if self._study.fields else ("--scalars", "posterior.csv")
        words = ["seismatch", "export", str(self._study.path), option, str(self._study.path / name)]
        yield Advice(
            "Check that the parameters are geologically sound, then forecast. This exports them.",
            shlex.join(words),
        )

    def _model_error(self, cause: str) -> Iterator[Advice]:
        if remedy := self._remedies.get("residual"):
            yield self.rerun(f"{cause} This learns a correction to it.", remedy)
        else:
            yield self.rerun(f"{cause} Calibrate it to well logs, and start again with this.", {})

    def _more_members(self, cause: str) -> Advice:
        members, taper = self._remedies.get("more members", {}), self._remedies.get("localization", {})
        taper = taper if self._findings.short_of_members else {}
        does = " and ".join(["takes more members"] * bool(members) + ["adds localization"] * bool(taper))
        then = (
            f"This {does}."
            if does
            else "Give the case more members or another localization, and start again."
        )
        return self.rerun(f"{cause} {then}", members | taper)

    def _inflated(self, factors: Mapping[str, float]) -> dict[str, float]:
        keys = {f"observations.{name}.inflate": factor for name, factor in factors.items()}
        before = (self._study.manifest["fingerprint"].get(key) for key in keys)
        return {
            key: float(f"{factor * (old if isinstance(old, float) else 1):.2g}")
            for (key, factor), old in zip(keys.items(), before, strict=True)
        }

    def _new_folder(self) -> str:
        paths = (Path(f"{self._study.path}-{index}") for index in count(2))
        self._offered.add(
            path := next(path for path in paths if not path.exists() and path not in self._offered)
        )
        return str(path)
