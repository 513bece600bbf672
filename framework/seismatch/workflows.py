"""The functions that run studies from Python. Each does its work, and then writes its page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from seismatch.analysis.comparison import PAGE, TABLE, Comparison, Variants, is_study, labelled, side_by_side
from seismatch.analysis.forecast import Forecast, run_forecast
from seismatch.analysis.reopening import Reopening
from seismatch.api import InputError
from seismatch.case.loading import CaseSource, Overrides, load_case, read_document
from seismatch.report.comparison_page import write_comparison
from seismatch.report.forecast_page import write_forecast
from seismatch.report.pages import check_page_replaceable, is_whole_page
from seismatch.report.study_page import write_report
from seismatch.store.folder import Folder
from seismatch.store.study import Study
from seismatch.study.driver import drive


def run(
    case: CaseSource,
    out: str | Path | None = None,
    *,
    overrides: Overrides = (),
    reuse: str | Path | Sequence[str | Path] = (),
    plugins: Sequence[object] = (),
    report: bool = True,
    progress: bool = False,
    **components: Any,
) -> Study:
    """Start or resume a study, and return it.

    `case` is a folder, or a mapping like case.yaml. `overrides` holds `--set` texts, or values by dotted
    key. Further keywords replace top-level keys, and may be objects: `simulator=MyModel()`.
    Raises InputError for bad input, and StudyError if the study stops and can be resumed.
    """
    loaded = load_case(read_document(case, overrides, **components), plugins)
    folder = Folder(Path(out or Path("studies") / loaded.name).absolute())
    donors = [Folder(Path(path).absolute()) for path in _listed(reuse)]

    def finish(study: Study) -> None:
        if report and not is_whole_page(folder.report):
            write_report(study)

    return drive(loaded, folder, donors, progress, finish)


def compare(
    *sources: CaseSource | Study,
    out: str | Path | None = None,
    overrides: Overrides = (),
    variants: Sequence[str] = (),
    reuse: str | Path | Sequence[str | Path] = (),
    plugins: Sequence[object] = (),
    progress: bool = False,
    **components: Any,
) -> Comparison:
    """Run one case as it stands and in each of its `variants` (by default all), or take stored studies.

    The other arguments are those of `run`. A variant that fails is listed in the result's `failed`.
    """
    studies = [source for source in sources if is_study(source)]
    if len(sources) == 1 and not studies:
        entries = [*_entries(components), *_entries(overrides)]
        batch = Variants(sources[0], entries, plugins, progress)  # type: ignore[arg-type]
        folder = _comparison_folder(out or Path("studies") / f"{batch.name}-comparison")
        return _compared(*batch.run(folder, variants, _listed(reuse), run), folder)
    if len(sources) < 2 or any(isinstance(source, Mapping) for source in sources):
        raise InputError("give one case that has variants, or two or more studies")
    opened = [source if isinstance(source, Study) else Study(source) for source in sources]  # type: ignore[arg-type]
    if overrides or variants or reuse or components:
        raise InputError("--set, --variant and --reuse apply to a case, and these are stored studies")
    for study in opened:
        study.record(0)
    return _compared(labelled(opened), {}, [], _comparison_folder(out or Path("studies") / "comparison"))


def forecast(
    study: Study | str | Path,
    schedule: str | Path | None = None,
    *,
    out: str | Path | None = None,
    case: str | Path | None = None,
    overrides: Overrides = (),
    plugins: Sequence[object] = (),
    progress: bool = False,
    **components: Any,
) -> Forecast:
    """Run, or resume, the last accepted ensemble with a `schedule`, `overrides` of the simulator, or both.

    `case` is the case's folder, if it has moved away from the study. `components` are the objects that the
    study was given in Python, if any.
    """
    stored = study if isinstance(study, Study) else Study(study)

    def finish(result: Forecast, about: Mapping[str, Any]) -> None:
        write_forecast(result.page, stored, result.series, about)

    return run_forecast(
        stored, schedule, out, Reopening(case, plugins, components, _entries(overrides)), progress, finish
    )


def _compared(
    studies: dict[str, Study], failed: dict[str, str], notes: list[str], folder: Path
) -> Comparison:
    result = side_by_side(studies, failed, notes, folder)
    write_comparison(result.page, studies, result.columns, result.lines, result.scores, result.notes)
    result.write_table()
    return result


def _comparison_folder(out: str | Path) -> Path:
    folder = Path(out).absolute()
    check_page_replaceable(folder / PAGE, folder / TABLE)
    return folder


def _entries(overrides: Overrides) -> list[Any]:
    return list(overrides.items() if isinstance(overrides, Mapping) else overrides)


def _listed(reuse: str | Path | Sequence[str | Path]) -> list[str | Path]:
    return [reuse] if isinstance(reuse, str | Path) else list(reuse)
