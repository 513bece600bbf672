"""Members done, mismatch and time left: a bar on a terminal, and plain lines in a log."""

import time
from collections.abc import Mapping
from typing import Any, Self

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, TextColumn
from rich.progress import Progress as Bar

from seismatch.api import MemberFinished, hookimpl

LINE_SECONDS = 30


class Progress:
    def __init__(self, steps: int, shown: bool) -> None:
        self._steps, self._runs, self._ensemble = steps, 0, 0
        self._started = self._last_line = time.monotonic()
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, soft_wrap=True)
        columns = TextColumn("{task.description}"), BarColumn(), MofNCompleteColumn()
        self._live = shown and self._console.is_terminal
        self._bar = Bar(
            *columns,
            TextColumn("{task.fields[left]}"),
            console=self._console,
            transient=True,
            disable=not self._live,
        )
        self._task = self._bar.add_task("starting", total=None, left="")

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._bar.stop()

    @hookimpl
    def seismatch_member_finished(self, event: MemberFinished) -> None:
        self._runs += 1
        self._ensemble = max(self._ensemble, event.total)
        if event.failure:
            self._console.print(f"member {event.member} failed: {event.failure}")
        stage = event.member if isinstance(event.member, str) else "members"
        title = f"iteration {event.iteration}, {stage}"
        left = self._time_left(event.total - event.done + (self._steps - event.iteration) * self._ensemble)
        self._bar.update(self._task, description=title, completed=event.done, total=event.total, left=left)
        if not self._live and time.monotonic() - self._last_line > LINE_SECONDS:
            self._last_line = time.monotonic()
            self._console.print(f"{title}: {event.done}/{event.total} done{left}")

    @hookimpl
    def seismatch_iteration_finished(self, iteration: int, summary: Mapping[str, Any]) -> None:
        self._ensemble = summary["members"]
        left = self._time_left((self._steps - iteration) * self._ensemble)
        self._console.print(iteration_line(iteration, summary) + left)

    def _time_left(self, runs: int) -> str:
        if self._runs < 2 or self._ensemble < 2 or runs <= 0:
            return ""
        return f"; up to {duration(runs * (time.monotonic() - self._started) / self._runs)} left"


def iteration_line(iteration: int, summary: Mapping[str, Any]) -> str:
    """The weighted mismatch is shown where it says something else."""
    scores = {name: f"{value:.3g}" for name, value in summary["mismatch"].items()}
    line = f"iteration {iteration}: {summary['members']} members, mismatch "
    line += ", ".join(f"{name} {score}" for name, score in scores.items())
    if "weighted_mismatch" in summary and list(scores.values()) != [f"{summary['weighted_mismatch']:.3g}"]:
        line += f", weighted {summary['weighted_mismatch']:.3g}"
    return line + (f"; a shorter step for {summary['shortened']}" if "shortened" in summary else "")


def duration(seconds: float) -> str:
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"
