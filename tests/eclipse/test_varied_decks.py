"""All that we read in a deck or write into it, against Flow's output for that deck as its author left it.

DECK_SEEDS=0-300 tries more decks.
"""

import os
import subprocess

import numpy as np
import pytest

from eclipse.decks import both_flows, initial, needs_wheel, simulate
from eclipse.varied_decks import SHORT, varied_deck
from seismatch_adapters.eclipse import Flow

SEEDS = range(*map(int, os.environ.get("DECK_SEEDS", "0-4").split("-")))
ROCK = ("PORO", "NTG", "PERMX", "PERMY", "PERMZ", "FIPNUM")
HISTORIES = ["WOPR:<P1>", "WOPR:<P2>", "WWPR:<P1>", "WOPT:<P2>", "WWIR:<I1>", "WWIR:<I2>", "WWCT:<P1>"]
HISTORIES += ["FOPR", "FOPT", "FWIR", "GOPR:G1", "GWIT:G2"]
RESPONSES = [*HISTORIES, "WBHP:<P1>", "WBHP:<I2>", "RPR:2", "BPR:1,1,2"]
TARGET_MISS = 0.03  # Of a rate, within which Flow takes a well to have converged.
HALVED = {"keyword": "WCONINJH", "item": 4, "operation": "multiply"}


def named(key, names):
    mnemonic, _, name = key.partition(":")
    return f"{mnemonic}:{names.get(name, name)}".removesuffix(":")


def as_history(key):
    return key[:4] + "H" + key[4:]


def untouched_run(deck, folder, program):
    """With short names, which Flow's output keeps apart."""
    from opm.io.ecl import ESmry

    mnemonics = dict.fromkeys(key.partition(":")[0] for key in [*RESPONSES, *map(as_history, HISTORIES)])
    records = {"F": "", "B": " 1 1 2 /\n/\n"}
    deck.write(folder, SHORT, "".join(f"{name}\n" + records.get(name[0], "/\n") for name in mnemonics))
    # Flow would take the title that follows a comment or an empty line for a keyword.
    head, _, rest = (folder / "CASE.DATA").read_text().partition("TITLE\n")
    (folder / "CASE.DATA").write_text(f"{head}TITLE\n{rest.removeprefix('-- name').lstrip()}")
    simulator = Flow(deck=folder / "CASE.DATA", program=program)
    command = [*simulator._command(simulator.describe().deck), "CASE.DATA"]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=60, check=False)
    assert not done.returncode, done.stdout[-1000:]
    return initial(folder), ESmry(str(folder / "CASE.SMSPEC"))


def centres_in(folder, active, unit):
    from opm.io.ecl import EGrid

    grid = EGrid(str(folder / "CASE.EGRID"))
    own = np.array([np.mean(grid.xyz_from_ijk(i, j, k), axis=1) for k, j, i in np.argwhere(active)]) * unit
    assert grid.active_cells == len(own)
    if not (axes := np.array(grid.export_mapaxes())).any():
        return own
    on_y, origin, on_x = axes.reshape(3, 2)
    x, y = ((end - origin) / np.linalg.norm(end - origin) for end in (on_x, on_y))
    return np.column_stack([origin + np.outer(own[:, 0], x) + np.outer(own[:, 1], y), own[:, 2]])


@needs_wheel
@both_flows
@pytest.mark.parametrize("seed", SEEDS)
def test_a_deck_means_to_us_what_it_means_to_flow(tmp_path, seed, program):
    deck = varied_deck(seed, program)
    static, summary = untouched_run(deck, tmp_path / "untouched", program)
    deck.write(tmp_path / "case", deck.names)
    edits = {"SHARE": HALVED | {"record": deck.names["<I1>"]}}
    settings = {"deck": "CASE.DATA", "program": program, "edits": edits}
    simulator = Flow.model_validate(settings, context={"case": tmp_path / "case"})
    model = simulator.describe()

    in_feet = static["INTEHEAD"][2] == 2
    assert (
        model.unit("FPR") == ("psia" if in_feet else "bar") and ("GAS" in model.deck.phases) == deck.has_gas
    )
    centres = centres_in(tmp_path / "untouched", model.grid.active, 0.3048 if in_feet else 1)
    np.testing.assert_allclose(model.grid.centres, centres, atol=0.5)
    for name, values in zip(ROCK, model.properties.final(*ROCK), strict=True):
        np.testing.assert_allclose(values[model.grid.active.ravel()], static[name], 1e-6, err_msg=name)
    days = (model.report_times - model.start) / np.timedelta64(1, "D")
    np.testing.assert_allclose(days, summary["TIME", True])
    for key in HISTORIES:
        ours, is_target = model.history(named(key, deck.names)).values, key[:4] not in ("WWPR", "WWCT")
        # Flow 2022.10 also reports the history of shut wells, but the wells meet their targets.
        theirs = summary[
            named(key, SHORT) if program == "flow" and is_target else as_history(named(key, SHORT)), True
        ]
        tolerance = TARGET_MISS if program == "flow" else 1e-5
        # A total is given only while something flows.
        known = np.isfinite(ours) | (is_target and key[3] != "T")
        np.testing.assert_allclose(np.nan_to_num(ours)[known], theirs[known], tolerance, 1e-3, err_msg=key)

    series = dict.fromkeys((named(key, deck.names) for key in RESPONSES), ())
    own = {"PORO": model.value("PORO"), "PERMX": model.value("PERMX"), "SHARE": 1.0}
    result, folder = simulate(simulator, own, series)
    for name in (*ROCK, "PORV", "TRANX", "TRANZ"):
        np.testing.assert_allclose(initial(folder)[name], static[name], 1e-5, err_msg=name)
    for key in RESPONSES:
        ours, theirs = result.series[named(key, deck.names)].values, summary[named(key, SHORT), True]
        flows = (theirs != 0) | (not key.startswith("WBHP"))
        np.testing.assert_allclose(ours[flows], theirs[flows], 1e-3, 1e-3, err_msg=key)
        assert (ours[~flows] > 1).all()

    survey = model.start + np.timedelta64(30, "h")
    changed, folder = simulate(simulator, own | {"PERMX": 2 * own["PERMX"], "SHARE": 0.5}, series, [survey])
    assert changed.states.keys() == model.states
    for name in ("PERMX", "PERMY", "PERMZ") if deck.scales else ():
        np.testing.assert_allclose(initial(folder)[name], 2 * static[name], 1e-5, err_msg=name)
    retargeted = any(keyword.name == "WELTARG" and "WRAT" in keyword.text for keyword in model.deck.keywords)
    for well, factor in () if retargeted else (("<I1>", 0.5), ("<I2>", 1)):
        key = named(f"WWIR:{well}", deck.names)
        np.testing.assert_allclose(
            changed.series[key].values, factor * result.series[key].values, TARGET_MISS, 1e-3
        )
