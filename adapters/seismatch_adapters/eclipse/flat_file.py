"""A member's deck as one file, and the way back from its lines to the user's."""

import re
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.syntax import Keyword


def write_flat(deck: Deck, file: Path) -> None:
    with file.open("w", encoding="utf-8", errors="surrogateescape") as stream:
        stream.writelines([*(keyword.text for keyword in deck.keywords), "END\n"])


class Origins:
    def __init__(self, deck: Deck, file: Path) -> None:
        self._deck, self._keywords = deck, deck.keywords
        self._starts = list(accumulate((keyword.text.count("\n") for keyword in deck.keywords), initial=1))
        # As in "In A.DATA line 66", "at: /a/A.DATA, line: 45" and "A.DATA:66".
        self._mention = re.compile(rf"(?:/\S*/|\b){re.escape(file.name)}(?:,? (?:at )?line:? |:)(\d+)")

    def place(self, line: int) -> str:
        """The user's file, relative to the deck, and line. Nothing for a keyword that we added."""
        position = min(bisect_right(self._starts, line), len(self._keywords)) - 1
        keyword = self._keywords[position]
        return self._place(keyword, line - self._starts[position])

    def _place(self, keyword: Keyword, offset: int = 0) -> str:
        return f"{self._deck.relative(keyword.file)}:{keyword.line + offset}" if keyword.file else ""

    def first_place(self, message: str) -> str:
        places = [self.place(int(line)) for line in self._mention.findall(message)]
        # Flow 2022.10 gives no line for a keyword that it does not know.
        if unknown := re.search(r"Unknown keyword: (\S+)", message):
            places += [
                self._place(keyword) for keyword in self._keywords if keyword.name == unknown[1].upper()
            ]
        return next(filter(None, places), "")

    def translated(self, message: str) -> str:
        return self._mention.sub(
            lambda found: self.place(int(found[1])) or "a keyword that seismatch added", message
        )
