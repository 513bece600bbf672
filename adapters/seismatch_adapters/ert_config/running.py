"""The lines about the ensemble's size, the queue and the update."""

import re
from math import ceil
from typing import Any

from seismatch.api import InputError
from seismatch_adapters.ert_config.configuration import Configuration
from seismatch_adapters.ert_config.syntax import Line, actual

ERT_WEIGHTS = [4, 2, 1]
LOCALIZING = (
    ["FIELD", "ADAPTIVE"],
    ["FIELD", "DISTANCE"],
    ["LOCALIZATION", "TRUE"],
    ["DISTANCE_LOCALIZATION", "TRUE"],
)
SLURM_OPTIONS = {"PARTITION": "partition", "PROJECT_CODE": "account"}
SBATCH_OPTIONS = {"INCLUDE_HOST": "--nodelist", "EXCLUDE_HOST": "--exclude"}
Settings = dict[str, Any]


def ensemble_size(config: Configuration) -> int:
    if not (line := config.last("NUM_REALIZATIONS")):
        raise InputError("there is no NUM_REALIZATIONS", str(config.file))
    if line.whole_number() < 2:
        raise line.error("an ensemble needs at least 2 members")
    return line.whole_number()


def minimum_share(config: Configuration, members: int) -> float:
    """As in ERT, all must be left by default, and a percentage is one of NUM_REALIZATIONS."""
    if not (line := config.last("MIN_REALIZATIONS")):
        return 1.0
    if percent := re.fullmatch(r"(\d{1,3}(?:\.\d*)?)%", actual("".join(line.words))):
        least = ceil(ensemble_size(config) * float(percent[1]) / 100)
    else:
        line.at_most(1)
        least = line.whole_number()
    if not 0 < least < members:
        return 1.0
    # The shortest decimal that lets just so many members through, in floating point too.
    shares = ((10**n * least // members - less) / 10**n for n in range(1, 8) for less in (0, 1))
    return next((share for share in shares if least - 1 < share * members <= least), least / members)


def executor(config: Configuration) -> Settings:
    line, queue = config.last("QUEUE_SYSTEM"), config.queue
    slurm = queue == "SLURM"
    found: Settings = {"use": "slurm" if slurm else "local"}
    if queue not in ("LOCAL", "SLURM"):
        config.note(
            line, f"there is no executor for {queue}, so the runs start on this machine. See `executor`"
        )
    if (line := config.last("MAX_RUNTIME")) and line.whole_number():
        found["timeout"] = line.whole_number()
    if line := config.last("MAX_SUBMIT"):
        found["retries"] = max(line.whole_number() - 1, 0)
    if queue in ("LOCAL", "SLURM") and (line := config.last("MAX_RUNNING")) and line.whole_number():
        found["jobs"] = line.whole_number()
    if config.cores > 1 and slurm:
        found["cores"] = config.cores
    elif config.cores > 1:
        config.note(config.last("NUM_CPU"), f"a local run is given one core, and not {config.cores}")
    if slurm and (line := config.last("REALIZATION_MEMORY")):
        found["memory"] = "".join(line.words).upper()
    for line in config.all("QUEUE_OPTION"):
        own, option = line.word(0).upper() in (queue, "GENERIC"), line.word(1).upper()
        if not own or not _queue_option(line, option, found, queue):
            config.note(line, f"{option} for {line.word(0)} is left out")
    return found


def _queue_option(line: Line, option: str, found: Settings, queue: str) -> bool:
    """Whether it has been carried over."""
    if option == "MAX_RUNNING" and queue in ("LOCAL", "SLURM") and line.whole_number(2):
        found["jobs"] = line.whole_number(2)
    elif queue == "SLURM" and option in SLURM_OPTIONS:
        found[SLURM_OPTIONS[option]] = line.word(2)
    elif queue == "SLURM" and option in SBATCH_OPTIONS:
        found.setdefault("sbatch", []).append(f"{SBATCH_OPTIONS[option]}={''.join(line.words[2:])}")
    else:
        return option == "NUM_CPU" and line.word(0).upper() == queue
    return True


def updater(config: Configuration, fields_follow_scalars: bool) -> Settings | None:
    """None for the default."""
    weights: list[Any] = []
    for line in config.all("ANALYSIS_SET_VAR"):
        if (variable := line.word(1).upper()) == "AUTO_SCALE":
            cure = (
                "Take this line out, and give the data set an `error_correlation` or an `inflate` in the case"
            )
            raise line.error(
                f"AUTO_SCALE enlarges the errors, and without it the data count for more. {cure}"
            )
        if variable == "WEIGHTS":
            weights = _weights(line)
        else:
            config.note(line, f"{' '.join(line.words)} is left out. See `updater` and `localization`")
    if fields_follow_scalars and not weights:
        why = "since the default takes a field's prior to be independent of the scalars"
        config.note(None, f"the updater is ES-MDA with ERT's weights, {why}, and a first run may tie them")
        weights = ERT_WEIGHTS
    return {"use": "es_mda", "weights": weights} if weights else None


def localizes_fields(config: Configuration) -> bool:
    settings = ([word.upper() for word in line.words[1:3]] for line in config.all("ANALYSIS_SET_VAR"))
    return any(setting in LOCALIZING for setting in settings)


def _weights(line: Line) -> list[float]:
    try:
        return [float(word) for word in actual(" ".join(line.words[2:])).replace(",", " ").split()]
    except ValueError:
        raise line.error("WEIGHTS must be numbers, such as 4, 2, 1") from None
