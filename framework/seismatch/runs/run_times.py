"""How long to wait, judged by the runs that have finished."""

from dataclasses import dataclass

LEAST_SECONDS = 30.0  # A busy machine can stall a short run for this long.
LONGEST_OUTAGE_SECONDS = 3600.0
FACTOR = 10.0
FIRST_TURN_SECONDS = 60.0
TURN_GROWTH = 4.0  # The turns that are given up then add to at most 4/3 of the time that a run needs.


@dataclass
class RunTimes:
    longest: float = 0.0
    count: int = 0
    given_up: float = 0.0
    """The length of the last turn that ended before its run did."""

    def note(self, seconds: float) -> None:
        self.longest, self.count = max(self.longest, seconds), self.count + 1

    @property
    def timeout(self) -> float | None:
        """The quickest runs end first, so the factor starts at 100 and falls towards 10."""
        return max(LEAST_SECONDS, FACTOR * (1 + 9 / self.count) * self.longest) if self.count else None

    @property
    def turn(self) -> float | None:
        """Until a run has finished, one at a time gives way after this long, in case it never ends."""
        return None if self.count else max(FIRST_TURN_SECONDS, TURN_GROWTH * self.given_up)

    @property
    def outage_wait(self) -> float:
        return min(max(LEAST_SECONDS, FACTOR * self.longest), LONGEST_OUTAGE_SECONDS)
