"""What the commands print."""

from collections.abc import Mapping
from typing import Any

from seismatch.analysis.advice import advise
from seismatch.analysis.findings import gather
from seismatch.analysis.verdict import judge
from seismatch.store.study import Study
from seismatch.study.progress import duration, iteration_line

SHOWN = 10


def describe_check(found: Mapping[str, Any]) -> str:
    kinds = [f"{name} {size:,}" for name, size in found["fields"].items()]
    kinds += [f"{len(found['scalars'])} scalars"] * bool(found["scalars"])
    lines = [f"{found['members']} members, {found['parameters']:,} parameters ({', '.join(kinds)})"]
    lines += [f"{name}: well values in {count:,} cells" for name, count in found["well_values"].items()]
    for name, count in found["observations"].items():
        lines.append(
            f"{name}: {count:,} data" + ", pending: the twin makes them" * (name in found["pending"])
        )
    lines += _some([f"set aside: {_datum(entry)}" for entry in found["set_aside"]])
    lines += ["the mean model produces every datum"] * found["simulated"]
    return "\n".join([*lines, "the case is valid"])


def describe_outcome(summary: Mapping[str, Any]) -> str:
    reason, reused = summary["reason"], summary["reused"]
    lines = [summary["status"] + f": {reason}" * bool(reason)]
    lines.append(f"{summary['simulations']} simulations" + f", and {reused} reused" * bool(reused))
    dropped = [failure for failure in summary["failed"] if failure["dropped"]]
    lines += _some([f"dropped member {failure['member']}: {failure['reason']}" for failure in dropped])
    for key, verb in (("set_aside", "set aside"), ("flagged", "flagged and kept")):
        lines += _some([f"{verb}: {_datum(entry)}" for entry in summary.get(key, [])], 3)
    truth = [
        f"{name}: error against the truth {score['prior_rmse']:.2f} -> {score['rmse']:.2f}"
        for name, score in summary.get("truth", {}).items()
    ]
    for name, last in (summary["iterations"] or [{}])[-1].get("facies", {}).items():
        if "true_share" in last:
            prior = summary["iterations"][0]["facies"][name]["true_share"]
            lines.append(f"{name}: cells with the true facies {prior:.0%} -> {last['true_share']:.0%}")
    return "\n".join([*lines, *_some(truth)])


def describe_verdict(study: Study) -> str:
    findings = gather(study, study.iterations - 1)
    verdict = judge(findings)
    lines = [f"verdict: {verdict.name}", *(f"  {reason}" for reason in _some(list(verdict.reasons), 3))]
    lines += [f"caution: {caution}" for caution in verdict.cautions]
    for index, step in enumerate(advise(study, verdict, findings, study.summary)):
        lines += [f"{'or' if index else 'next'}: {step.text}", *[f"  {step.command}"] * bool(step.command)]
    return "\n".join(lines)


def describe_status(status: Mapping[str, Any]) -> str:
    lines = [describe_outcome(status)]
    lines += [iteration_line(number, iteration) for number, iteration in enumerate(status["iterations"])]
    if status["status"] != "finished":
        left = f"; up to {duration(status['seconds_left'])} left" if status["seconds_left"] else ""
        lines.append(f"iteration {len(status['iterations'])}: {status['runs_in_step']} runs done{left}")
    return "\n".join(lines)


def _datum(entry: Mapping[str, str]) -> str:
    return ": ".join(filter(None, (entry["data"], entry["what"], entry["reason"])))


def _some(lines: list[str], most: int = SHOWN) -> list[str]:
    return lines[:most] + [f"... and {len(lines) - most} more"] * (len(lines) > most)
