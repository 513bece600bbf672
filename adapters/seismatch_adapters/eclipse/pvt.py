"""Formation volume factors from a black-oil deck's tables, in the deck's units.

As in Flow, it is 1/B that is interpolated, and extrapolated, linearly.
"""

from collections.abc import Iterator

import numpy as np

from seismatch.api import Array
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.syntax import Keyword, Record

TABLES = {"WATER": ("PVTW",), "OIL": ("PVTO", "PVDO", "PVCDO"), "GAS": ("PVTG", "PVDG")}
OTHER_FLUIDS = ("BRINE", "DISGASW", "VAPWAT", "SOLVENT", "API")


def tables_suffice(deck: Deck) -> bool:
    """Whether pressure, Rs and Rv give the density of each phase."""
    plain = not (deck.stored_gas or deck.is_thermal or deck.has(*OTHER_FLUIDS))
    return plain and deck.has("DENSITY", "GRAVITY") and all(deck.has(*TABLES[p]) for p in deck.phases)


def inverse_volume_factor(deck: Deck, phase: str, region: Array, pressure: Array, dissolved: Array) -> Array:
    """`region` is PVTNUM, (cells,). `pressure` and `dissolved`, which is Rs or Rv, are (times, cells)."""
    keyword, inverse = deck.named(*TABLES[phase])[-1], np.full(pressure.shape, np.nan)
    for number, records in enumerate(_tables(keyword), 1):
        own = region == number
        p, r = pressure[:, own], dissolved[:, own]
        if keyword.name in ("PVTW", "PVCDO"):
            x = records[0].number(3, 0.0) * (p - records[0].number(1))
            inverse[:, own] = (1 + x + x**2 / 2) / records[0].number(2, 1.0)
        elif keyword.name in ("PVDO", "PVDG"):
            inverse[:, own] = _linear(p, *_curve(records[0], 1))
        else:
            inverse[:, own] = _live(records, r, p) if keyword.name == "PVTO" else _live(records, p, r)
    return inverse


def saturated_ratio(deck: Deck, phase: str, region: Array, pressure: Array) -> Array:
    """The most Rs of live oil, or Rv of wet gas. The shapes are as for `inverse_volume_factor`."""
    ratio = np.full(pressure.shape, np.nan)
    for number, records in enumerate(_tables(deck.named(*TABLES[phase])[-1]), 1):
        first, second = np.array([(record.number(1), record.number(2)) for record in records]).T
        curve = (second, first) if phase == "OIL" else (first, second)
        ratio[:, region == number] = _linear(pressure[:, region == number], *curve).clip(0)
    return ratio


def _tables(keyword: Keyword) -> Iterator[list[Record]]:
    """The records of each region. An empty table repeats the one before."""
    nested = keyword.name in ("PVTO", "PVTG")
    table, rows = list[Record](), list[Record]()
    for record in keyword.records():
        rows += [record] if record.items else []
        if not (nested and record.items):
            table, rows = rows or table, []
            yield table


def _curve(record: Record, first: int) -> tuple[Array, Array]:
    """The first column and 1/B, from rows of three items. A row whose B is defaulted is left out."""
    items = [n for n in range(first, len(record.items), 3) if record.text(n + 1)]
    return np.array([record.number(n) for n in items]), np.array([1 / record.number(n + 1) for n in items])


def _live(records: list[Record], outer: Array, inner: Array) -> Array:
    """A record starts with `outer` and its saturated state. One with no more rows borrows from the next."""
    nodes = np.array([record.number(1) for record in records])
    curves = [_curve(record, 2) for record in records]
    undersaturation = inner - _linear(outer, nodes, np.array([x[0] for x, _ in curves]))
    inverse, shape = np.zeros(outer.shape), curves[-1]
    for node in reversed(range(len(nodes))):
        x, y = shape = curves[node] if len(curves[node][0]) > 1 else shape
        weight = _linear(outer, nodes, np.arange(len(nodes)) == node)
        inverse += weight * curves[node][1][0] * _linear(undersaturation, x - x[0], y / y[0])
    return inverse


def _linear(wanted: Array, x: Array, y: Array) -> Array:
    if len(x) == 1:
        return np.full(wanted.shape, float(y[0]))
    x, y = np.sort(x), y[np.argsort(x)].astype(float)
    upper = np.searchsorted(x, wanted).clip(1, len(x) - 1)
    return y[upper] + (wanted - x[upper]) * (np.diff(y) / np.diff(x))[upper - 1]
