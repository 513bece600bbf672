"""What a calibration found, as a section for the case and as text."""

import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from seismatch.calibration.samples import Samples, WellSource
from seismatch.calibration.validation import Region, Trial

SIGNATURE = "# Written by seismatch calibrate."
SECTION_FILE, PAGE_FILE = "rock_physics.yaml", "calibration.html"
SUSPECT_STEPS = 3.0
GROSS_ERROR = 0.25


@dataclass(frozen=True)
class Calibration:
    section: Mapping[str, Any]
    """The value of `rock_physics:` in a case."""
    trials: Sequence[Trial]
    """Each model that was tried, the chosen one first."""
    samples: Samples
    sources: Sequence[WellSource]
    regions: Sequence[Region]
    assumptions: Sequence[str]
    folder: Path | None
    """Where the section and the page were written."""

    @property
    def errors(self) -> dict[str, float]:
        """By attribute, the relative RMS error in a well left out, averaged over the wells."""
        return {attribute: misfit.average for attribute, misfit in self.trials[0].errors.items()}

    @property
    def attribute(self) -> str:
        """The one that the models are ranked by: impedance, if it is logged."""
        return next(iter(self.errors))

    @property
    def headline(self) -> str:
        trial, wells = self.trials[0], len(set(self.samples.wells.tolist()))
        unseen = "a well left out" if wells > 1 else "an interval left out"
        data = f"{len(self.samples):,} samples of {wells} well{'s' * (wells > 1)}"
        return (
            f"{trial.candidate.name}, fitted to {data}, "
            f"misses {self.attribute} in {unseen} by {self.errors[self.attribute]:.1%} RMS on average "
            f"({trial.errors_before[self.attribute].average:.1%} before the fit)."
        )

    @property
    def warnings(self) -> list[str]:
        trial, found = self.trials[0], []
        if "known_errors" not in self.section:
            found.append("One well cannot show the error in another, so the section has no known_errors.")
        errors = trial.left_out[self.attribute] / self.samples.attributes[self.attribute] - 1
        if (gross := int((abs(errors) > GROSS_ERROR).sum())) > len(self.samples) / 100:
            found.append(
                f"{gross:,} samples are missed by over {GROSS_ERROR:.0%}, and distort the fit. "
                "If they are coal, calcite or bad hole, leave them out, as in --skip Facies=Coal,Calcite."
            )
        far = [
            name
            for name, free in trial.candidate.free.items()
            if abs(trial.settings.overall[name] - free.start) > SUSPECT_STEPS * free.std
        ]
        if far:
            found.append(
                f"The fit took {', '.join(far)} over {SUSPECT_STEPS:g} standard deviations from the start. "
                "Check the units and the selection, and trust the model only for rock like that in the logs."
            )
        if not trial.softens:
            found.append("This model does not soften as pore pressure rises, which logs cannot test.")
        for other in self.trials[1:]:
            misfit = other.errors.get(self.attribute)
            if not other.softens and misfit and misfit.average < self.errors[self.attribute]:
                name = other.candidate.name
                found.append(
                    f"{name} misses by only {misfit.average:.1%}, but does not soften as pore pressure "
                    f"rises. If your rock does not, choose it with --use {name}."
                )
        return found

    def yaml(self) -> str:
        notes = [self.headline, *self.warnings, *self.assumptions]
        notes += [f"{', '.join(map(str, r.numbers))}: {', '.join(r.labels)}" for r in self.regions]
        printable = ("".join(c if c.isprintable() else " " for c in note) for note in notes)
        comments = [
            f"# {line}" for note in printable for line in textwrap.wrap(note, 108, break_on_hyphens=False)
        ]
        body = yaml.dump({"rock_physics": self.section}, Dumper=_Dumper, sort_keys=False, allow_unicode=True)
        return "\n".join([SIGNATURE, *comments, body])

    def __str__(self) -> str:
        lines = [self.headline, "", f"{'RMS error left out':22}" + "".join(f"{a:>17}" for a in self.errors)]
        for trial in self.trials:
            cells = (f"{trial.errors[a].average:.1%}" if a in trial.errors else "-" for a in self.errors)
            lines.append(f"{trial.candidate.name:22}" + "".join(f"{cell:>17}" for cell in cells))
        responses = ", ".join(f"{size:+.1%} as {name}" for name, size in self.trials[0].responses.items())
        lines += ["", f"Logs do not test the 4D response. Here {self.attribute} changes by {responses}."]
        lines += [f"warning: {warning}" for warning in self.warnings]
        lines += [f"assumed: {assumption}" for assumption in self.assumptions]
        if self.folder:
            lines += [f"section: {self.folder / SECTION_FILE}", f"page: {self.folder / PAGE_FILE}"]
        return "\n".join(lines)


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        """Regions that share a fit are written out, so that each can be edited."""
        return True
