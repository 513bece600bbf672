"""The case that `seismatch init --deck` writes."""

import json
from pathlib import Path

import numpy as np

from seismatch.api import InputError, format_time
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.fields import field_faults
from seismatch_adapters.eclipse.model import DeckModel
from seismatch_adapters.eclipse.syntax import placeholders
from seismatch_adapters.eclipse.vectors import Vector

TABLE = "observations.csv"
FLOOR_SHARE = 0.05

CASE = """\
# A first case for this deck. The priors and the errors are guesses: make them your own.
# `seismatch check FOLDER` validates it, and `seismatch run FOLDER` runs it.
seed: 1
ensemble_size: 50

simulator:
  use: flow
  deck: {deck}
{settings}\
  # A scalar goes where the deck says <NAME>, or into a record that you declare:
  # edits:
  #   OWC: {{keyword: EQUIL, record: 1, item: 3}}

# Fields vary around the deck's own values, and PERMY and PERMZ follow PERMX.
# Ranges are in cells along i, j and k.
parameters:
{parameters}\
  # OWC: {{use: normal, mean: deck, std: 5}}

observations:
{wells}\
  # 4D seismic also needs the rock physics below.
  # seismic:
  #   use: seismic
  #   attribute: impedance
  #   unit: kg/m2/s
  #   surveys:
  #     - {{date: {start}, file: base.grdecl}}
  #     - {{date: {end}, file: monitor.grdecl}}

# rock_physics: {{use: soft_sand, temperature: 80, salinity: 35000}}
# `max_iterations`, by default 6, is its number of steps.
updater: {{use: iterated_regression}}
executor: {{use: local}}
"""
PORO = """\
  PORO:
    use: gaussian_field
    mean: deck
    std: {std:.2g}
    range: {range}
    min: 0.001
    max: {most:.2g}
"""
TIGHT_PORO = """\
  # A logarithm keeps the deck's tight cells tight, so that MINPV still removes them.
  PORO:
    use: gaussian_field
    mean: deck
    transform: ln
    std: 0.1
    range: {range}
    max: {most:.2g}
"""
PERMX = """\
  PERMX:
    use: gaussian_field
    mean: deck
    transform: ln
    std: 0.7
    range: {range}
"""
FROM_TABLE = """\
  # One datum a row, in the deck's units, with one standard deviation as its error:
  #   key,date,value,error
  #   {key},{end},{value}
  wells: {{use: table, file: {table}}}
"""
FROM_HISTORY = """\
  # The rates that the deck records, while each well is open.
  wells:
    use: history
    keys: {keys}
    min_days_apart: 28
    errors:
{errors}\
  # Other data, such as pressures, come from a table with the columns key,date,value,error:
  # pressures: {{use: table, file: {table}}}
"""


def starter_case(deck: Path, folder: Path) -> dict[str, str]:
    whole = Deck.read(deck)
    model = DeckModel(whole, {}, {})
    fields = [name for name in ("PORO", "PERMX") if _can_vary(model, name)]
    dates = {"start": format_time(model.timeline.start), "end": format_time(model.timeline.times[-1])}
    has_table = (folder / TABLE).exists()
    history = "" if has_table else _history(model)
    key, value = (f"WBHP:{min(model.wells)}" if model.wells else "FPR"), "250,5"
    value = "3600,70" if model.deck.field_units else value
    case = CASE.format(
        deck=json.dumps(str(deck), ensure_ascii=False),
        settings=_settings(model, fields),
        parameters=_parameters(model, fields, whole),
        wells=history or FROM_TABLE.format(key=key, value=value, table=TABLE, end=dates["end"]),
        **dates,
    )
    return {"case.yaml": case} | ({} if history or has_table else {TABLE: "key,date,value,error\n"})


def _can_vary(model: DeckModel, name: str) -> bool:
    try:
        values = np.asarray(model.value(name))
    except InputError:
        return False
    return bool(np.isfinite(values).all() and values.any())


def _settings(model: DeckModel, fields: list[str]) -> str:
    lines, winners = [], []
    for name in fields:
        active = model.needed_grid().active.ravel()
        for winner in (None, "field", "deck"):
            if not any(field_faults(model.properties, name, np.where(active, 1, np.nan), active, winner)):
                break
        winners += [f"{name}: {winner}"] if winner else []
    if winners:
        lines.append(
            "# The deck sets some cells a second time. There, either the `field` or the `deck` holds."
        )
        lines.append(f"overwritten: {{{', '.join(winners)}}}")
    return "".join(f"  {line}\n" for line in lines)


def _parameters(model: DeckModel, fields: list[str], whole: Deck) -> str:
    nx, ny, _ = model.deck.shape
    reach, text = [max(nx // 3, 1), max(ny // 3, 1), 0], ""
    if "PORO" in fields:
        own = np.asarray(model.value("PORO"))
        std = own.mean() / 10
        # Noise of that size would swamp the porosity of the tightest cells.
        text += (TIGHT_PORO if own.min() < 3 * std else PORO).format(
            std=std, range=reach, most=min(1.0, max(0.45, own.max() + 0.1))
        )
    if "PERMX" in fields:
        text += PERMX.format(range=reach) + ("    correlation: {PORO: 0.6}\n" if "PORO" in fields else "")
    for name in dict(found for keyword in whole.keywords for found in placeholders(keyword)):
        text += (
            f"  # The deck has <{name}>, which needs a prior:\n  # {name}: {{use: normal, mean: , std: }}\n"
        )
    return text


def _history(model: DeckModel) -> str:
    floors = {}
    for mnemonic in ("WOPR", "WWPR", "WGPR"):
        rates = np.ravel([model.history(f"{mnemonic}:{well}").values for well in model.wells])
        if Vector(mnemonic).phases <= model.deck.phases and (rates > 0).any():
            floors[mnemonic] = float(f"{FLOOR_SHARE * rates[rates > 0].mean():.2g}")
    errors = "".join(
        f"      {key}: {{relative: 0.1, floor: {floor:.12g}}}\n" for key, floor in floors.items()
    )
    keys = json.dumps([f"{mnemonic}:*" for mnemonic in floors])
    return FROM_HISTORY.format(keys=keys, errors=errors, table=TABLE) if floors else ""
