"""What `init --ert` carries over, notes and refuses. Expected values follow ERT 26's manual and source."""

import json
import os
import time
from pathlib import Path

import numpy as np
import openpyxl
import pytest
import yaml

import seismatch
from from_ert.studies import write_grid
from seismatch.api import InputError, Run
from seismatch.case.loading import load_case, read_document
from seismatch.case.starting import convert_case
from seismatch.study.plan import make_plan
from support import cli

BASE = """\
NUM_REALIZATIONS 3
GEN_KW G priors.txt
GEN_DATA D RESULT_FILE:out.txt
OBS_CONFIG obs.txt
INSTALL_JOB SH SH
FORWARD_MODEL SH(<CODE>="echo 1 >out.txt")
"""
FILES = {
    "priors.txt": "a NORMAL 0 1\nk LOGUNIF 1 100\n",
    "obs.txt": "GENERAL_OBSERVATION O { DATA=D; VALUE=1; ERROR=1; };",
    "SH": "EXECUTABLE sh\nARGLIST -c <CODE>\n",
}


class Study:
    def __init__(self, folder):
        self.ert, self.case, self.run = (folder / name for name in ("my ert", "case", "run"))
        self.write(FILES)

    def write(self, files):
        for name, text in files.items():
            (self.ert / name).parent.mkdir(parents=True, exist_ok=True)
            (self.ert / name).write_text(text)

    def convert(self, more="", files=None, base=BASE):
        self.write({"my.study.ert": base + more, **(files or {})})
        self.notes = list(map(str, convert_case(self.case, "ert", self.ert / "my.study.ert")[1]))
        return yaml.safe_load((self.case / "case.yaml").read_text())

    def simulate(self, inputs=None, member=2):
        """Returns the folder that the steps ran in."""
        plan = make_plan(load_case(read_document(self.case)))
        self.run.mkdir()
        inputs = inputs or plan.space.inputs(plan.space.physical(plan.space.draw(0, member)))
        plan.case.simulator.simulate(Run(member, 1, inputs, plan.data.request, self.run, self.run))
        return next(Path(root) for root, _, files in os.walk(self.run) if "request.json" in files)


@pytest.fixture
def study(tmp_path):
    return Study(tmp_path)


def test_names_includes_and_jobs_reach_a_script_as_in_ert(study):
    study.convert(
        """
        DEFINE <WHO> real <IENS> -- a comment
        INCLUDE sub/more.ert
        ECLBASE CASE-%d
        SETENV GREETING <LATE>:$SEISMATCH_MEMBER
        FORWARD_MODEL ARGS(<A>=<WHO>, \\
            <B>="--x=1, (2)" , <D>=<CONFIG_FILE_BASE>)
        DATA_KW <LATE> late
        """,
        {
            "sub/more.ert": "INSTALL_JOB_DIRECTORY jobs\nRUN_TEMPLATE t.tmpl <RUNPATH>/in/<ECLBASE>.txt\n",
            "sub/t.tmpl": "<a> <k> <WHO>/<ITER> <LATE> <OTHER>",
            "sub/jobs/ARGS": "EXECUTABLE ../args.sh\nDEFAULT <C> 007\nENV OWN <D>\nSTDOUT said\n"
            "ARGLIST <A> <B> <C> <ECLBASE> '${HOME}' a--b <E>\n",
            "sub/args.sh": '#!/bin/sh\nprintf "%s|" "$@" $OWN $GREETING '
            "$_ERT_REALIZATION_NUMBER $_ERT_ITERATION_NUMBER",
        },
    )
    (study.ert / "sub/args.sh").chmod(0o755)
    folder = study.simulate({"a": 3.0, "k": 0.1 + 0.2})
    assert folder.parts[-2:] == ("realization-2", "iter-1")
    assert (folder / "in/CASE-2.txt").read_text() == "3 0.30000000000000004 real 2/1 late <OTHER>"
    assert (folder / "said.1").read_text() == "real 2|--x=1, (2)|007|CASE-2|${HOME}|a--b|<E>|my|late:2|2|1|"
    assert any("t.tmpl:1: <OTHER> is no parameter" in note for note in study.notes)


@pytest.mark.parametrize(
    ("script", "keys"),
    [
        ("{k: v['value'] for k, v in p.items()}", ["a", "k"]),
        ("p['G']['a']", ["G", "LOG10_G", "a", "k"]),
        ("p['G']['a'] + p['k']['value']", ["G", "LOG10_G", "a", "k"]),
    ],
)
def test_parameters_json_has_the_shape_that_the_script_reads(study, script, keys):
    code = f"import json\np = json.load(open('parameters.json'))\n{script}\n"
    files = {"model.py": code, "PY": "EXECUTABLE python3\nARGLIST <CONFIG_PATH>/model.py"}
    study.convert("INSTALL_JOB PY PY\nFORWARD_MODEL PY\n", files)
    folder = study.simulate({"a": 0.5, "k": 100.0})
    assert list(json.loads((folder / "parameters.json").read_text())) == keys
    assert (folder / "parameters.txt").read_text() == "G:a 0.5\nG:k 100\nLOG10_G:k 2\n"


def test_the_built_in_steps_arrange_files_as_erts_do(study):
    study.convert(
        """
        FORWARD_MODEL MAKE_DIRECTORY(<DIRECTORY>=a/b)
        FORWARD_MODEL COPY_DIRECTORY(<FROM>=<CONFIG_PATH>/data, <TO>=a)
        FORWARD_MODEL COPY_DIRECTORY(<FROM>=<CONFIG_PATH>/data, <TO>=new)
        FORWARD_MODEL COPY_DIRECTORY(<FROM>=<CONFIG_PATH>/data/, <TO>=a/b)
        FORWARD_MODEL COPY_FILE(<FROM>=<CONFIG_PATH>/own-<IENS>.txt, <TO>=<RUNPATH>/own)
        FORWARD_MODEL CAREFUL_COPY_FILE(<FROM>=a/data/x, <TO>=own)
        FORWARD_MODEL MOVE_FILE(<FROM>=new/x, <TO>=moved)
        FORWARD_MODEL DELETE_DIRECTORY(<DIRECTORY>=new)
        FORWARD_MODEL DELETE_FILE(<FILES>=absent)
        FORWARD_MODEL MAKE_SYMLINK(<TARGET>=../own, <LINKNAME>=a/link)
        FORWARD_MODEL COPY_FILE(<FROM>=../../../data/x, <TO>=up)
        FORWARD_MODEL TEMPLATE_RENDER(<INPUT_FILES>=<CONFIG_PATH>/c.yml, \
            <TEMPLATE_FILE>=<CONFIG_PATH>/j, <OUTPUT_FILE>=r/r)
        """,
        {"data/x": "x", "own-2.txt": "two", "c.yml": "n: 4", "j": "{{ c.n * parameters.a.value }}"},
    )
    folder = study.simulate({"a": 1e-5, "k": 1.0})
    found = {str(path.relative_to(folder)): path.read_text() for path in folder.rglob("*") if path.is_file()}
    expected = {
        "a/data/x": "x",
        "a/b/x": "x",
        "own": "two",
        "moved": "x",
        "a/link": "two",
        "up": "x",
        "r/r": "4e-05",
    }
    assert {name: text for name, text in found.items() if "." not in name} == expected
    files = load_case(read_document(study.case)).simulator.files()
    assert {"x", "own-2.txt", "c.yml", "j"} <= {path.name for path in files}


def test_erts_old_runs_are_out_of_a_new_runs_reach(study):
    files = {"simulations/realization-0/iter-0/old": "", "near": "1"}
    study.convert('FORWARD_MODEL SH(<CODE>="cat ../../../near; ls ../.. >seen")', files)
    assert (study.simulate() / "seen").read_text() == "realization-2\n"


def test_the_value_of_a_variable_stays_out_of_the_case(study, monkeypatch):
    monkeypatch.setenv("TOKEN", "hunter22")
    study.convert('DEFINE <T> $TOKEN\nFORWARD_MODEL SH(<CODE>="echo <T> >token")')
    assert "hunter22" not in (study.case / "case.yaml").read_text()
    assert (study.simulate() / "token").read_text() == "hunter22\n"


def test_a_design_matrix_replaces_scalars_and_passes_its_text(study):
    book = openpyxl.Workbook()
    book.active.title = "Design"
    for row in [
        ("REAL", "a", "MODEL", "SEED"),
        (0, 0.1, "low", 1000),
        (1, 0.2, "high", 1007),
        (2, 0.4, "mid", 1003),
    ]:
        book.active.append(row)
    book.create_sheet("Defaults").append(("DEPTH", 2.5))
    book.save(study.ert / "d.xlsx")
    more = "DESIGN_MATRIX d.xlsx DESIGN_SHEET:Design DEFAULT_SHEET:Defaults\n"
    more += "RUN_TEMPLATE t t\nNUM_REALIZATIONS 50"
    case = study.convert(more, {"t": "<MODEL>_<SEED> <a> <DEPTH>"})
    assert (case["ensemble_size"], case["parameters"]["design matrix"]["update"]) == (3, False)
    folder = study.simulate(member=1)
    assert (folder / "t").read_text() == "high_1007 0.2 2.5"
    given = json.loads((folder / "parameters.json").read_text())
    assert (given["MODEL"], repr(given["SEED"]), list(given["G"])) == (
        {"value": "high"},
        "{'value': 1007}",
        ["k"],
    )
    assert "\nMODEL high\n" in (folder / "parameters.txt").read_text()


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", lambda x: x),
        ("INIT_TRANSFORM:LOG OUTPUT_TRANSFORM:EXP MIN:1.2 MAX:1.6", lambda x: x.clip(1.2, 1.6)),
        ("OUTPUT_TRANSFORM:EXP MIN:0 MAX:5", lambda x: np.exp(x).clip(0, 5)),
        ("OUTPUT_TRANSFORM:TRUNC_POW10", lambda x: 10**x),
        ("INIT_TRANSFORM:LN MIN:0.2", lambda x: np.log(x).clip(0.2)),
    ],
)
def test_a_prior_field_reaches_its_run_as_ert_would_write_it(study, options, expected):
    write_grid(study.ert / "G.EGRID", (3, 1, 1))
    values = np.random.default_rng(1).uniform(1, 2, (3, 3))
    files = {f"prior/k{n}.grdecl": f"PERMX\n{a} {b} {c} /\n" for n, (a, b, c) in enumerate(values)}
    study.convert(
        f"GRID G.EGRID\nFIELD PERMX PARAMETER k.grdecl INIT_FILES:prior/k%d.grdecl {options}", files
    )
    name, *written, _ = (study.simulate() / "k.grdecl").read_text().split()
    assert (name, np.array(written, float)) == ("PERMX", pytest.approx(expected(values[2])))


def test_the_queue_the_seed_and_the_weights_carry_over(study):
    case = study.convert(
        """
        NUM_REALISATIONS 100
        MIN_REALIZATIONS 7
        RANDOM_SEED 1234567890123456789012345678901234567890
        QUEUE_SYSTEM SLURM
        QUEUE_OPTION SLURM PARTITION long
        QUEUE_OPTION SLURM MAX_RUNNING 20
        QUEUE_OPTION LSF LSF_QUEUE x
        NUM_CPU 4
        REALIZATION_MEMORY 8Gb
        MAX_RUNTIME 600
        MAX_SUBMIT 1
        ANALYSIS_SET_VAR STD_ENKF WEIGHTS 8, 4, 2
        ENKF_ALPHA 2
        HOOK_WORKFLOW export POST_EXPERIMENT
        NO_SUCH_KEYWORD 1
        GEN_KW H more.txt UPDATE:FALSE
        """,
        {"more.txt": "h RAW"},
    )
    assert (case["seed"], case["ensemble_size"]) == (1234567890123456789012345678901234567890, 100)
    assert 6 < case["minimum_share"] * 100 <= 7
    wanted = {"timeout": 600, "retries": 0, "cores": 4, "memory": "8GB", "partition": "long", "jobs": 20}
    assert case["executor"] == {"use": "slurm", **wanted}
    assert case["updater"] == {"use": "es_mda", "weights": [8, 4, 2]}
    assert [note.split(": ")[0].rpartition(":")[2] for note in study.notes[:-1]] == ["14", "21", "20", "22"]
    assert seismatch.check(study.case)["scalars"] == ["a", "k"]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (
            "SURFACE TOP INIT_FILES:s%d.irap OUTPUT_FILE:s.irap BASE_SURFACE:b.irap",
            "surfaces are not updated",
        ),
        ("FORWARD_MODEL RMS(<IENS>=<IENS>)", "RMS is neither a job"),
        ("HOOK_WORKFLOW scale PRE_FIRST_UPDATE", "may change them"),
        ("ANALYSIS_SET_VAR OBSERVATIONS AUTO_SCALE *", "enlarges the errors"),
        ("FORWARD_MODEL COPY_FILE(<FROM>=../iter-0/x, <TO>=x)", "folder of another run"),
        ("FORWARD_MODEL COPY_FILE(<FROM>=x, <TO>=<CONFIG_PATH>/x)", "outside the run's folder"),
        ("FORWARD_MODEL DELETE_DIRECTORY(<DIRECTORY>=../..)", "outside the run's folder"),
        ("FORWARD_MODEL FLOW(<OPTS>=--x)", "in quotes"),
        ("FORWARD_MODEL ECLIPSE100", "needs <VERSION>"),
        ("GEN_KW H priors.txt INIT_FILES:h%d.txt", "DESIGN_MATRIX"),
        ("GEN_KW H absent.txt", "there is no file"),
        ("GENKW H priors.txt", "Write GEN_KW"),
        ("gen_kw H priors.txt", "Write GEN_KW"),
        ("GEN_DATA E RESULT_FILE:e_%d.txt", "REPORT_STEPS"),
        ("FIELD F PARAMETER f.roff INIT_FILES:f%d.roff", "f0.roff for member 0"),
        (
            "FIELD F PARAMETER f.roff INIT_FILES:f.roff FORWARD_INIT:True UPDATE:False",
            "every field is updated",
        ),
        ("FIELD F PARAMETER f.roff INIT_FILES:f.roff FORWARD_INIT:True", "needs a GRID"),
        ("RANDOM_SEED 1.5", "whole number"),
        ("SETENV OPTIONS -a -b", "-b is a word too many"),
        ("NUM_REALISATIONS 10 000", "000 is a word too many"),
        ("INSTALL_JOB_DIRECTORY absent", "there is no folder"),
        ("FORWARD_MODEL SH(<CODE>=<CODE_<IENS>>)\nDEFINE <CODE_0> ls", "only a template may"),
        ("INCLUDE my.study.ert", "includes itself"),
        ('RUN_TEMPLATE "a b', "not closed"),
    ],
)
def test_what_would_change_the_answer_is_refused_at_its_line(study, line, cause):
    with pytest.raises(InputError, match=rf"my.study.ert:7: .*{cause}"):
        study.convert(line)
    assert not study.case.exists()


def test_an_index_that_ert_ignores_is_noted(study):
    study.convert(files={"obs.txt": FILES["obs.txt"].replace("DATA=D;", "DATA=D; INDEX_LIST=2;")})
    assert "obs.txt:1: GENERAL_OBSERVATION O: its index is used here" in study.notes[0]


def test_names_that_grow_without_end_are_refused_quickly(study):
    started = time.process_time()
    with pytest.raises(InputError, match="20,000 characters"):
        study.convert("DEFINE <X> xx\n" + "DEFINE <X> <X><X><X>\n" * 60)
    assert time.process_time() - started < 1


def test_a_file_from_windows_gives_the_same_case(tmp_path):
    clean = BASE + "FORWARD_MODEL MAKE_DIRECTORY( \\\n <DIRECTORY>=a)\n"
    saved = "\ufeff" + clean.replace("\n", " \r\n\r\n").replace("\\ \r\n\r\n", "\\\r\n").replace(
        " G ", "\tG\t"
    )
    assert Study(tmp_path / "a").convert(base=clean) == Study(tmp_path / "b").convert(base=saved)


def test_init_fails_where_the_observations_cannot_be_read(study):
    study.write({"x.ert": BASE, "obs.txt": FILES["obs.txt"] + "\nBLOCK_OBSERVATION B { FIELD=PRESSURE; };"})
    done = cli("init", study.case, "--ert", study.ert / "x.ert")
    assert done.returncode == 2
    assert "obs.txt:2: BLOCK_OBSERVATION B" in done.stderr
