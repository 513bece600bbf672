"""The reason for a failure quotes the line of the log that tells, in whole words."""

import pytest

from seismatch.runs.attempts import REASON_LENGTH, Attempt, Outcome
from seismatch.runs.diagnosis import TAIL_BYTES, diagnosed

TALLIES = "Error summary:\nErrors 0\nNewton iterations: 13 (Failed: 0; 0.0%)\n"


@pytest.mark.parametrize(
    ("log", "added"),
    [
        ("Error: no table\n" + TALLIES, "; its log says: Error: no table"),
        ("Error:\n  the table ends early\nbye\n", "; its log says: Error: the table ends early"),
        (TALLIES + "bye\n", "; its log ends: bye"),
        ("no error " + "x" * (TAIL_BYTES - 10) + " failure\nbye\n", "; its log ends: bye"),
        ("Failed to go on\nError: it broke\n", ""),
        ("", ""),
    ],
    ids=range(6),
)
def test_the_quoted_line(tmp_path, log, added):
    attempt = Attempt(tmp_path, "run")
    attempt.job_folder.mkdir(parents=True)
    attempt.log.parent.mkdir()
    attempt.log.write_text(log)
    assert diagnosed(Outcome("crashed", "it broke"), attempt).reason == "it broke" + added


def test_a_long_reason_ends_after_a_whole_word():
    reason = Outcome.decode(Outcome("crashed", "transmissibility " * 100).encode()).reason
    assert set(reason.split()) == {"transmissibility", "..."} and len(reason) <= REASON_LENGTH + 4
