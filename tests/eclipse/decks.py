"""A small deck in parts, and ways to run it."""

import shutil
import tempfile
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
import resfo

from seismatch.api import Request, Run
from seismatch_adapters.eclipse import Flow

needs_program = pytest.mark.skipif(not shutil.which("flow"), reason="the `flow` program is not on PATH")
needs_wheel = pytest.mark.skipif(not find_spec("opm"), reason="there is no Flow wheel for this platform")
both_flows = pytest.mark.parametrize(
    "program", [pytest.param("flow", marks=needs_program), pytest.param("wheel", marks=needs_wheel)]
)

CELLS = 24
PARTS = {
    "runspec": "OIL\nWATER\nGAS\nDISGAS\nMETRIC\n",
    "output": "UNIFOUT\n",
    "start": "1 'JAN' 2020",
    "geometry": "DX\n 24*100 /\nDY\n 24*50 /\nDZ\n 12*10 12*20 /\nTOPS\n 12*2000 /\n",
    "poro": "PORO\n 24*0.25 /\n",
    "perm": "PERMX\n 24*200 /\nCOPY\n PERMX PERMY /\n PERMX PERMZ /\n/\nMULTIPLY\n PERMZ 0.1 /\n/\n",
    "grid": "",
    "fluids": """\
PVTW
 200 1.02 4E-5 0.4 0 /
ROCK
 200 4E-5 /
DENSITY
 850 1020 0.9 /
PVDG
 20 0.06 0.012
 200 0.005 0.02
 500 0.003 0.03 /
PVTO
 10 20 1.05 1.5 /
 100 150 1.3 0.8
     500 1.25 1.0 /
/
SWOF
 0.2 0 1 0
 1 1 0 0 /
SGOF
 0 0 1 0
 0.7 1 0 0 /
""",
    "props": "",
    "solution": "EQUIL\n 2000 200 2100 0 1900 0 1 0 0 /\nRSVD\n 1900 90\n 2200 90 /\n",
    "summary": "SUMMARY\nFOPR\nWOPT\n/\n",
    "wells": """\
WELSPECS
 'P1' 'G' 4 3 1* 'OIL' /
 'I1' 'G' 1 1 1* 'WATER' /
/
COMPDAT
 'P1' 2* 1 2 'OPEN' 2* 0.2 /
 'I1' 2* 1 2 'OPEN' 2* 0.2 /
/
WCONINJE
 'I1' 'WATER' 'OPEN' 'RATE' 200 1* 450 /
/
""",
    "schedule": """\
WCONHIST
 'P1' 'OPEN' 'ORAT' 100 5 9000 /
/
DATES
 1 'FEB' 2020 /
/
WCONHIST
 'P1' 'OPEN' 'ORAT' 300 15 27000 /
/
DATES
 1 'MAR' 2020 /
/
""",
}
LAYOUT = """\
-- A box of 4 x 3 x 2 cells.
RUNSPEC
TITLE
 GRID
DIMENS
 4 3 2 /
{runspec}{output}START
 {start} /
WELLDIMS
 4 4 4 4 /
EQLDIMS
/
TABDIMS
/
GRID
{geometry}{poro}{perm}{grid}PROPS
{fluids}{props}SOLUTION
{solution}{summary}SCHEDULE
{wells}{schedule}END
"""


def deck_text(**parts):
    return LAYOUT.format(**PARTS | parts)


def write_deck(folder, **parts):
    folder.mkdir(exist_ok=True)
    (folder / "BOX.DATA").write_text(deck_text(**parts))
    return folder / "BOX.DATA"


def flow(folder, settings=None, kind=Flow, **parts):
    write_deck(folder, **parts)
    return kind.model_validate({"deck": "BOX.DATA", **(settings or {})}, context={"case": folder})


def times(*dates):
    return np.array(dates, "datetime64[s]")


def new_run(simulator, inputs=None, series=None, surveys=()):
    request = Request({key: times(*dates) for key, dates in (series or {}).items()}, times(*surveys))
    simulator.check(inputs or {}, request)
    folder, shared = (Path(tempfile.mkdtemp(dir=simulator.case_folder)) for _ in range(2))
    simulator.prepare(shared, inputs or {}, request)
    return Run(0, 0, inputs or {}, request, folder, shared)


def simulate(simulator, inputs=None, series=None, surveys=()):
    """The result, and the run's folder."""
    run = new_run(simulator, inputs, series, surveys)
    return simulator.simulate(run), run.folder


def initial(folder):
    return {name.strip(): values for name, values in resfo.read(next(folder.glob("*.INIT")))}


def at(result, key, date):
    series = result.series[key]
    return series.values[series.times == np.datetime64(date, "s")].item()
