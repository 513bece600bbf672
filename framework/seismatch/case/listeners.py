"""Listeners to a study's events cannot change its result, so one that fails must stop nothing else."""

from collections.abc import Callable, Generator
from typing import Any

from pluggy import HookImpl

EVENTS = ("seismatch_member_finished", "seismatch_iteration_finished")


class GuardedListener:
    """Takes the place of a listener's function in pluggy's dispatch. After one failure it is not called."""

    def __init__(self, listener: HookImpl, report: Callable[[Exception], None]) -> None:
        self._function: Callable[..., Any] = listener.function
        self._wraps, self._report, self._failed = listener.wrapper or listener.hookwrapper, report, False

    def __call__(self, *arguments: Any) -> Any:
        if self._wraps:
            return self._wrapping(self._function(*arguments))
        return self._attempt(self._function, *arguments)

    def _wrapping(self, steps: Generator[None, Any, Any]) -> Generator[None, Any, Any]:
        self._attempt(next, steps)
        results = yield
        self._attempt(steps.send, results)
        return results

    def _attempt(self, function: Callable[..., Any], *arguments: Any) -> None:
        try:
            if not self._failed:
                function(*arguments)
        except StopIteration:
            pass
        except Exception as error:
            self._failed = True
            self._report(error)
