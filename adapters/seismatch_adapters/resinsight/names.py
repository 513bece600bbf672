"""Keywords of eight characters for what has a longer name."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, count

SUFFIXES = {"mean": "AVG", "std": "STD", "truth": "TRU", "most likely": "MOD"}
STEMS = {"pressure": "PRES", "water_saturation": "SWAT", "gas_saturation": "SGAS"}


class ShortNames:
    """A name has the same keyword in all files of one export."""

    def __init__(self) -> None:
        self.meanings: dict[str, str] = {}
        self._stems = {("cells", name): f"{stem}_" for name, stem in STEMS.items()}
        self._taken = {("cells", stem) for stem in STEMS.values()}
        self._numbers: dict[tuple[str, str], Iterator[int]] = defaultdict(lambda: count(2))

    def of_statistics(self, quantity: str, statistics: list[str], unit: str = "") -> list[str]:
        """Five characters for the quantity and three for the statistic: PORO_AVG, PERMXP10, FACIEF01."""
        stem, facies, keywords = self._stem("cells", quantity, 5).ljust(5, "_"), count(1), []
        for statistic in statistics:
            suffix = SUFFIXES.get(statistic) or (statistic if len(statistic) == 3 else f"F{next(facies):02}")
            self.meanings[stem + suffix] = f"{statistic}: {quantity}" + f" ({unit})" * bool(unit)
            keywords.append(stem + suffix)
        return keywords

    def of_series(self, key: str) -> str:
        """A user-defined quantity of the field, for a key that a summary file cannot hold."""
        keyword = "FU" + self._stem("series", key, 6)
        self.meanings[keyword] = f"series: {key}"
        return keyword

    def _stem(self, kind: str, name: str, width: int) -> str:
        if (kind, name) not in self._stems:
            letters = re.sub(r"[^A-Z0-9]", "", name.upper())
            letters = letters if kind == "series" or letters[:1].isalpha() else f"X{letters}"
            # Going on from the last number keeps tens of thousands of general data quick.
            endings = chain([""], map(str, self._numbers[kind, letters[: width - 1]]))
            stems = (letters[: width - len(ending)] + ending for ending in endings)
            self._stems[kind, name] = stem = next(s for s in stems if s and (kind, s) not in self._taken)
            self._taken.add((kind, stem))
        return self._stems[kind, name]
