"""The rules that say whether a study can be believed. docs/results.md states them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import sqrt
from statistics import median

from seismatch.analysis.labels import number

UNCOVERED_SHARE = 0.1
NARROW = 0.25  # Of the prior's spread.
TOO_SURE = 3.0  # The error against the truth, over the spread.
RIGID = 0.05  # The share of the mismatch that is the ensemble's own variance.
BEYOND_SPREAD = 1.5
WORSE = 1.1
MOST_UNSEEN = 1.0  # Discarding more earns no better verdict.
LOW_COVERAGE = 0.6
OFF_WELLS = 3.0
PARTS = {"static": "static signal", "change": "4D change"}


@dataclass(frozen=True)
class DataFit:
    name: str
    count: int
    """Of the assimilated data."""
    prior: float | None
    mismatch: float | None
    variance: float = 0.0
    """The part of the mismatch that is the ensemble's own variance."""
    uncovered: float = 0.0
    """The share of the data that lie far outside the prior."""
    corrected: bool = False
    withheld: Sequence[float] = ()
    """The withheld score at each iteration."""
    withheld_count: int = 0
    surprise: float | None = None
    """Of the withheld data that the prior covered: about 1 if the ensemble's spread is honest."""
    prior_surprise: float = 0.0
    unseen: float = 0.0
    """The mean square of the signal that the reduction discards, in units of the noise."""
    seismic: bool = False
    opposite: bool = False
    """Whether the data and the prior's prediction have opposite signs."""
    last_gain: float | None = None
    """The share by which the last step lowered the mismatch."""
    wrong_physics: Mapping[str, float] = field(default_factory=dict)
    """The probability that its `static` part, and its `change`, need a notable correction."""

    @property
    def is_uncovered(self) -> bool:
        """Closing such a gap is what a correction is for."""
        return self.uncovered > UNCOVERED_SHARE and not (self.corrected and self.fits)

    @property
    def limit(self) -> float:
        """Detail that the update never sees counts twice: the data's, and each member's own."""
        return fitting_limit(self.count or self.withheld_count or 1) + 2 * min(self.unseen, MOST_UNSEEN)

    @property
    def fits(self) -> bool:
        return self.mismatch is None or self.mismatch <= self.limit


@dataclass(frozen=True)
class ParameterFit:
    name: str
    field: bool
    spread: float
    """In prior standard deviations, as are the errors."""
    spread_left: float
    """As a share of the prior ensemble's."""
    prior_rmse: float | None = None
    rmse: float | None = None
    coverage: float | None = None

    @property
    def too_sure(self) -> bool:
        return self.rmse is not None and self.rmse > TOO_SURE * self.spread


@dataclass(frozen=True)
class Bias:
    """Failures that follow a parameter."""

    parameter: str
    where: str
    reaches: bool
    """Whether they occur among the values that the last ensemble covers."""


@dataclass(frozen=True)
class Findings:
    data: Sequence[DataFit] = ()
    parameters: Sequence[ParameterFit] = ()
    updated: bool = False
    short_of_members: bool = False
    """More unknowns than members, and no localization."""
    partly_real: bool = False
    """A twin that also assimilates real data, which its truth did not make."""
    biases: Sequence[Bias] = ()
    shortened: int = 0
    """The members whose last step was shortened, since it failed."""
    off_wells: Mapping[str, float] = field(default_factory=dict)
    """By field, how far the mean has left its values at wells, in units of the prior's spread there."""


@dataclass(frozen=True)
class Verdict:
    name: str
    reasons: Sequence[str]
    cautions: Sequence[str] = field(default_factory=list)


def fitting_limit(count: int) -> float:
    """2, or three standard deviations of χ²/n above 1 where the data are few."""
    return max(2.0, 1 + 3 * sqrt(2 / count))


def judge(findings: Findings) -> Verdict:
    """The first rule that applies names the verdict. What the later ones find is kept as cautions."""
    if not findings.data:
        return Verdict("not yet fitted", ["The prior ensemble has not finished."])
    if findings.partly_real:
        unknown = [replace(each, prior_rmse=None, rmse=None, coverage=None) for each in findings.parameters]
        findings = replace(findings, parameters=unknown)
    rules = {
        "biased": _biased,
        "prior does not cover the data": _uncovered,
        "collapsed": _collapsed,
        "overfitted": _overfitted,
        "not yet fitted": _unfitted,
    }
    found = [(name, reasons) for name, rule in rules.items() if (reasons := list(rule(findings)))]
    name, reasons = found[0] if found else ("fitted", [_against_limit(d) for d in findings.data if d.count])
    later = [reason for _, others in found[1:] for reason in others]
    return Verdict(name, reasons, [*later, *(_cautions(findings) if findings.updated else ())])


def _fall(data: DataFit) -> str:
    return f"The mismatch of {data.name} went from {number(data.prior)} to {number(data.mismatch)}"


def _against_limit(data: DataFit) -> str:
    return f"{_fall(data)}; a fit is {number(data.limit, 2)} or less."


def stuck_data(findings: Findings) -> list[DataFit]:
    """The data sets that all members miss in the same way."""
    return [data for data in findings.data if not data.fits and data.variance < RIGID * (data.mismatch or 0)]


def _biased(findings: Findings) -> Iterator[str]:
    for bias in (bias for bias in findings.biases if bias.reaches):
        name = bias.parameter
        yield f"Members fail where {name} is {bias.where}, so the answer is biased in {name}."


def _uncovered(findings: Findings) -> Iterator[str]:
    for data in findings.data:
        if data.is_uncovered:
            yield f"{data.uncovered:.0%} of the data in {data.name} lie far outside the prior ensemble."


def _collapsed(findings: Findings) -> Iterator[str]:
    """Good data rightly leave little spread, so a narrow ensemble needs a second sign against it."""
    fields = [parameter for parameter in findings.parameters if parameter.field]
    judged = fields or findings.parameters
    left = (max if fields else median)([parameter.spread_left for parameter in judged])
    if left >= NARROW:
        return
    narrow = f"Only {number(100 * left, 2)}% of the prior's spread is left"
    borne_out = all(parameter.rmse is not None and not parameter.too_sure for parameter in judged)
    if findings.short_of_members and not borne_out:
        yield f"{narrow}, with more unknowns than members and no localization."
    elif stuck := [data.name for data in stuck_data(findings)]:
        yield f"{narrow}, and all members miss {', '.join(stuck)} in the same way."


def _overfitted(findings: Findings) -> Iterator[str]:
    if not findings.updated:
        return
    all_fit = all(data.fits for data in findings.data)
    for data in findings.data:
        if data.surprise and data.surprise > 2 * max(fitting_limit(data.withheld_count), data.prior_surprise):
            best, last = min(data.withheld), data.withheld[-1]
            if last > WORSE * best:
                yield f"The withheld score of {data.name} rose from {number(best)} to {number(last)}."
            elif all_fit:
                yield (
                    f"The assimilated data are fitted, but the withheld data in {data.name} lie "
                    f"{number(sqrt(data.surprise), 2)} times farther off than spread and errors allow."
                )
        if data.count and (data.mismatch or 0) < 1 / fitting_limit(data.count) and (data.prior or 0) > 1:
            yield f"{_fall(data)}, closer than its stated errors allow, unless those are too large."
    known = [each for each in findings.parameters if each.rmse is not None]
    for each in (each for each in known if each.field):
        error = number(each.rmse, 2)
        # A prior that is centred on the truth can only be left, which is no fault if the spread allows it.
        if (each.rmse or 0) > max(WORSE * (each.prior_rmse or 0), BEYOND_SPREAD * each.spread):
            before = number(each.prior_rmse, 2)
            yield f"{each.name} is farther from the truth than the prior was: {error} against {before}."
        elif all_fit and each.too_sure:
            spread = number(each.spread, 2)
            yield f"The data are fitted, but {each.name} has an error of {error} and a spread of {spread}."
    # One scalar among several may be far from its true value by chance.
    far = [each.too_sure for each in known if not each.field]
    if all_fit and 2 * sum(far) > len(far):
        yield f"The data are fitted, but {sum(far)} of {len(far)} scalars lie far from the truth."


def _unfitted(findings: Findings) -> Iterator[str]:
    if findings.updated:
        yield from (_against_limit(data) for data in findings.data if not data.fits)
    else:
        yield "No update has been accepted, so this is the prior."


def _cautions(findings: Findings) -> Iterator[str]:
    for data in (data for data in findings.data if data.opposite):
        yield f"The data in {data.name} and the prior's prediction have opposite signs."
    for data in findings.data:
        for part, chance in data.wrong_physics.items():
            if chance > 0.5:
                yield f"The physics is probably wrong for the {PARTS[part]} in {data.name} ({chance:.0%})."
    for name, distance in findings.off_wells.items():
        if distance > OFF_WELLS:
            yield (
                f"{name} has left its values at the wells by {number(distance, 2)} times their uncertainty. "
                "Other data contradict them, so suspect the rock physics or the logs."
            )
    for bias in (bias for bias in findings.biases if not bias.reaches):
        yield f"Members failed where {bias.parameter} was {bias.where}, but the ensemble ended far away."
    if findings.shortened:
        yield f"The last step failed for {findings.shortened} of the members, which took only a part of it."
    for each in findings.parameters:
        if each.field and each.coverage is not None and each.coverage < LOW_COVERAGE:
            yield f"P10 to P90 holds only {each.coverage:.0%} of the true values of {each.name}, not 80%."
    if not any(d.withheld for d in findings.data) and all(p.rmse is None for p in findings.parameters):
        yield "A good mismatch proves nothing about the geology. Withhold some data to test the predictions."
