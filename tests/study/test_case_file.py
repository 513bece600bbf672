import json
import resource

import jsonschema
import pytest
import yaml

import seismatch
from seismatch.api import InputError
from seismatch.case.catalogue import case_schema
from seismatch.case.document import Document
from seismatch.case.loading import load_case, read_document
from seismatch.case.registry import Registry
from seismatch.testing import toys
from support import ROOT, cli

CASE = """\
seed: 1
ensemble_size: 10
simulator: {use: command, run: [python3, "{case}/model.py"]}
parameters:
  A: {use: normal, mean: 0, std: 1}
observations:
  wells: {use: table, file: observations.csv}
updater: {use: es_mda, steps: 1}
"""


@pytest.fixture
def case(tmp_path):
    (tmp_path / "model.py").write_text("open('../../../ran', 'w')")
    (tmp_path / "observations.csv").write_text("key,date,value,error\nY,2020-01-01,1,0.5\n")
    (tmp_path / "case.yaml").write_text(CASE)
    return tmp_path


def edited(case, old, new):
    (case / "case.yaml").write_text(CASE.replace(old, new), encoding="utf-8")
    return case


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("steps", "stesp", "case.yaml:8: updater.stesp: unknown key (did you mean steps?)"),
        ("use: normal", "use: gauss", "case.yaml:5: parameters.A.use: unknown component 'gauss'"),
        ("file: obs", "file: no-obs", "case.yaml:7: observations.wells.file: there is no file"),
    ],
)
def test_mistakes_exit_2_before_any_simulation(case, old, new, expected):
    done = cli("run", edited(case, old, new), "--out", case / "out")
    assert done.returncode == 2
    assert expected in done.stderr
    assert not (case / "out").exists()
    assert not (case / "ran").exists()


def test_a_datum_that_the_deck_cannot_produce_exits_2(tmp_path):
    (tmp_path / "rates.csv").write_text(
        "key,date,value,error\nWOPR:P1,2021-01-01,9,1\nWOPR:P9,2021-01-01,9,1\n"
    )
    extra = f"observations.real={{use: table, file: {json.dumps(str(tmp_path / 'rates.csv'))}}}"
    done = cli("run", ROOT / "cases/quickstart", "--set", extra, "--out", tmp_path / "out")
    assert done.returncode == 2
    assert "rates.csv:3: WOPR:P9" in done.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "old, new, expected",
    [
        ("ensemble_size", "ensemble_sise", ":2: ensemble_sise: unknown key (did you mean ensemble_size?)"),
        ("seed: 1", "seed: 1\nseed: 2", ":2: seed is given twice"),
        ("std: 1", "std: 0,5", "write decimals with a point"),
        ("std: 1", "std: .nan", "parameters.A.std"),
        (", std: 1", "", ":5: parameters.A.std: this key is required"),
        ("  A:", "\tA:", ":5: not valid YAML"),
        (
            "observations.csv",
            "${SEISMATCH_NO_SUCH}",
            ":7: the environment variable SEISMATCH_NO_SUCH is not set",
        ),
        ("seed: 1", "seed: !!python/object/apply:os.getpid []", ":1: "),
        ("seed: 1", "variant: other", "there is no variant other"),
        ("seed: 1", "twin: {data: [well]}", "there is no data set well (did you mean wells?)"),
        (".csv}", ".csv, withhold: {wells: [P7]}}", "withhold.wells: P7 matches no datum"),
        (".csv}", ".csv, withhold: all}", "all data are withheld"),
        ("{use: normal, mean: 0, std: 1}", "{use: constant, value: 1}", "nothing to update"),
        (CASE, "", "a case is a mapping"),
    ],
)
def test_faults_name_their_cause(case, old, new, expected):
    with pytest.raises(seismatch.InputError) as raised:
        seismatch.check(edited(case, old, new))
    assert expected in str(raised.value)


def test_all_faults_are_shown_together(case):
    with pytest.raises(seismatch.InputError) as raised:
        seismatch.check(case, overrides=["updater.steps=0", "parameters.A.std=-1", "residual=magic"])
    assert [fault.place for fault in raised.value.faults] == [
        "--set parameters.A.std=-1",
        "--set residual=magic",
        "--set updater.steps=0",
    ]


def test_a_bom_windows_line_ends_and_yaml_quirks_change_nothing(case, monkeypatch):
    monkeypatch.setenv("DATA", "observations")
    text = CASE.replace("10", "010").replace("observations.csv", "${DATA}.csv").replace("std: 1", "std: 1e0")
    (case / "case.yaml").write_bytes(text.replace("A:", "NO:").replace("\n", "\r\n").encode("utf-8-sig"))
    found = seismatch.check(case)
    assert (found["members"], found["scalars"], found["observations"]) == (10, ["NO"], {"wells": 1})


def test_overrides_follow_the_variant_and_replace_whole_entries(case):
    edited(
        case, "seed: 1", "variants: {big: {ensemble_size: 30, parameters.B: {use: uniform, min: 0, max: 1}}}"
    )
    assert seismatch.check(case, variant="big")["members"] == 30
    found = seismatch.check(case, overrides=["ensemble_size=5", "variant=big", "parameters.A=null"])
    assert (found["members"], found["scalars"]) == (5, ["B"])
    assert seismatch.check(case, overrides=["updater={use: rlm_mac}"])["parameters"] == 1


LAUGHS = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12)
)
HUGE_GRID = "grid: {shape: [5000, 5000, 5000]}, run: ["


@pytest.mark.parametrize(
    "old, new",
    [
        ("seed: 1", "# padding\n" * 200_000),
        ("seed: 1", "seed: " + "[" * 400_000),
        ("seed: 1", LAUGHS),
        ("seed: 1", "seed: &a [*a]"),
        ("ensemble_size: 10", "ensemble_size: 1000000000"),
        ("run: [", HUGE_GRID),
    ],
    ids=["size", "nesting", "aliases", "cycle", "members", "grid"],
)
def test_input_past_a_limit_is_refused_under_a_cap_on_memory_and_cpu(case, old, new, monkeypatch):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (20, 20))

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    done = cli("check", edited(case, old, new), preexec_fn=cap)
    assert done.returncode == 2
    assert "limit" in done.stderr or "less than or equal to 10000" in done.stderr


def test_check_simulate_lists_every_datum_that_the_model_lacks(case):
    (case / "model.py").write_text("open('responses.csv', 'w').write('key,date,value\\nY,2020-01-01,1\\n')")
    assert seismatch.check(case, simulate=True)["simulated"]
    with (case / "observations.csv").open("a") as file:
        file.write("Y,2021-01-01,1,1\nZ,2020-01-01,1,1\n")
    done = cli("check", case, "--simulate", cwd=case)
    assert done.returncode == 2
    assert "no Y on 2021-01-01" in done.stderr
    assert "no Z" in done.stderr


def test_the_environment_is_not_stored(case, monkeypatch):
    monkeypatch.setenv("TOKEN", "s3cr3t-token")
    model = "a = __import__('json').load(open('parameters.json'))['A']\n"
    (case / "model.py").write_text(
        model + "open('responses.csv', 'w').write(f'key,date,value\\nY,2020-01-01,{a}')"
    )
    study = seismatch.run(edited(case, '.py"]', '.py", "--key=${TOKEN}"]'), case / "out", ensemble_size=3)
    assert not [path for path in study.path.rglob("*") if path.is_file() and b"s3cr3t" in path.read_bytes()]


def test_the_schema_takes_the_shipped_cases_and_refuses_a_misspelling():
    validator = jsonschema.Draft202012Validator(case_schema(Registry()))
    for path in (ROOT / "cases").glob("*/case.yaml"):
        validator.validate(json.loads(json.dumps(Document.read(path).data, default=str)))
    assert validator.is_valid(yaml.safe_load(CASE))
    assert not validator.is_valid(yaml.safe_load(CASE.replace("steps", "stesp")))
    assert not validator.is_valid(yaml.safe_load(CASE.replace("std: 1", "std: wide")))


def test_the_last_override_of_a_setting_with_two_names_holds():
    def steps(*overrides, **written):
        document = read_document(toys.scalar_case() | {"updater": written}, overrides)
        return load_case(document).component("updater").planned_steps()

    assert steps("updater.steps=2", max_iterations=5) == 2
    assert steps("updater.max_iterations=3", "updater.steps=4", steps=2) == 4
    with pytest.raises(InputError, match="another name for max_iterations"):
        steps(max_iterations=5, steps=2)
