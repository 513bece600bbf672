"""From an ERT configuration to a case, which refers to the user's files where they lie."""

import os
import re
from pathlib import Path
from typing import Any

from seismatch.api import ConvertedCase, Fault, InputError
from seismatch_adapters.ert_config import running, scripts
from seismatch_adapters.ert_config.case_text import case_text, stated
from seismatch_adapters.ert_config.configuration import Configuration
from seismatch_adapters.ert_config.fields import read_field
from seismatch_adapters.ert_config.grid import grid_settings
from seismatch_adapters.ert_config.leftovers import OUTLIERS, review_leftovers
from seismatch_adapters.ert_config.results import read_results
from seismatch_adapters.ert_config.scalars import Scalars
from seismatch_adapters.ert_config.steps import Steps
from seismatch_adapters.ert_config.syntax import DOLLAR, actual, variable_in
from seismatch_adapters.ert_config.templates import Templates

Settings = dict[str, Any]


def convert(file: Path, folder: Path) -> ConvertedCase:
    config = Configuration(file, folder)
    scalars = Scalars(config, running.ensemble_size(config))
    scalars.read()
    priors, fields, examples = _fields(config, scalars)
    templates, steps = Templates(config, scalars), Steps(config)
    simulator = _chain(config, scalars, templates, steps)
    data: Settings = {}
    method: Settings = {}
    top: Settings = {"seed": 0, "ensemble_size": scalars.members}
    with config.collecting():
        simulator |= grid_settings(config, examples) | {"fields": fields}
    with config.collecting():
        data, outputs = read_results(
            config, lambda file: templates.files.get(str(file)) or steps.origin(file)
        )
        simulator |= outputs
    with config.collecting():
        made = any(prior["use"] == "first_run" for prior in priors.values())
        method["updater"] = running.updater(config, made and bool(scalars.priors))
    with config.collecting():
        method["executor"] = running.executor(config)
    with config.collecting():
        top["minimum_share"] = running.minimum_share(config, scalars.members)
    with config.collecting():
        top |= {"seed": line.whole_number()} if (line := config.last("RANDOM_SEED")) else {}
    review_leftovers(config)
    if config.faults:
        raise InputError(dict.fromkeys(config.faults))
    if not (scalars.priors or priors):
        raise InputError("there is no GEN_KW, FIELD or DESIGN_MATRIX, so nothing could be updated", str(file))
    if not method["updater"]:
        config.note(
            None,
            "the updater is the default one. For ERT's, set `updater: {use: es_mda, weights: [4, 2, 1]}`"
            + " and `localization: none`" * bool(priors),
        )
    elif priors and not running.localizes_fields(config):
        method["localization"] = "none"
        config.note(None, "as in ERT, fields are not localized. Without `localization: none` they would be")
    config.note(None, f"ERT drops outliers, and here {OUTLIERS}")
    comments = [
        f"Carried over from {config.relative(config.file)}. Its scripts and data are read where they lie."
    ]
    comments += [actual(str(note)).replace(f"{config.folder}/", "") for note in config.notes]
    simulator["ert"] = simulator.pop("ert")
    sections = [top, {"simulator": stated(simulator)}, {"parameters": scalars.priors | priors}]
    text = case_text(comments, [*sections, {"observations": {"observations": data}}, method])
    return ConvertedCase({"case.yaml": text}, config.notes)


def _fields(config: Configuration, scalars: Scalars) -> tuple[Settings, Settings, dict[str, Path | None]]:
    """Their priors, their files in a run, and the first member's files."""
    priors: Settings = {}
    files: Settings = {}
    examples: dict[str, Path | None] = {}
    for line in config.all("FIELD"):
        with config.collecting():
            if (name := line.word(0)) in {*priors, *scalars.priors, *scalars.names}:
                raise line.error(f"{name} is already defined")
            priors[name], files[name], examples[name] = read_field(config, line, scalars.members)
    return priors, files, examples


def _chain(config: Configuration, scalars: Scalars, templates: Templates, steps: Steps) -> Settings:
    """The settings of `command` that start a run."""
    environment = _environment(config)
    templates.read()
    chain = steps.settings()
    if not config.all("FORWARD_MODEL"):
        config.faults.append(Fault("there is no FORWARD_MODEL, so nothing would run", str(config.file)))
    named = scripts.named_files(config, [*steps.texts, *templates.paths, *environment.values()])
    source = scripts.source_text([*steps.programs, *named, *templates.files.values()])
    texts = [*steps.texts, *templates.paths, *environment.values(), *scalars.texts.values()]
    source = "\n".join([source, *map(repr, texts), *(str(each.words) for each in config.all("FIELD"))])
    shape = scripts.parameters_shape(source, scalars.groups.keys() - scalars.names)
    export = config.last("GEN_KW_EXPORT_NAME")
    conventions = {
        "parameters_json": shape,
        "groups": {name: config.relative(path) for name, path in scalars.groups.items()},
        "ungrouped": scalars.designed,
        "export_name": export and export.word(0),
        **scripts.run_folders(config, source),
    }
    return {
        "use": "command",
        "templates": {name: config.relative(path) for name, path in templates.files.items()},
        "defines": templates.defines,
        "environment": {name: config.portable(value) for name, value in environment.items()},
        "steps": chain,
        "depends_on": [config.relative(path) for path in named],
        "ert": stated(conventions),
    }


def _environment(config: Configuration) -> dict[str, str]:
    """As in ERT, the last line for each variable holds."""
    variables: dict[str, str] = {}

    def delimited(found: re.Match[str]) -> str:
        name = variable_in(found[1], {*os.environ, *variables})
        return f"${{{name}}}{found[1].removeprefix(name)}" if name and name != found[1] else found[0]

    for line in config.all("SETENV"):
        with config.collecting():
            variables[line.word(0)] = DOLLAR.sub(delimited, config.text(line.word(1), line))
    return variables
