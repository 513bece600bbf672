"""Makes a copy of the deck write what the study needs, and no more."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from seismatch.api import Array
from seismatch_adapters.eclipse.deck import Deck
from seismatch_adapters.eclipse.keywords import ACTIONS, REPORTS
from seismatch_adapters.eclipse.syntax import Keyword, Record, written
from seismatch_adapters.eclipse.timeline import DAY, Timeline, date_record
from seismatch_adapters.eclipse.vectors import Vector

OUTPUT_SWITCHES = {"NOSIM", "NOGGF", "GRIDFILE", "INIT", "SAVE", "WRFT", "WRFTPLT", *REPORTS}
SHORT_SECONDS = 60
SUMMARY_SWITCHES = {"RPTONLY", "SUMTHIN", "RUNSUM", "EXCEL", "SEPARATE"}


def with_reports(deck: Deck, vectors: Iterable[Vector], state_times: Array) -> Deck:
    timeline = Timeline.of(deck)
    surveys = set(timeline.seconds_to(state_times).tolist())
    arrays = "'DEN' 'TEMP'" if deck.is_thermal else "'DEN'"
    steps = _steps(timeline, surveys, arrays)
    # Actions and user-defined quantities may read any vector that the deck asks for.
    own_vectors = deck.has("UDQ", *ACTIONS)
    keywords = []
    for position, keyword in enumerate(deck.keywords):
        if keyword.name == "SUMMARY" or (keyword.name == "SCHEDULE" and not deck.has("SUMMARY")):
            if 0 in surveys:
                keywords.append(Keyword.of("RPTSOL", " 'RESTART=2' /", section="SOLUTION"))
                keywords.append(Keyword.of("RPTRST", f" 'BASIC=2' {arrays} /", section="SOLUTION"))
            keywords += _summary(vectors)
        if keyword.section == "SCHEDULE" and keyword.name in ("DATES", "TSTEP"):
            keywords += steps[position]
        elif keyword.section == "SUMMARY":
            keywords += (
                [keyword] if own_vectors and keyword.name not in {"SUMMARY", *SUMMARY_SWITCHES} else []
            )
        elif keyword.name not in OUTPUT_SWITCHES:
            keywords.append(keyword)
        if keyword.name == "GRID":
            keywords += [Keyword.of("INIT", section="GRID"), Keyword.of("GRIDFILE", " 0 1 /", section="GRID")]
    return deck.with_keywords(keywords)


def _summary(vectors: Iterable[Vector]) -> Iterator[Keyword]:
    by_mnemonic: dict[str, list[Vector]] = defaultdict(list)
    # With no vector at all there would be no summary file to show how far the run came.
    for vector in (Vector("FPR"), *vectors):
        by_mnemonic[vector.mnemonic].append(vector)
    yield Keyword.of("SUMMARY", section="SUMMARY")
    for mnemonic, own in by_mnemonic.items():
        records = list(dict.fromkeys(vector.entry() for vector in own))
        lines: list[object] = []
        if own[0].has_own_record:
            lines = [*records, "/"]
        elif records[0].items:
            lines = [Record(tuple(record.items[0] for record in records))]
        yield Keyword.of(mnemonic, *lines, section="SUMMARY")


def _steps(timeline: Timeline, surveys: set[float], arrays: str) -> dict[int, list[Keyword]]:
    """New keywords for each DATES and TSTEP: a report step ends at each survey, and writes its state."""
    keywords: dict[int, list[Keyword]] = defaultdict(list)
    previous, writing = 0.0, 0 in surveys
    for step in timeline.steps:
        inserted = sorted(time for time in surveys if round(previous) < time < round(step.seconds))
        for end in (*inserted, step.seconds):
            if writing != (round(end) in surveys):
                writing = not writing
                request = f" 'BASIC=2' {arrays} /" if writing else " 'BASIC=0' /"
                keywords[step.position].append(Keyword.of("RPTRST", request, section="SCHEDULE"))
            # Dates keep the rounding of step lengths from adding up, but know only whole seconds.
            if end - previous < SHORT_SECONDS:
                new = Keyword.of("TSTEP", f" {written((end - previous) / DAY)} /", section="SCHEDULE")
            else:
                date = date_record(timeline.start + np.timedelta64(round(end), "s"))
                new = Keyword.of("DATES", date, "/", section="SCHEDULE")
            keywords[step.position].append(new)
            previous = end
    return keywords
