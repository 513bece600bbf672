"""Starting and resuming a study."""

import logging
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from seismatch.api import StudyError
from seismatch.case.fingerprint import fingerprint
from seismatch.case.loading import Case
from seismatch.runs.external import ExternalRuns
from seismatch.store.damage import find_damage
from seismatch.store.folder import Folder
from seismatch.store.study import Study
from seismatch.store.writer import StudyWriter
from seismatch.study.first_runs import after_first_runs
from seismatch.study.loop import Loop
from seismatch.study.manifest import case_folders, manifest_of, whereabouts
from seismatch.study.plan import Plan, make_plan
from seismatch.study.progress import Progress
from seismatch.study.resuming import Standing, changed_case, other_algorithms, standing_of
from seismatch.study.simulators import Simulators

logger = logging.getLogger("seismatch")


def drive(
    case: Case, folder: Folder, donors: Sequence[Folder], progress: bool, finish: Callable[[Study], object]
) -> Study:
    """Bring the study in `folder` to its end. `finish` is called last, while the folder is still locked."""
    for donor in donors:
        donor.check_donor()
    # Before the lock, so that a case with a mistake leaves no folder behind.
    plan = plan_for(case, folder)
    current = fingerprint(case)
    try:
        with interruptible(), folder.locked():
            standing = standing_of(folder, plan, current)
            folder.remove_unfinished_files()
            with ExternalRuns(folder.path, case.component("executor"), case.environment) as external:
                _advance(Simulators(plan, current, folder, external, donors), standing, progress)
            folder.remove_unfinished_files(jobs_ended=True)
            finish(Study(folder.path))
    except OSError as error:
        raise StudyError(f"cannot go on in {folder.path}: {error}") from error
    return Study(folder.path)


def plan_for(case: Case, folder: Folder) -> Plan:
    """The plan of a case for this folder, with what the study there has pinned."""
    folder.check_usable()
    if folder.has_manifest and (folder.has_runs or folder.iterations()):
        case.pin(folder.read_manifest()["pinned"])
    return make_plan(case)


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


def _advance(simulators: Simulators, standing: Standing, progress: bool) -> None:
    """Nothing stored changes until it is known to belong to this case."""
    plan, folder = simulators.plan, simulators.folder
    writer, manifest = StudyWriter(folder), manifest_of(plan, simulators.fingerprint, folder)
    if standing is Standing.NEW:
        writer.manifest(manifest)
    study = Study(folder.path)
    damage = find_damage(study)
    if standing is Standing.CLOSED and damage.files:
        raise other_algorithms(study, f"only that can rebuild the damaged {damage.files[0]}")
    if plan.space.awaited:
        simulators = after_first_runs(simulators, standing, progress)
    loop = Loop(simulators.plan, simulators, study, damage.intact_iterations)
    if standing is not Standing.NEW and (change := loop.unnoticed_change(standing is not Standing.CLOSED)):
        raise changed_case(folder, [change], reusable=False)
    if standing is Standing.CLOSED:
        return
    if standing is Standing.FINISHED and not damage.files:
        if not (case_folders(study)[0] / (study.manifest["case_file"] or "")).exists():
            writer.manifest(study.manifest | whereabouts(plan.case, folder))
        return
    for path in damage.files if study.iterations else ():
        logger.warning("%s is missing or damaged, and is rebuilt from the stored runs", path)
    writer.manifest(manifest | {"started": study.manifest["started"]})
    loop.summarize("running")
    writer.drop_iterations(damage.intact_iterations)
    folder.report.unlink(missing_ok=True)
    _run_loop(loop, plan.case, progress)
    # It may have been written while the study ran.
    folder.report.unlink(missing_ok=True)


def _run_loop(loop: Loop, case: Case, show_progress: bool) -> None:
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
