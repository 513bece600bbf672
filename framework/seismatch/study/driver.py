"""Starting and resuming a study."""

import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from seismatch.api import InputError, StudyError
from seismatch.case.fingerprint import Fingerprint, changes, fingerprint
from seismatch.case.loading import Case
from seismatch.runs.external import ExternalRuns
from seismatch.store.files import read_json
from seismatch.store.folder import Folder
from seismatch.store.study import Study
from seismatch.store.writer import StudyWriter
from seismatch.study.loop import Loop
from seismatch.study.manifest import manifest_of
from seismatch.study.plan import make_plan
from seismatch.study.progress import Progress
from seismatch.study.remapping import check_same_mapping
from seismatch.study.simulators import Simulators

SHOWN_CHANGES = 10


def drive(
    case: Case, folder: Folder, donors: Sequence[Folder], progress: bool, finish: Callable[[Study], object]
) -> Study:
    """Bring the study in `folder` to its end. `finish` is called last, while the folder is still locked."""
    for donor in donors:
        donor.read_manifest()
    folder.check_usable()
    current = fingerprint(case)
    # A case with a mistake leaves no folder behind, and a finished study is not read again.
    plan = None if folder.manifest.exists() else make_plan(case)
    try:
        with interruptible(), folder.locked():
            if not is_finished(folder, case, current):
                plan = plan or make_plan(case)
                check_same_mapping(folder, plan.space)
                folder.remove_unfinished_files()
                folder.summary.unlink(missing_ok=True)
                StudyWriter(folder).manifest(manifest_of(plan, current))
                folder.report.unlink(missing_ok=True)
                with ExternalRuns(folder.path, case.component("executor")) as external:
                    simulators = Simulators(plan, current, folder, external, donors)
                    _run_loop(Loop(plan, simulators, Study(folder.path)), case, progress)
                # It may have been written while the study ran.
                folder.report.unlink(missing_ok=True)
                folder.remove_unfinished_files(jobs_ended=True)
            finish(Study(folder.path))
    except OSError as error:
        raise StudyError(f"cannot go on in {folder.path}: {error}") from error
    return Study(folder.path)


@contextmanager
def interruptible() -> Iterator[None]:
    """SIGTERM and a closed terminal act as Ctrl-C does, so that every child is stopped."""
    ours = threading.current_thread() is threading.main_thread()
    numbers = [n for n in (signal.SIGTERM, signal.SIGHUP) if ours and signal.getsignal(n) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def is_finished(folder: Folder, case: Case, current: Fingerprint) -> bool:
    if not folder.manifest.exists():
        return False
    stored = folder.read_manifest()["fingerprint"]
    has_results = folder.keys("simulations") or folder.iterations()
    if has_results and (found := changes(stored, current, case)):
        more = [f"and {len(found) - SHOWN_CHANGES} more"] * (len(found) > SHOWN_CHANGES)
        advice = f"Undo that, or start a new study with another --out and `--reuse {folder.path}`"
        lines = ["the case has changed since this study started:", *found[:SHOWN_CHANGES], *more]
        raise InputError("\n  ".join(lines) + f"\n{advice}", str(folder.path))
    return stored == current and folder.summary.exists() and read_json(folder.summary)["status"] == "finished"


def _run_loop(loop: Loop, case: Case, show_progress: bool) -> None:
    loop.summarize("running")
    try:
        with Progress(case.component("updater").planned_steps(), show_progress) as progress:
            case.registry.manager.register(progress)
            reason = loop.run()
    except BaseException as error:
        interrupted = isinstance(error, KeyboardInterrupt)
        with suppress(OSError):
            loop.summarize("interrupted" if interrupted else "failed", str(error))
        raise
    loop.summarize("finished", reason)
