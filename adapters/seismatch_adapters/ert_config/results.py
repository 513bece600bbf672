"""OBS_CONFIG, and the lines that say where a run leaves what is observed."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from seismatch.api import Fault, InputError
from seismatch_adapters.command.general_data import MOST_STEPS
from seismatch_adapters.ert_config.configuration import Configuration
from seismatch_adapters.ert_config.syntax import Line
from seismatch_adapters.observations.ert_syntax import Statement, parse

GENERAL = "GENERAL_OBSERVATION"
FROM_ECLIPSE = ("SUMMARY_OBSERVATION", "SUMMARY", "HISTORY_OBSERVATION", "RFT_OBSERVATION")
Settings = dict[str, Any]
Origin = Callable[[Path], Path | None]
"""For a file in a run's folder, the user's file that it comes from."""


def read_results(config: Configuration, origin: Origin) -> tuple[Settings, Settings]:
    """The data set, and the settings with which the simulator answers it."""
    general: Settings = {}
    for each in config.all("GEN_DATA"):
        with config.collecting():
            general[each.word(0)] = _general_files(config, each)
    calendars = config.all("REFCASE", "TIME_MAP", "HISTORY_SOURCE")
    if not (line := config.last("OBS_CONFIG")):
        raise InputError("there is no OBS_CONFIG, and a study needs observations", str(config.file))
    statements = parse(file := line.existing_file(0))
    declared = {each.word(0) for each in config.all("GEN_DATA") if each.words}
    for statement in statements:
        if statement.kind == GENERAL and (name := statement.values.get("DATA")) and name not in declared:
            config.faults.append(Fault(f"{statement}: there is no GEN_DATA {name}", statement.place))
        if statement.kind == GENERAL and "VALUE" in statement.values and _has_other_index(statement):
            message = "its index is used here. ERT 26 ignores it beside a VALUE, and takes the first number"
            config.notes.append(Fault(f"{statement}: {message}", statement.place))
    first = next((each for each in statements if each.kind in FROM_ECLIPSE), None)
    base = config.base if first else config.last("ECLBASE")
    if first and not base:
        raise InputError(f"{first}: there is no ECLBASE to say where a run leaves its results", first.place)
    simulator: Settings = {
        "general_data": general,
        "eclipse_output": base and re.sub(r"(?i)\.DATA$", "", config.run_file("<ECLBASE>", base)),
    }
    if any(map(_needs_calendar, statements)):
        simulator |= _calendar(config, any(each.kind == "HISTORY_OBSERVATION" for each in statements))
    else:
        for each in calendars:
            config.note(each, "left out, since no observation needs it")
    data = {"use": "ert", "file": config.relative(file)}
    if rft := next((each for each in statements if each.kind == "RFT_OBSERVATION"), None):
        if not config.last("GRID"):
            raise InputError(
                f"{rft}: its cell is found before any run, so add the simulator's GRID", rft.place
            )
        simulator |= {"rft_file": True}
        message = "pressures are corrected to their depths. For ERT's, set `simulator.rft_density: 0`"
        config.notes.append(Fault(f"{rft}: {message}", rft.place))
        if zones := config.last("ZONEMAP"):
            data["zones"] = config.relative(_zone_map(config, zones, origin))
    return data, simulator


def _zone_map(config: Configuration, line: Line, origin: Origin) -> Path:
    """ERT reads it after each run, from that run's folder. Here it is needed before any."""
    path = config.as_in_ert(config.text(line.word(0), line))
    found = origin(path.relative_to(config.runpath)) if path.is_relative_to(config.runpath) else path
    if found and found.is_file():
        return found
    if (beside := line.path(0)).is_file():
        config.note(line, f"ERT would look in each run's folder. Here it is {beside}")
        return beside
    raise line.error(
        f"there is no file {path}. All members share one, so name it as <CONFIG_PATH>/{path.name}"
    )


def _general_files(config: Configuration, line: Line) -> str | dict[int, str]:
    options = line.options(1, ("RESULT_FILE", "REPORT_STEPS", "INPUT_FORMAT"))
    if "RESULT_FILE" not in options or options.get("INPUT_FORMAT", "ASCII").upper() != "ASCII":
        raise line.error("it needs a RESULT_FILE, which is read as text")
    file = config.run_file(options["RESULT_FILE"], line)
    if ("%d" in file) != ("REPORT_STEPS" in options):
        raise line.error("REPORT_STEPS goes with a %d in RESULT_FILE, and each needs the other")
    if "REPORT_STEPS" not in options:
        return file
    steps: set[int] = set()
    for part in options["REPORT_STEPS"].split(","):
        found = re.fullmatch(r"\s*(\d{1,4})\s*(?:-\s*(\d{1,4})\s*)?", part)
        if not found or not (listed := range(int(found[1]), int(found[2] or found[1]) + 1)):
            raise line.error(f"REPORT_STEPS must look like 0,4-6, with steps up to {MOST_STEPS}")
        steps.update(listed)
    return {step: file.replace("%d", str(step)) for step in sorted(steps)}


def _has_other_index(statement: Statement) -> bool:
    return "INDEX_FILE" in statement.values or statement.values.get("INDEX_LIST", "0") != "0"


def _needs_calendar(statement: Statement) -> bool:
    """General data come by report step, and all others by date."""
    needing = {"DAYS", "HOURS", "DATE" if statement.kind == GENERAL else "RESTART"}
    return statement.kind == "HISTORY_OBSERVATION" or bool(needing & statement.values.keys())


def _calendar(config: Configuration, history: bool) -> Settings:
    if history and (source := config.last("HISTORY_SOURCE")) and source.word(0) != "REFCASE_HISTORY":
        raise source.error("the history is taken from vectors such as WOPRH, as under REFCASE_HISTORY")
    if line := config.last("REFCASE"):
        base = re.sub(r"\.(DATA|F?SMSPEC|F?UNSMRY)$", "", str(line.path(0)))
        for path in filter(Path.is_file, (Path(f"{base}.SMSPEC"), Path(f"{base}.FSMSPEC"))):
            return {"refcase": config.relative(path)}
        raise line.error(f"there is no file {base}.SMSPEC")
    line = config.last("TIME_MAP")
    return {"report_dates": config.relative(line.existing_file(0))} if line else {}
