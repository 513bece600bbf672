"""Telling a member that fails from an outage, such as a licence server or a disk that is away for a while.

The test is a control: a run that has succeeded before is made again. While that fails too, no member is at
fault. A failure is passed on only once an outage is ruled out, so an interruption cannot make it final.
"""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from seismatch.api import StudyError
from seismatch.runs.tasks import Failure, Task

logger = logging.getLogger("seismatch")

BURST = 2  # Members that fail one after the other.
MOST_ROUNDS = 6
LONGEST_PAUSE_SECONDS = 60.0
Ended = tuple[Task, Failure | None]


@dataclass
class OutageGuard:
    run: Callable[[Sequence[Task]], Iterator[Ended]]
    passes: Callable[[Task], bool]
    """Makes the run once more, and stores nothing."""
    wait: Callable[[], float]
    """Seconds for which an outage is borne."""
    first_wait: float
    """The same while no run has ever succeeded, when a mistake in the case is the likelier cause."""
    control: Task | None = None

    def settled(self, tasks: Sequence[Task]) -> Iterator[Ended]:
        """Yields each task once: when its result is stored, or when it has failed for good."""
        for round_number in range(1, MOST_ROUNDS + 1):
            streak, suspects, successes = list[tuple[Task, Failure]](), list[tuple[Task, Failure]](), 0
            for task, failure in self.run(tasks):
                if failure and failure.retry:
                    streak.append((task, failure))
                    continue
                if not failure:
                    self.control, successes = task, successes + 1
                    if len(streak) >= BURST:
                        suspects += streak
                    else:
                        yield from streak
                    streak = []
                yield task, failure
            outage = bool(streak) and self._waited_out(streak)
            if outage or (len(streak) >= BURST and self.control):
                suspects += streak
            else:
                yield from streak
            # A burst may have been an outage that is over, so it is tried again for as long as that helps.
            if not (suspects and round_number < MOST_ROUNDS and (round_number == 1 or outage or successes)):
                yield from suspects
                return
            tasks = [replace(task, retried=task.retried and outage) for task, _ in suspects]

    def _waited_out(self, streak: Sequence[tuple[Task, Failure]]) -> bool:
        """Whether the last runs failed in an outage, which is now over."""
        if self.control is None:
            return len(streak) >= BURST and self._recovers(streak[0][0], self.first_wait)
        if self.passes(self.control):
            return False
        wait, (task, failure) = self.wait(), streak[-1]
        cause = f"member {task.member}: {failure.reason} (see {failure.log})"
        logger.warning(
            "a run that succeeded before fails too, so this is an outage; waiting up to %.0f s", wait
        )
        if not self._recovers(self.control, wait):
            raise StudyError(
                f"for {wait:.0f} s even a run that succeeded before has failed, so this is an outage and no "
                f"member is dropped; executor.outage_wait sets that time\n  {cause}"
            )
        return True

    def _recovers(self, task: Task, wait: float) -> bool:
        deadline, pause = time.monotonic() + wait, 1.0
        while (left := deadline - time.monotonic()) > 0:
            time.sleep(min(pause, left))
            if self.passes(task):
                return True
            pause = min(1.5 * pause, LONGEST_PAUSE_SECONDS)
        return False
