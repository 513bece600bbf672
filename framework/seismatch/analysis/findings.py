"""The figures of a stored study that its verdict rests on."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from seismatch.analysis.verdict import Bias, DataFit, Findings, ParameterFit, Verdict, judge
from seismatch.store.datasets import SurveyData, Trials, WellData
from seismatch.store.study import Study
from seismatch.study.conflicts import CONFLICT, runs_against
from seismatch.study.failure_trends import failure_trends

MOST_SCALARS = 6
REACH = 3.0  # Standard deviations of the last ensemble.


def verdict(study: Study | str | Path) -> Verdict:
    """The report's verdict on a study's last accepted ensemble. The study may still be running.

    Its `name` is one such as "fitted". Its `reasons` and `cautions` are lists of sentences.
    """
    study = study if isinstance(study, Study) else Study(study)
    last = study.iterations - 1
    return judge(gather(study, last) if last >= 0 else Findings())


def gather(study: Study, last: int) -> Findings:
    """`last` is the number of the iteration to judge, since a running study may gain one meanwhile."""
    records = [study.record(iteration) for iteration in range(last + 1)]
    summaries = [record["summary"] for record in records]
    data = [_data_fit(study, name, summaries) for name in study.series_names + study.survey_names]
    before, now = (record["truth"] or {} for record in (records[0], records[-1]))
    parameters = [
        ParameterFit(
            name,
            study.parameters[name]["field"],
            spread,
            spread / (summaries[0]["spread"][name] or 1),
            **({"prior_rmse": before[name]["rmse"], **now[name]} if name in now else {}),
        )
        for name, spread in summaries[-1]["spread"].items()
    ]
    many = sum(study.size(parameter.name) for parameter in parameters) >= summaries[-1]["members"]
    partly_real = bool(now) and any(each.count and each.name not in study.synthetic for each in data)
    return Findings(
        data,
        parameters,
        last > 0,
        many and not study.manifest["localized"],
        partly_real,
        _biases(study, last),
        summaries[-1].get("shortened", 0),
        {name: _off_wells(study, name, last) for name in study.fields if "pinned" in study.parameters[name]},
    )


def _off_wells(study: Study, name: str, last: int) -> float:
    cells = study.parameters[name]["pinned"]
    prior, now = (study.field(name, iteration, "gaussian")[:, cells] for iteration in (0, last))
    return float(np.sqrt(np.mean(now.mean(axis=0) ** 2) / np.mean(prior**2)))


def _biases(study: Study, last: int) -> list[Bias]:
    tried = {iteration: trials for iteration in range(last + 1) if (trials := study.trials(iteration))}
    return [
        Bias(
            each.parameter,
            each.where,
            each.local or last in tried or _is_near(study, each.parameter, last, tried),
        )
        for each in failure_trends(list(tried.values()))
    ]


def _is_near(study: Study, name: str, last: int, tried: Mapping[int, Trials]) -> bool:
    """Whether a member failed at a value that the last ensemble could hold."""
    is_field = name in study.fields
    ended = (
        np.nanmean(study.field(name, last, "gaussian"), axis=1)
        if is_field
        else study.scalars(last, "gaussian")[name]
    )
    failed = np.concatenate([each.values[each.failed, each.names.index(name)] for each in tried.values()])
    return bool((np.abs(failed - ended.mean()) < REACH * ended.std(ddof=1)).any())


def _data_fit(study: Study, name: str, summaries: list[dict[str, Any]]) -> DataFit:
    data = study.data_set(name, len(summaries) - 1)
    first = study.data_set(name, 0)
    prior, match, last = first.match, data.match, len(summaries) - 1
    spread = np.sqrt(prior.variance / (1 - 1 / summaries[0]["members"]))
    outside = np.abs(prior.mean - prior.observed) > CONFLICT * (spread + prior.error)
    scored = match.withheld & ~match.set_aside
    used, tested = match.only(~match.withheld), match.only(scored & ~outside)
    withheld = [summary["withheld"][name] for summary in summaries if name in summary["withheld"]]
    if match.set_aside.any():
        # Format 1 stored a score that counts them.
        scores = (
            study.data_set(name, iteration).match.only(scored).mismatch for iteration in range(last + 1)
        )
        withheld = [score for score in scores if score is not None]
    before = summaries[-2]["mismatch"].get(name) if last else None
    return DataFit(
        name,
        len(used),
        prior.only(~match.withheld).mismatch,
        used.mismatch,
        variance=float(np.mean(used.variance / used.error**2)) if len(used) else 0.0,
        uncovered=float(outside.mean()),
        corrected=isinstance(data, SurveyData) and data.correction is not None,
        withheld=withheld,
        withheld_count=len(tested),
        unseen=_unseen(data) if isinstance(data, SurveyData) else 0.0,
        surprise=tested.surprise,
        prior_surprise=prior.only(scored & ~outside).surprise or 0.0,
        seismic=isinstance(data, SurveyData),
        opposite=_is_opposite(first),
        last_gain=1 - (used.mismatch or 0) / before if before else None,
        wrong_physics=summaries[-1].get("wrong_physics", {}).get(name, {}),
    )


def _is_opposite(prior: WellData | SurveyData) -> bool:
    """Only where the prior is sure of its sign, and the data of theirs."""
    if isinstance(prior, WellData):
        used = prior.match.only(~prior.withheld)
        sure = (np.abs(used.mean) > 2 * np.sqrt(used.variance)) & (np.abs(used.observed) > 2 * used.error)
        return bool(2 * np.sum(sure & (used.mean * used.observed < 0)) > len(used))
    simulated = prior.mean - (0 if prior.correction is None else prior.correction)
    rows = [row for row, withheld in enumerate(prior.withheld) if not withheld]
    absolute = [row for row in rows if not prior.is_difference[row]]
    changes = [(prior.observed[row], simulated[row]) for row in rows if prior.is_difference[row]]
    changes += [
        (prior.observed[row] - prior.observed[absolute[0]], simulated[row] - simulated[absolute[0]])
        for row in absolute[1:]
    ]
    if not changes:
        return False
    observed, predicted = np.hstack(changes)
    return runs_against(observed[np.isfinite(observed)], predicted[np.isfinite(observed)])


def _unseen(data: SurveyData) -> float:
    """Pure noise would leave 1 for each point, less 1 for each coefficient that was kept."""
    squares = (data.discarded / data.noise) ** 2
    points = np.isfinite(squares).sum()
    return max(0.0, float(np.nansum(squares) - max(points - sum(data.coefficients), 0)) / max(points, 1))


def pooled(parameters: Sequence[ParameterFit]) -> dict[str, ParameterFit]:
    """Many scalars count as one, as a field's cells do."""
    scalars = [each for each in parameters if not each.field]
    if len(scalars) <= MOST_SCALARS:
        return {each.name: each for each in parameters}
    figures: dict[str, Any] = {}
    for figure in ("spread", "spread_left", "prior_rmse", "rmse", "coverage"):
        values = np.array([value for each in scalars if (value := getattr(each, figure)) is not None])
        if len(values):
            figures[figure] = float(values.mean() if figure == "coverage" else np.sqrt(np.mean(values**2)))
    together = ParameterFit(f"({len(scalars):,} scalars)", False, **figures)
    return {each.name: each for each in [*parameters, together] if each.field or each is together}
