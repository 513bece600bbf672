"""From the file to the exported ensemble, through the command line."""

import subprocess
import sys

import numpy as np

MODEL = """
import json
a, b = (json.load(open("parameters.json"))[name] for name in "AB")
with open("responses.csv", "w") as file:
    print("key,date,value", file=file)
    print(f"WOPR:P1,2001-07-16,{1000 + 100 * a}", file=file)
    print(f"WOPR:P1,2001-08-01,{1000 + 100 * (a + b)}", file=file)
    print(f"WBHP:P1,2001-08-01,{250 + 10 * b}", file=file)
"""
CASE = """
seed: 1
ensemble_size: 8
simulator: {use: command, run: ["%s", -S, "{case}/model.py"]}
parameters:
  A: {use: normal, mean: 0, std: 1}
  B: {use: normal, mean: 0, std: 1}
observations:
  wells: {use: %s, file: observed}
updater: {use: es_mda, steps: 1}
localization: {use: none}
"""
CLEAN = """key,date,value,error
WBHP:P1,2001-08-01,240.125,0.5
WOPR:P1,2001-07-16,1150.5,5
WOPR:P1,2001-08-01,1050,5
"""
MESSY = """\ufeffWell data, 2001;;;\r
\r
Date;KEY;Value;Error\r
01.08.2001;wopr:p1;1050;5\r
;;;\r
16.07.2001;WOPR:P1;1.150,5;5,0\r
1 'AUG' 2001;wbhp:p1;240,125;0,5\r
"""
ERT = """
SUMMARY_OBSERVATION a { KEY=WOPR:P1; DATE=16/07/2001; VALUE=1150.5; ERROR=5; };
SUMMARY_OBSERVATION b { KEY=WOPR:P1; DATE=01/08/2001; VALUE=1050; ERROR=5; };
SUMMARY_OBSERVATION c { KEY=WBHP:P1; DATE=2001-08-01; VALUE=240.125; ERROR=0.5; };
"""


def posterior(folder, use, text):
    folder.mkdir()
    (folder / "model.py").write_text(MODEL)
    (folder / "case.yaml").write_text(CASE % (sys.executable, use))
    (folder / "observed").write_bytes(text.encode())
    for command in (["run", ".", "--out", "study"], ["export", "study", "--scalars", "scalars.csv"]):
        done = subprocess.run(
            [sys.executable, "-m", "seismatch", *command], cwd=folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
    return np.loadtxt(folder / "scalars.csv", delimiter=",", skiprows=1)


def test_a_messy_table_and_an_ert_file_give_the_posterior_of_the_clean_table(tmp_path):
    clean = posterior(tmp_path / "clean", "table", CLEAN)
    np.testing.assert_allclose(clean[:, 1:].mean(axis=0), [1.5, -1], atol=0.1)
    np.testing.assert_array_equal(posterior(tmp_path / "messy", "table", MESSY), clean)
    np.testing.assert_array_equal(posterior(tmp_path / "ert", "ert", ERT), clean)
