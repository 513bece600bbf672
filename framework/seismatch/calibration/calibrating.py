"""`seismatch.calibrate`: from files of logs to a rock-physics section and its page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, cast

import numpy as np

from seismatch.api import InputError, RockPhysics, StudyError
from seismatch.calibration.assumptions import assumptions, logged_rock
from seismatch.calibration.fitting import Candidate, fitted_attributes, make_candidate
from seismatch.calibration.page import write_calibration_page
from seismatch.calibration.result import PAGE_FILE, SECTION_FILE, SIGNATURE, Calibration
from seismatch.calibration.samples import LogSelection, Samples, read_logs, take_samples
from seismatch.calibration.validation import FEWEST_SAMPLES, Region, Trial, find_regions, try_candidate
from seismatch.case.registry import Registry
from seismatch.report.pages import check_page_replaceable
from seismatch.store.files import write_text
from seismatch.store.replaceable import check_replaceable


def calibrate(
    *logs: str | Path,
    out: str | Path | None = None,
    use: str | Sequence[str] = (),
    settings: Mapping[str, Any] | None = None,
    fit: str | Sequence[str] = (),
    curves: Mapping[str, str | float] | None = None,
    only: Mapping[str, Any] | None = None,
    skip: Mapping[str, Any] | None = None,
    top: float | None = None,
    base: float | None = None,
    gas_above: float | None = None,
    shale_cutoff: float | None = None,
    porosity_cutoff: float | None = None,
    by: str | None = None,
    region: str | None = None,
    numbers: Mapping[str, int | Sequence[int]] | None = None,
    plugins: Sequence[object] = (),
) -> Calibration:
    """Fit rock physics to well logs, and keep the model that best predicts a well left out.

    The arguments are the options of `seismatch calibrate`. Nothing is written unless `out` names a folder.
    """
    folder = None if out is None else Path(out)
    if folder:
        check_page_replaceable(folder / PAGE_FILE)
        check_replaceable(folder / SECTION_FILE, SIGNATURE.encode())
    if (by is None) != (region is None) or (numbers and by is None):
        raise InputError(
            "a fit by zone or facies needs the logs' curve and the model's state, "
            "as in --by Zone --region satnum"
        )
    registry = Registry()
    for plugin in plugins:
        registry.add(Path(plugin) if isinstance(plugin, str) else plugin)
    candidates = _candidates(registry, _listed(use), settings or {}, _listed(fit))

    selection = LogSelection(
        {quantity: str(written) for quantity, written in (curves or {}).items()},
        {curve: list(map(str, _listed(labels))) for curve, labels in (only or {}).items()},
        {curve: list(map(str, _listed(labels))) for curve, labels in (skip or {}).items()},
        -np.inf if top is None else top,
        np.inf if base is None else base,
        gas_above,
        by,
        shale_cutoff,
        porosity_cutoff,
    )
    wells = read_logs([Path(path) for path in logs], selection.curves, registry)
    samples, sources = take_samples(
        wells, selection, {state for each in candidates for state in each.kind.needs}
    )
    if len(samples) < FEWEST_SAMPLES:
        raise InputError(
            f"only {len(samples)} complete samples are selected, and a fit needs {FEWEST_SAMPLES}"
        )
    regions = (
        find_regions(samples, by, {str(k): _listed(v) for k, v in (numbers or {}).items()}) if by else []
    )

    trials = _ranked([_trial(candidate, samples, regions) for candidate in candidates], samples)
    section = _section(trials[0], samples, region, regions, registry)
    section["logged_rock"] = logged_rock(samples, sources, selection)
    result = Calibration(section, trials, samples, sources, regions, assumptions(sources, selection), folder)
    if folder:
        folder.mkdir(parents=True, exist_ok=True)
        write_calibration_page(folder / PAGE_FILE, result)
        write_text(folder / SECTION_FILE, result.yaml())
    return result


def _listed(value: Any) -> list[Any]:
    return [value] if isinstance(value, str | int) else list(value)


def _candidates(
    registry: Registry, use: Sequence[str], settings: Mapping[str, Any], fit: Sequence[str]
) -> list[Candidate]:
    """Without `use`, every model that declares what logs can tell of it, and has the settings named."""

    def find(name: str) -> type[RockPhysics]:
        return cast(type[RockPhysics], registry.find("rock_physics", name).component)

    if not use:
        offered = {e.name: e.component for e in registry.entries if issubclass(e.component, RockPhysics)}
        names = [name for name, kind in offered.items() if getattr(kind, "calibrated", None)]
        use = [name for name in names if {*settings, *fit} <= offered[name].model_fields.keys()] or names[:1]
    if not use:
        raise InputError("; ".join(["no rock physics can be fitted", *registry.broken]))
    context = {"case": Path.cwd(), "find": find}
    return [make_candidate(name, find(name), settings, fit, context) for name in dict.fromkeys(use)]


def _trial(candidate: Candidate, samples: Samples, regions: Sequence[Region]) -> Trial:
    if not fitted_attributes(candidate, samples):
        raise InputError(
            f"{candidate.name} gives none of the logged {', '.join(samples.attributes)}", "--use"
        )
    try:
        return try_candidate(candidate, samples, regions)
    except InputError:
        raise
    except Exception as error:
        raise StudyError(f"rock_physics {candidate.name} failed: {type(error).__name__}: {error}") from error


def _ranked(trials: Sequence[Trial], samples: Samples) -> list[Trial]:
    shared = [name for name in trials[0].errors if all(name in trial.errors for trial in trials)]
    if not shared:
        raise InputError("these models have no logged attribute in common, so fit them one by one", "--use")
    # Rocks that logs cannot tell apart differ most in this, and no response at all is the extreme guess.
    ranked = sorted(trials, key=lambda trial: (not trial.softens, trial.errors[shared[0]].average))
    best = ranked[0]
    for attribute, misfit in best.errors.items():
        if not np.isfinite(misfit.rms).all():
            raise InputError(f"{best.candidate.name} gives no finite {attribute} for some samples")
        ratio = np.nanmedian(best.left_out[attribute] / samples.attributes[attribute])
        if not 0.5 < ratio < 2:
            message = (
                f"{best.candidate.name} gives {ratio:.2g} times the logged {attribute}, even when fitted"
            )
            raise InputError(f"{message}. Are its attributes in SI units?")
    return ranked


def _section(
    trial: Trial, samples: Samples, state: str | None, regions: Sequence[Region], registry: Registry
) -> dict[str, Any]:
    section = trial.candidate.section(trial.settings.overall)
    if regions:
        own = zip(regions, trial.settings.regional, strict=True)
        sections = {
            number: trial.candidate.section(fitted) for region, fitted in own for number in region.numbers
        }
        hook = registry.manager.hook.seismatch_regional_section
        if (joined := hook(region=state, sections=dict(sorted(sections.items())), elsewhere=section)) is None:
            raise InputError("; ".join(["no plugin offers rock physics by region", *registry.broken]), "--by")
        section = dict(joined)
    wells = {
        name: len(set(samples.wells[np.isfinite(logged)].tolist()))
        for name, logged in samples.attributes.items()
    }
    known = {
        name: {
            "level": min(round(misfit.level, 4), 1.0),
            "scatter": min(round(misfit.scatter, 4), 1.0),
            "wells": wells[name],
        }
        for name, misfit in trial.errors.items()
        if wells[name] > 1
    }
    return section | ({"known_errors": known} if known else {})
