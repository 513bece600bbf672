"""A member's deck as one file, and the way back from its lines to the user's."""

import re
from bisect import bisect_right
from itertools import accumulate
from pathlib import Path

from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.syntax import Keyword

# Flow gives these a line, and no file.
SCHEDULE_PROGRESS = ("Processing keyword", "Initializing report step")
BARE_LINE = re.compile(r"\bline (\d+)")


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

    def places_of(self, *names: str) -> list[str]:
        return [self._place(keyword) for keyword in self._deck.named(*names) if keyword.file]

    def first_place(self, message: str) -> str:
        return next(filter(None, (self.place(int(line)) for line in self._mention.findall(message))), "")

    def translated(self, message: str) -> str:
        def place(found: re.Match[str]) -> str:
            return self.place(int(found[1])) or "a keyword that seismatch added"

        message = self._mention.sub(place, message)
        return BARE_LINE.sub(place, message) if message.startswith(SCHEDULE_PROGRESS) else message
