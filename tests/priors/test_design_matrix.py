"""Design matrices: how they are read, what the update does with them, and where their text goes."""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import openpyxl
import pytest
from scipy import stats

import seismatch
from seismatch.analysis.export import export_deck, export_scalars
from seismatch.api import InputError, Model, ObservationReader, Result, Series, SeriesData, Simulator
from seismatch.forward.covariance import JointPrior
from seismatch.forward.parameters import ParameterSpace
from seismatch.store.study import SCALARS
from seismatch.study.checking import check
from seismatch.testing import check_prior
from seismatch_adapters.design.prior import DesignMatrix
from seismatch_adapters.design.table import read_design
from toy_cases import seismic_case

DATE = np.array(["2020-01-01"], "datetime64[s]")
SHIFTS = {"base": 0.0, "high": 1.5, "low": -1.5}


def written(path, columns):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(
            [columns, *zip(*(np.asarray(c).tolist() for c in columns.values()), strict=True)]
        )
    return path


def space_of(path, **settings):
    return ParameterSpace(DesignMatrix(file=path, **settings).build("design", Model(), {}), 0, ())


def normal_sample(rows, correlation):
    """With exactly that mean and covariance, so that theory needs no allowance for the sample."""
    z = np.random.default_rng(1).standard_normal((rows, len(correlation)))
    z = np.linalg.qr(z - z.mean(axis=0))[0] * np.sqrt(rows)
    return (z @ np.linalg.cholesky(correlation).T).T


def even_sample(distribution, rows, seed):
    return np.random.default_rng(seed).permutation(distribution.ppf((np.arange(rows) + 0.5) / rows))


class Sums(Simulator):
    """Each key is a sum of inputs, such as A+B. A text stands for its shift."""

    in_process = True

    def simulate(self, run):
        values = {name: SHIFTS.get(value, value) for name, value in run.inputs.items()}
        sums = {key: sum(values[name] for name in key.split("+")) for key in run.request.series}
        return Result({key: Series(DATE, np.array([total])) for key, total in sums.items()})


class Observed(ObservationReader):
    data: dict[str, tuple[float, float]]

    def read(self, model, synthetic):
        values, errors = np.array(list(self.data.values())).T
        return SeriesData(list(self.data), np.repeat(DATE, len(values)), values, errors, [""] * len(values))


def case_of(tmp_path, columns, data, settings=(), **more):
    design = {"use": "design_matrix", "file": str(written(tmp_path / "d.csv", columns)), **dict(settings)}
    return {
        "ensemble_size": len(next(iter(columns.values()))),
        "simulator": Sums(),
        "parameters": {"design": design},
        "observations": {"y": Observed(data=data)},
        "updater": {"steps": 3},
        **more,
    }


def test_posterior_of_correlated_bounded_and_discrete_columns(tmp_path):
    a, b = normal_sample(200, [[1, 0.8], [0.8, 1]])
    columns = {
        "A": a,
        "B": b,
        "U": even_sample(stats.uniform(0, 1), 200, 2),
        "N": even_sample(stats.randint(1, 5), 200, 3),
        "IDLE": even_sample(stats.loguniform(1e-4, 1), 200, 4),
        "TWICE": 2 * a,
        "C": np.full(200, 7.5),
    }
    data = {"A": (1.0, 0.5), "U": (1.0, 0.2), "N": (3.2, 0.6)}
    study = seismatch.run(case_of(tmp_path, columns, data), tmp_path / "study")
    prior, found = study.scalars(0), study.scalars()
    assert all(np.array_equal(prior[name], values) for name, values in columns.items())

    # B is seen only through its correlation with A.
    for name, mean, std in (("A", 0.8, 0.2**0.5), ("B", 0.64, (1 - 0.64 * 0.8) ** 0.5)):
        assert (found[name].mean(), found[name].std()) == pytest.approx((mean, std), abs=0.08)
    bounded = stats.truncnorm(-5, 0, 1.0, 0.2)
    assert (found["U"].mean(), found["U"].std()) == pytest.approx((bounded.mean(), bounded.std()), abs=0.02)
    assert found["U"].max() <= columns["U"].max()
    likelihood = stats.norm(3.2, 0.6).pdf([1, 2, 3, 4])
    shares = [np.mean(found["N"] == level) for level in (1, 2, 3, 4)]
    assert sum(shares) == pytest.approx(1) and shares == pytest.approx(
        likelihood / likelihood.sum(), abs=0.06
    )
    assert stats.kstest(found["IDLE"], stats.loguniform(1e-4, 1).cdf).statistic < 0.1
    assert found["TWICE"] == pytest.approx(2 * found["A"]) and (found["C"] == 7.5).all()
    assert study.parameters["IDLE"]["logarithmic"] and not study.parameters["U"]["logarithmic"]


@pytest.mark.parametrize("updater", ["iterated_regression", "es_mda"])
def test_each_member_keeps_its_text_and_seed_and_is_fitted_with_them(tmp_path, updater):
    cases = np.resize(list(SHIFTS), 150)
    columns = {"A": even_sample(stats.norm, 150, 1), "CASE": cases, "RMS_SEED": 1000 + 7 * np.arange(150)}
    case = case_of(tmp_path, columns, {"A+CASE": (0.0, 0.5)}, updater={"use": updater, "steps": 3})
    study = seismatch.run(case, tmp_path / "study")
    found = study.posterior
    assert (found["CASE"] == cases).all() and (found["RMS_SEED"] == columns["RMS_SEED"]).all()
    for text, shift in SHIFTS.items():
        own = found["A"].values[cases == text]
        assert (own.mean(), own.std()) == pytest.approx((-0.8 * shift, 0.2**0.5), abs=0.15)
    exported = export_scalars(seismatch.Study(tmp_path / "study"), tmp_path / "posterior.csv")
    assert [row["CASE"] for row in csv.DictReader(exported.read_text().splitlines())] == cases.tolist()
    assert list(study.scalars(space="gaussian")) == ["A"]


def test_columns_that_are_not_updated_stay_beside_other_priors(tmp_path):
    columns = {"H": even_sample(stats.norm, 100, 1)}
    case = case_of(tmp_path, columns, {"A+H": (1.0, 0.5)}, {"update": False})
    case["parameters"]["A"] = {"use": "normal", "mean": 0, "std": 1}
    found = seismatch.run(case, tmp_path / "study").scalars()
    assert np.array_equal(found["H"], columns["H"])
    assert np.polyfit(found["H"], found["A"], 1) == pytest.approx([-0.8, 0.8], abs=0.12)


def test_a_gen_kw_file_may_stay_with_its_member(tmp_path):
    (tmp_path / "priors.txt").write_text("H NORMAL 0 1\nC CONST 2\n")
    case = case_of(tmp_path, {"A": even_sample(stats.norm, 20, 1)}, {"A+H": (1.0, 0.5)}, updater={"steps": 1})
    case["parameters"]["ert"] = {"use": "gen_kw", "file": str(tmp_path / "priors.txt"), "update": False}
    study = seismatch.run(case, tmp_path / "study")
    assert np.array_equal(study.scalars(0)["H"], study.scalars()["H"]) and study.scalars()["H"].std() > 0.5


@pytest.mark.parametrize(
    ("updater", "localization"),
    [("iterated_regression", {"use": "distance", "range": 200}), ("rlm_mac", "correlation")],
)
def test_a_held_column_beside_a_field(tmp_path, updater, localization):
    case = seismic_case() | {"ensemble_size": 20, "localization": localization}
    values = np.linspace(7.5, 8.5, 20)
    path = written(tmp_path / "d.csv", {"N": values})
    case["parameters"]["design"] = {"use": "design_matrix", "file": str(path), "update": False}
    case["rock_physics"]["coordination"] = "<N>"
    case["updater"] = {"use": updater, "max_iterations": 1}
    study = seismatch.run(case, tmp_path / "study")
    before, after = (each["mismatch"]["seismic"] for each in study.summary["iterations"])
    assert after < before and np.array_equal(study.scalars()["N"], values)


def test_a_twin_takes_a_stated_text(tmp_path):
    columns = {"A": even_sample(stats.norm, 12, 1), "CASE": np.resize(list(SHIFTS), 12)}
    twin = {"data": ["y"], "values": {"CASE": "high", "A": "1e-1"}}
    case = case_of(tmp_path, columns, {"A+CASE": (0.0, 0.01)}, twin=twin, updater={"steps": 1})
    assert seismatch.run(case, tmp_path / "study").well_data("y").observed == pytest.approx(1.6, abs=0.05)
    with pytest.raises(InputError, match="CASE must be one of base, high, low, not top"):
        check(case | {"twin": {"data": ["y"], "values": {"CASE": "top"}}})


def implied_correlation(space):
    return JointPrior(space, 0).covariance_product({SCALARS: np.eye(len(space.scalars))})[SCALARS]


def test_chance_correlations_are_dropped_and_real_ones_kept_with_more_columns_than_rows(tmp_path):
    z = np.random.default_rng(0).standard_normal((120, 100))
    z[50] = 0.8 * z[3] + 0.6 * z[50]
    found = implied_correlation(
        space_of(written(tmp_path / "d.csv", {f"X{n}": own for n, own in enumerate(z)}))
    )
    assert np.diag(found) == pytest.approx(1) and found[3, 50] == pytest.approx(0.8, abs=0.08)
    assert np.count_nonzero(np.triu(found, 1)) < 20 and np.linalg.eigvalsh(found).min() > 0.1


def test_a_discrete_column_keeps_its_correlation(tmp_path):
    a, b = normal_sample(2000, [[1, 0.7], [0.7, 1]])
    path = written(tmp_path / "d.csv", {"A": a, "SEALED": (b > 0.3).astype(int)})
    assert implied_correlation(space_of(path))[0, 1] == pytest.approx(0.7, abs=0.04)


def test_it_conforms(tmp_path):
    a, b = normal_sample(500, [[1, -0.6], [-0.6, 1]])
    columns = {"A": a, "B": np.exp(2 * b), "CASE": np.resize(list(SHIFTS), 500), "D": -a}
    check_prior(DesignMatrix(file=written(tmp_path / "d.csv", columns)), members=500)


def test_ties_that_the_update_would_break_are_refused(tmp_path):
    sand, shale, lime = np.random.default_rng(0).dirichlet([2, 2, 2], 60).T
    path = written(tmp_path / "d.csv", {"SAND": sand, "SHALE": shale, "LIME": lime})
    with pytest.raises(InputError, match="LIME follows from SAND, SHALE"):
        space_of(path)
    cases = np.resize(["low", "high"], 60)
    path = written(tmp_path / "d.csv", {"CASE": cases, "OWC": sand + (cases == "high"), "X": shale})
    with pytest.raises(InputError, match="OWC depends on CASE"):
        space_of(path)
    assert [each.name for each in space_of(path, update=["X"]).held] == ["CASE", "OWC"]


CLEAN = "REAL,A,CASE\n0,1.5,low\n1,-2000.25,high\n2,0.5,low\n"


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeffMy design\r\n\r\nreal;A;CASE;\r\n2;0,5;low;\r\n\r\n0;1,5;low;\r\n1;-2000,25;high;\r\n;;;",
        "My design\nA\tCASE\n1.5\tlow\n-2.00025E3\thigh\n50%\tlow\n",
        "# made by hand\nREAL  A  CASE\n0 1.5 low\n1 -2000.25 high\n2 .5 low\n",
        ',REAL,A,CASE\n,0,1.5,low\n,1,"-2,000.25",high\n,2,0.5,low\n',
    ],
)
def test_tables_as_people_save_them(tmp_path, text):
    (path := tmp_path / "d.csv").write_text(text, newline="")
    design = read_design(path)
    columns = {name: values.tolist() for name, values in design.columns.items()}
    assert design.numbers == [0, 1, 2] and columns == {
        "A": [1.5, -2000.25, 0.5],
        "CASE": ["low", "high", "low"],
    }


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("1.5", "", r"d.csv:2: A has no value"),
        ("1.5", "#DIV/0!", r"d.csv:2: A has no value"),
        ("1.5", "1.5o", r"d.csv:2: the A '1.5o' is not a number"),
        ("1.5", "1,5", r"d.csv:2: this row has 4 cells"),
        ("\n2,", "\n1,", r"d.csv:4: REAL 1 numbers two rows"),
        ("\n2,", "\n2.5,", r"d.csv:4: REAL 2.5 must be a whole number"),
        ("CASE", "A", r"d.csv:1: the heading 'A' of column 3 is there twice"),
        ("CASE", "MY CASE", r"d.csv:1: .* must be a name of one word"),
        ("high", '"hi\ngh"', r"d.csv:3: CASE holds a line break"),
        (CLEAN, "CASE,A\nlow,1.5\nhigh,2\nTotal,3.5", "d.csv:4: the row 'Total' looks like no member"),
        (CLEAN, "", "no rows"),
        (CLEAN, "1,2\n3,4\n", "heading"),
    ],
)
def test_faults_name_their_place(tmp_path, old, new, message):
    (path := tmp_path / "d.csv").write_text(CLEAN.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_design(path)


def test_the_reader_can_be_imported_first():
    subprocess.run([sys.executable, "-c", "import seismatch_adapters.design.table"], check=True)


def test_a_workbook_with_defaults(tmp_path):
    book = openpyxl.Workbook()
    sheets = {
        "Defaults": [["A", 9], [], ["B", 0.25, "a comment"], ["MODEL", "fine"]],
        "Design01": [["REAL", "A", "CASE"], [1, 2.5, "low"], [0, 1.5, 2]],
    }
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path := tmp_path / "d.xlsx")
    space = space_of(path, default_sheet="defaults")
    members = [space.inputs(space.physical(space.draw(0, member))) for member in (0, 1)]
    assert members == [
        {"A": a, "CASE": case, "B": 0.25, "MODEL": "fine"} for a, case in ((1.5, "2"), (2.5, "low"))
    ]
    with pytest.raises(InputError, match="there is no sheet Design, only Sheet, Defaults, Design01"):
        space_of(path, sheet="Design")


def test_faults_of_the_case(tmp_path):
    case = case_of(tmp_path, {"REAL": [0, 1, 3], "A": [1.0, 2.5, 2.0]}, {"A": (1.0, 1.0)})
    with pytest.raises(InputError, match="has 3 rows: set ensemble_size to 3 or less"):
        check(case | {"ensemble_size": 4})
    other = {"use": "design_matrix", "file": str(written(tmp_path / "e.csv", {"B": [1.0, 3.0, 2.0]}))}
    with pytest.raises(InputError, match="only one of A and B has realization 2"):
        check(case | {"parameters": case["parameters"] | {"other": other}})
    (tmp_path / "priors.txt").write_text("A UNIFORM 0 1\nB RAW\n")
    gen_kw = {"use": "gen_kw", "file": str(tmp_path / "priors.txt")}
    with pytest.raises(InputError, match="A is already defined: list it under `leave_out`"):
        check(case | {"parameters": {"ert": gen_kw, **case["parameters"]}})
    both = {"ert": gen_kw | {"leave_out": ["A"]}, **case["parameters"]}
    assert check(case | {"parameters": both})["scalars"] == ["B", "A"]


PROGRAM = """
import json
given = json.load(open("parameters.json"))
assert open("case.txt").read() == "the case is " + given["CASE"]
open("responses.csv", "w").write(f"key,date,value\\nY,2020-01-01,{given['A'] + len(given['CASE'])}")
"""


def test_text_reaches_a_program(tmp_path):
    (tmp_path / "model.py").write_text(PROGRAM)
    (tmp_path / "case.tmpl").write_text("the case is <CASE>")
    columns = {"A": [1.0, 2.5, 2.0], "CASE": ["low", "it's $HOME", "low"]}
    simulator = {
        "use": "command",
        "run": [sys.executable, str(tmp_path / "model.py")],
        "templates": {"case.txt": str(tmp_path / "case.tmpl")},
    }
    case = case_of(tmp_path, columns, {"Y": (5.0, 1.0)}, simulator=simulator, updater={"steps": 1})
    study = seismatch.run(case, tmp_path / "study")
    assert study.well_data("y", 0).predicted.ravel().tolist() == [4.0, 12.5, 5.0]
    folder = export_deck(study, tmp_path / "one", member=1, observations=case["observations"])
    assert json.loads((folder / "parameters.json").read_text())["CASE"] == "it's $HOME"


@pytest.mark.skipif(not shutil.which("flow"), reason="an oil-water deck needs the flow program")
def test_text_chooses_a_decks_include_file(tmp_path):
    deck = (Path(__file__).parents[1] / "running/TINY.DATA").read_text()
    deck = deck.replace("<PORO>", "0.2").replace("<PERM>", "200")
    (tmp_path / "A.DATA").write_text(deck.replace("\nPROPS", "\nINCLUDE\n 'seal_<CASE>.inc' /\nPROPS"))
    for name, factor in (("open", "1"), ("tight", "0.01")):
        (tmp_path / f"seal_{name}.inc").write_text(f"MULTIPLY\n PERMX {factor} /\n PERMX <A> /\n/\n")
    columns = {"A": [1.0, 1.0, 1.5], "CASE": ["open", "tight", "open"]}
    simulator = {"use": "flow", "deck": str(tmp_path / "A.DATA")}
    case = case_of(tmp_path, columns, {}, simulator=simulator, updater={"steps": 1})
    case["observations"] = {"y": {"use": "planned", "keys": ["WOPR:P1"], "error": 5}}
    case["twin"] = {"data": ["y"]}
    study = seismatch.run(case, tmp_path / "study")
    predicted = study.well_data("y", 0).predicted
    assert np.abs(predicted[1] - predicted[0]).max() > 5
    exported = export_deck(study, tmp_path / "one", member=1)
    assert "PERMX 0.01" in (exported / "A.DATA").read_text()
    written(tmp_path / "d.csv", columns | {"CASE": ["open", "tight", "tite"]})
    with pytest.raises(InputError, match=r"there is no file seal_tite\.inc"):
        check(case)
