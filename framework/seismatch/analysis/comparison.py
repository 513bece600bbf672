"""Running a case's variants, or taking finished studies, and setting them side by side."""

import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

from seismatch.analysis.comparison_table import PRIOR, Line, model_notes, table_lines
from seismatch.analysis.scores import CommonScores, common_scores
from seismatch.api import InputError, StudyError
from seismatch.case.fingerprint import Fingerprint, fingerprint
from seismatch.case.loading import CaseSource, load_case, read_document
from seismatch.store.folder import Folder
from seismatch.store.study import Study
from seismatch.store.tables import write_csv
from seismatch.study.driver import plan_for
from seismatch.study.resuming import standing_of

PAGE, TABLE = "comparison.html", "comparison.csv"


@dataclass(frozen=True)
class Comparison:
    """`str()` gives the table, and `comparison["mismatch: wells"]` one line of it, by study."""

    studies: dict[str, Study]
    failed: dict[str, str]
    """Why each variant that failed did."""
    lines: list[Line]
    notes: list[str]
    scores: list[CommonScores]
    page: Path
    csv: Path

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([PRIOR, *self.studies, *self.failed]))

    def __getitem__(self, title: str) -> dict[str, Any]:
        return {line.title: line.values for line in self.lines}[title]

    def write_table(self) -> None:
        rows = [[line.figure, line.subject, *map(line.values.get, self.columns)] for line in self.lines]
        rows += [["note", note, *[None] * len(self.columns)] for note in self.notes]
        write_csv(self.csv, [["figure", "of", *self.columns], *rows])

    def __str__(self) -> str:
        rows = [["", *self.columns], *([line.title, *map(line.cell, self.columns)] for line in self.lines)]
        first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
        table = ["  ".join([title.ljust(first), *map(str.rjust, cells, widths)]) for title, *cells in rows]
        return "\n".join(table + self.notes)


class Variants:
    """A case and its variants."""

    def __init__(
        self, case: CaseSource, entries: list[Any], plugins: Sequence[object], progress: bool
    ) -> None:
        self._case, self._entries, self._plugins, self._progress = case, entries, plugins, progress
        self._base = load_case(read_document(case, entries), plugins)
        self.name = self._base.name

    def run(
        self, folder: Path, variants: Sequence[str], donors: Sequence[str | Path], run: Callable[..., Study]
    ) -> tuple[dict[str, Study], dict[str, str], list[str]]:
        """The studies that have an ensemble, the failures, and notes. `run` is `seismatch.run`."""
        for donor in donors:
            Folder(Path(donor).absolute()).check_donor()
        chosen, notes = self._distinct(folder, variants)
        places = {label: _place(folder, label) for label in chosen}
        failed, refused = {}, set()
        for label, entries in chosen.items():
            if self._progress:
                print(f"{label}:", file=sys.stderr)
            others = [place.path for name, place in places.items() if name != label and is_study(place.path)]
            options = {"reuse": [*donors, *others], "plugins": self._plugins, "progress": self._progress}
            try:
                run(self._case, places[label].path, overrides=entries, **options)
            except (StudyError, InputError) as error:
                failed[label] = str(error)
                if isinstance(error, InputError):
                    refused.add(label)
        # A variant that was refused may hold the results of another model.
        studies = {
            label: Study(place.path)
            for label, place in places.items()
            if place.iterations() and label not in refused
        }
        notes += [f"{label} failed: {reason}" for label, reason in failed.items()]
        if not studies:
            raise StudyError("\n".join(notes))
        return studies, failed, notes

    def _distinct(self, folder: Path, variants: Sequence[str]) -> tuple[dict[str, list[Any]], list[str]]:
        """The overrides of each study to run. All are checked before the first one starts."""
        settings = self._base.settings
        if not settings.variants:
            raise InputError("the case has no `variants` to compare", self._base.document.name)
        base = settings.variant or "base"
        while not settings.variant and base in settings.variants:
            base = f"_{base}"
        wanted = {base: self._entries}
        wanted |= {name: [*self._entries, ("variant", name)] for name in variants or settings.variants}
        prints: dict[str, Fingerprint] = {}
        notes = []
        for label, entries in wanted.items():
            try:
                case = load_case(read_document(self._case, entries), self._plugins)
                plan = plan_for(case, place := _place(folder, label))
                current = fingerprint(case)
                if same := next((name for name, other in prints.items() if other == current), None):
                    notes.append(f"{label} is the same study as {same}.")
                    continue
                prints[label] = current
                standing_of(place, plan, current)
            except InputError as error:
                raise InputError(
                    replace(f, message=f"{f.message} (in {label})") for f in error.faults
                ) from error
        return {label: wanted[label] for label in prints}, notes


def side_by_side(
    studies: dict[str, Study], failed: dict[str, str], notes: list[str], folder: Path
) -> Comparison:
    scores = list(common_scores(studies))
    notes = [*notes, *model_notes(studies), *(note for each in scores for note in each.notes)]
    lines = table_lines(studies, scores, failed)
    return Comparison(studies, failed, lines, notes, scores, folder / PAGE, folder / TABLE)


def is_study(source: object) -> bool:
    return isinstance(source, Study) or (isinstance(source, str | Path) and Folder(Path(source)).has_manifest)


def _place(folder: Path, label: str) -> Folder:
    """Dots are quoted too, so that no name leads out of the folder or onto the page."""
    return Folder(folder / quote(label, safe=" ").replace(".", "%2E"))


def labelled(studies: Sequence[Study]) -> dict[str, Study]:
    """By as much of their paths as tells them apart."""
    paths = [study.path.resolve() for study in studies]
    if len(set(paths)) < len(paths):
        raise InputError("a study is given twice")
    labels = [path.name for path in paths]
    if len(set(labels)) < len(labels):
        labels = [os.path.relpath(path, os.path.commonpath(paths)) for path in paths]
    return dict(zip(labels, studies, strict=True))
