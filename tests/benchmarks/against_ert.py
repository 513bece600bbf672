"""Runs the studies in tests/from_ert with ERT and with seismatch, for the figures of docs/migrating.md.

    python tests/benchmarks/against_ert.py ERT_ENVIRONMENT NEW_FOLDER [--members N] [STUDY]...

ERT_ENVIRONMENT is a virtual environment with ERT 26, which needs Python 3.12. ERT runs ES-MDA with
its default weights on its local queue, and seismatch takes as many steps.
"""

import argparse
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np

import seismatch
from seismatch.api import Run
from seismatch.case.loading import load_case, read_document
from seismatch.case.starting import convert_case
from seismatch.study.plan import read_plan

sys.path.insert(0, str(Path(__file__).parents[1]))
from from_ert.studies import SCALARS, copy_study, field_posterior, linear_posterior

STEPS = 3
REPEATED = 5
UPDATERS = {
    "seismatch, es_mda": {"updater": {"use": "es_mda", "weights": [4, 2, 1]}, "localization": "none"},
    "seismatch, default": {"updater": {"max_iterations": STEPS}},
}
NAMES = {"linear": SCALARS, "flood": ("PORO", "PERM"), "field": ("PORO",)}
EXACT = {"linear": linear_posterior, "field": field_posterior}
# For ERT's own Python. It prints each member's last responses, as ERT read and stored them.
STORED_RESPONSES = f"""
import json
from ert.storage import open_storage
with open_storage("storage") as storage:
    last = next(each for each in storage.ensembles if each.iteration == {STEPS})
    kind = next(iter(last.experiment.response_configuration))
    rows = last.load_responses(kind, tuple(range({REPEATED}))).to_dicts()
print(json.dumps(rows, default=str))
"""


def run_ert(environment, config):
    """The inputs of each member's last run, and what ERT read from the first few."""
    path = os.pathsep.join([str(environment / "bin"), os.environ["PATH"]])
    options = {"cwd": config.parent, "env": os.environ | {"PATH": path}, "check": True, "text": True}
    command = ["ert", "es_mda", "--disable-monitoring", "--target-ensemble", "step-%d", config.name]
    subprocess.run(command, stdin=subprocess.DEVNULL, stdout=sys.stderr, **options)
    stored = subprocess.run(["python", "-c", STORED_RESPONSES], stdout=subprocess.PIPE, **options).stdout
    folders = sorted(
        config.parent.glob(f"*/realization-*/iter-{STEPS}"), key=lambda f: int(f.parent.name[12:])
    )
    return [inputs_in(folder) for folder in folders], json.loads(stored)


def inputs_in(folder):
    if (field := folder / "poro.grdecl").exists():
        return {"PORO": np.array(field.read_text().split()[1:-1], float)}
    return {
        name: entry["value"] for name, entry in json.loads((folder / "parameters.json").read_text()).items()
    }


def largest_difference(case, inputs, stored):
    """Between ERT's responses and ours to the same inputs, relative, over the observed ones."""
    plan, differences = read_plan(load_case(read_document(case))), []
    for member in range(REPEATED):
        (folder := case / "repeated" / str(member)).mkdir(parents=True)
        result = plan.case.simulator.simulate(
            Run(member, STEPS, inputs[member], plan.data.request, folder, case)
        )
        for row in (row for row in stored if row["realization"] == member):
            key = row["response_key"] + (f":{row['index']}" if "index" in row else "")
            time = np.datetime64(
                row["time"] if "time" in row else row["report_step"], "s" if "time" in row else "D"
            )
            if time in plan.data.request.series.get(key, ()):
                ours = result.series[key].values[result.series[key].times == time][0]
                differences.append(abs(ours / row["values"] - 1))
    assert len(differences) == REPEATED * sum(map(len, plan.data.request.series.values()))
    return max(differences)


def describe(name, samples):
    mean, std = samples.mean(axis=0), samples.std(axis=0, ddof=1)
    if name not in EXACT:
        return ", ".join(f"{n} {m:.3g} ± {s:.2g}" for n, m, s in zip(NAMES[name], mean, std, strict=True))
    exact_mean, exact_std = EXACT[name]()
    error = np.sqrt(np.mean(((mean - exact_mean) / exact_std) ** 2))
    return f"error of the mean {error:.2f}, spread {np.mean(std / exact_std):.2f}"


def compare(name, environment, folder, members):
    config, case = copy_study(name, folder / name), folder / f"{name}-case"
    config.write_text(config.read_text() + f"NUM_REALIZATIONS {members}\n")
    convert_case(case, "ert", config)
    inputs, stored = run_ert(environment, config)
    lines = [f"responses to the same inputs differ by at most {largest_difference(case, inputs, stored):.1g}"]
    samples = {"ERT": np.array([np.hstack([each[n] for n in NAMES[name]]) for each in inputs])}
    for number, (label, settings) in enumerate(UPDATERS.items()):
        reuse = [case / "study-0"] * bool(number)
        study = seismatch.run(case, case / f"study-{number}", reuse=reuse, report=False, **settings)
        samples[label] = np.column_stack(
            [study.field(n) if study.fields else study.scalars()[n] for n in NAMES[name]]
        )
    lines += [f"{label}: {len(own)} members, {describe(name, own)}" for label, own in samples.items()]
    print(*(f"== {name}: {line}" for line in lines), sep="\n", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("environment", type=Path)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--members", type=int, default=40)
    parser.add_argument("studies", nargs="*", default=list(NAMES))
    given = parser.parse_intermixed_args()
    for each in given.studies:
        compare(each, given.environment.absolute(), given.folder.absolute(), given.members)
