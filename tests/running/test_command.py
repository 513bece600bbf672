"""The `command` simulator: what its program finds, and how what it leaves is read."""

import json
import os
import sys

import numpy as np
import pytest
from pydantic import ValidationError

from running.harness import HOSTILE
from seismatch.api import InputError, Request, Run, SimulationError, StudyError
from seismatch.store.results import faults_of
from seismatch_adapters.command.outputs import read_responses
from seismatch_adapters.command.simulator import Command

TIMES = np.array(["2001-07-02", "2001-07-16"], "datetime64[s]")
REQUEST = Request({"WOPR:P1": TIMES})
CLEAN = "key,date,value\nWOPR:P1,2001-07-02,1.234\nWOPR:P1,2001-07-16,250\n"


@pytest.fixture
def case(tmp_path):
    for name in ("case", "run", "shared"):
        (tmp_path / name).mkdir()
    return tmp_path / "case"


def command(case, **settings):
    return Command.model_validate(settings, context={"case": case})


def simulate(simulator, inputs=None, request=None, member=7):
    root = simulator.case_folder.parent
    return simulator.simulate(
        Run(member, 2, inputs or {}, request or Request(), root / "run", root / "shared")
    )


def read(case, text, wanted=("WOPR:P1",), **options):
    (case / "responses.csv").write_bytes(text.encode())
    return read_responses(case / "responses.csv", wanted, **options)


@pytest.mark.parametrize("member", [0, "mean"])
def test_what_the_program_finds(case, member):
    script = 'printf "%s|" "$SEISMATCH_MEMBER" "$SEISMATCH_ITERATION" "$@" >seen'
    simulator = command(case, run=["sh", "-c", script, "sh", HOSTILE, "{case}/x", 5])
    simulate(simulator, {"A": np.float64(0.1 + 0.2), HOSTILE: 7320000.25}, member=member)
    folder = case.parent / "run"
    assert (folder / "seen").read_text() == f"{member}|2|{HOSTILE}|{case}/x|5|"
    assert json.loads((folder / "parameters.json").read_text()) == {"A": 0.1 + 0.2, HOSTILE: 7320000.25}


def test_fields_go_in_and_states_come_out(case):
    (case / "model.py").write_text(
        "import json, numpy as np\n"
        "assert json.load(open('request.json'))['states'] == ['2001-07-02', '2001-07-16']\n"
        "field = np.load('fields.npz')['file']\n"
        "np.savez('states.npz', porosity=field, pressure=[field, 2 * field], active=field > 0)\n"
    )
    simulator = command(case, run=[sys.executable, "{case}/model.py"], grid={"shape": [3, 2, 1]})
    request = Request(state_times=TIMES)
    result = simulate(simulator, {"file": np.arange(6.0)}, request)
    assert faults_of(result, request, 6) == []
    assert result.states["pressure"][1].tolist() == [0, 2, 4, 6, 8, 10]
    assert result.active.tolist() == [False] + [True] * 5


def test_templates_keep_every_digit_and_byte(case):
    (case / "in.tmpl").write_bytes(b"\xf8 <A> <b>1</b> a < 2 > c\r\n")
    simulator = command(case, run=["true"], templates={"sub/in.txt": "in.tmpl"})
    simulate(simulator, {"A": 7320000.25})
    assert (case.parent / "run/sub/in.txt").read_bytes() == b"\xf8 7320000.25 <b>1</b> a < 2 > c\r\n"
    with pytest.raises(InputError, match=r"in.tmpl:1: <A> is no parameter \(B\)"):
        simulator.check({"B": 1.0}, Request())


@pytest.mark.parametrize("name", ["../x", "/tmp/x", "responses.csv"])
def test_a_template_goes_nowhere_else(case, name):
    (case / "in.tmpl").touch()
    with pytest.raises(ValidationError, match="run's folder"):
        command(case, run=["true"], templates={name: "in.tmpl"})


def test_general_data_is_read_by_line(case):
    simulator = command(case, run=["sh", "-c", r"printf '1\n2.5D+01\n' >out"], general_data={"DATA": "out"})
    assert simulate(simulator, request=Request({"DATA:1": TIMES[:1]})).series["DATA:1"].values == [25]
    with pytest.raises(SimulationError, match="2 numbers, too few for DATA:2"):
        simulate(simulator, request=Request({"DATA:2": TIMES[:1]}))


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"run": ["sh", "model.sh"]}, 'write "{case}/model.sh"'),
        ({"run": ["sh", "{case}/absent.sh"]}, "there is no file"),
        ({"run": ["sh model.sh"]}, "an item of its own"),
        ({"run": ["{case}/model.sh"]}, "chmod"),
        ({"run": ["no-such-program"]}, "on PATH"),
        ({"run": ["true"], "depends_on": ["*.dat"]}, "no file matches"),
    ],
)
def test_a_command_that_cannot_work_is_refused_beforehand(case, settings, advice):
    (case / "model.sh").touch()
    with pytest.raises(InputError) as refusal:
        command(case, **settings).check({}, Request())
    assert advice in str(refusal.value)


def test_the_script_and_declared_files_are_dependencies(case):
    for name in ("../model.py", "log.txt", "a.dat", "lib/b.py", "lib/__pycache__/b.pyc"):
        (case / name).parent.mkdir(exist_ok=True)
        (case / name).touch()
    run = [sys.executable, "-u", str(case.parent / "model.py"), "{case}/log.txt"]
    files = command(case, run=run, depends_on=["*.dat", "lib"]).files()
    assert files == [case.parent / "model.py", case / "a.dat", case / "lib/b.py"]


def test_a_dependency_that_changes_during_a_run_yields_no_result(case):
    (case / "model.sh").write_text('eval "$ACT"')
    (data := case / "data").write_text("1")
    simulator = command(case, run=["sh", "{case}/model.sh", "{case}/data"], depends_on=["data"])
    simulator.prepare(case.parent / "shared", {}, Request())
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ACT", 'touch -t 200101010000 "$1"')
        simulate(simulator)
        patch.setenv("ACT", 'echo 2 >"$1"')
        with pytest.raises(StudyError, match="data changed while the study ran"):
            simulate(simulator)
    data.unlink()
    with pytest.raises(StudyError, match="vanished"):
        simulate(simulator)


@pytest.mark.parametrize("fetch", ["cp -p", "ln -s"])
def test_an_old_output_is_stale(case, fetch):
    (case / "old.csv").write_text(CLEAN)
    os.utime(case / "old.csv", (1e9, 1e9))
    with pytest.raises(SimulationError, match="stale"):
        simulate(command(case, run=[*fetch.split(), "{case}/old.csv", "responses.csv"]), request=REQUEST)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffKEY;Date;Value\r\nwopr:p1;02.07.2001;1,234\r\nWopr:P1;16.07.2001;250,0\r\n",
        "key;date;value\nWOPR:P1;2001-07-02;1.234\nWOPR:P1;2001-07-16;250",
        "Results\n\nvalue\tkey\tdate\n2.5D+02\tWOPR:P1\t16-Jul-2001\n\n1.234\tWOPR:P1\t2 JLY 2001\n",
        ',"key","date","value"\n0,"WOPR:P1",2001-07-02 00:00:00,1.234\n1,"WOPR:P1",2001-07-16T00:00,250\n',
        " key  date  value\n WOPR:P1  2001-07-02    1.234\n WOPR:P1  2001-07-16  250.000\n",
        CLEAN + "WOPR:P1,2001-07-16,250.0\nBPR:1,2,3,2001-07-16,NA\n",
    ],
)
def test_spellings_of_one_table_agree(case, text):
    series = read(case, text)["WOPR:P1"]
    assert (series.times == TIMES).all()
    assert series.values.tolist() == [1.234, 250]


def test_letter_case_counts_only_where_both_sides_use_it(case):
    assert set(read(case, CLEAN, ["wopr:p1", "WOPR:P1"])) == {"wopr:p1", "WOPR:P1"}
    found = read(case, "key,date,value\nk,2001-07-02,1\nK,2001-07-02,2\n", ["K", "k"])
    assert (found["k"].values, found["K"].values) == ([1], [2])


def test_an_ambiguous_date_needs_its_setting(case):
    text = "key,date,value\nWOPR:P1,02/07/2001,1\n"
    with pytest.raises(SimulationError, match=r"responses.csv:2: .*date_order"):
        read(case, text)
    assert read(case, text, order="day_first")["WOPR:P1"].times == TIMES[:1]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "responses.csv: found no column"),
        (CLEAN + "WOPR:P1,2001-07-16,251\n", "responses.csv:4: WOPR:P1 on 2001-07-16 is both"),
        (CLEAN.replace("250", "*****"), r"responses.csv:3: '\*+' is not a number"),
        (CLEAN.replace("1.234", "1,234"), "responses.csv:2: .*decimal comma"),
    ],
)
def test_a_doubtful_table_fails_the_run(case, text, cause):
    with pytest.raises(SimulationError, match=f"^{cause}"):
        read(case, text)
