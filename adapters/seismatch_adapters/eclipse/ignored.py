"""Parameters that stand only where Flow says that it ignores the deck."""

import re
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from seismatch.api import Fault, Inputs
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.edits import Edit
from seismatch_adapters.eclipse.syntax import PLACEHOLDER, placeholders

KEYWORD = re.compile(r"^ *(\S+): keyword not supported", re.MULTILINE)
ITEM = re.compile(r"^ *(\S+): invalid value .* for item (\d+)\n.*\n.*(?:ignored|not supported)", re.MULTILINE)


def ignored_parameters(
    log: str, unfilled: Deck, edits: Mapping[str, Sequence[Edit]], inputs: Inputs
) -> Iterator[Fault]:
    """`log` is what Flow printed on reading a member's deck."""
    keywords, items = set(KEYWORD.findall(log)), {(name, int(item)) for name, item in ITEM.findall(log)}
    # For each parameter, whether each of its uses is ignored, and where that is.
    uses: dict[str, list[tuple[bool, str, str]]] = {name: [] for name in inputs}
    for name in (name for name, value in inputs.items() if np.ndim(value)):
        uses[name].append((name.upper() in keywords, name.upper(), ""))
    for name in edits.keys() & uses.keys():
        uses[name] += [
            (e.keyword in keywords or (e.keyword, e.item) in items, e.keyword, "") for e in edits[name]
        ]
    for keyword in unfilled.keywords:
        found = placeholders(keyword)
        used = {name for name, _ in found if keyword.name not in keywords}
        if used and any(name == keyword.name for name, _ in items):
            words = [(n, word) for record in keyword.records() for n, word in enumerate(record.items, 1)]
            used = {
                m for n, w in words if (keyword.name, n) not in items for m in PLACEHOLDER.findall(w or "")
            }
        for name, place in found:
            uses[name].append((name not in used, keyword.name, place))
    for name, own in sorted(uses.items()):
        if own and all(ignored for ignored, _, _ in own):
            _, where, place = own[0]
            what = where if where in keywords else f"that item of {where}"
            yield Fault(f"the parameter {name} has no effect: this Flow does not support {what}", place)
