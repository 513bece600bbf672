"""The figures of a stored study that its verdict rests on."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from seismatch.analysis.verdict import DataFit, Findings, ParameterFit
from seismatch.store.datasets import SurveyData
from seismatch.store.study import Study
from seismatch.study.conflicts import CONFLICT

MOST_SCALARS = 6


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
    return Findings(data, parameters, last > 0, many and not study.manifest["localized"], partly_real)


def _data_fit(study: Study, name: str, summaries: list[dict[str, Any]]) -> DataFit:
    data = study.data_set(name, len(summaries) - 1)
    prior, match = study.data_set(name, 0).match, data.match
    spread = np.sqrt(prior.variance / (1 - 1 / summaries[0]["members"]))
    outside = np.abs(prior.mean - prior.observed) > CONFLICT * (spread + prior.error)
    used, tested = match.only(~match.withheld), match.only(match.withheld & ~outside)
    return DataFit(
        name,
        len(used),
        prior.only(~match.withheld).mismatch,
        used.mismatch,
        variance=float(np.mean(used.variance / used.error**2)) if len(used) else 0.0,
        uncovered=float(outside.mean()),
        corrected=isinstance(data, SurveyData) and data.correction is not None,
        withheld=[summary["withheld"][name] for summary in summaries if name in summary["withheld"]],
        withheld_count=len(tested),
        unseen=_unseen(data) if isinstance(data, SurveyData) else 0.0,
        surprise=tested.surprise,
        prior_surprise=prior.only(match.withheld & ~outside).surprise or 0.0,
    )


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
