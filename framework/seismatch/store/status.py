"""A study's summary, brought up to this moment without writing anything."""

from typing import Any

from seismatch.store.study import Study


def live_status(study: Study) -> dict[str, Any]:
    status, folder = study.summary, study.folder
    done, running = len(status["iterations"]), folder.has_driver()
    if status["status"] == "running" and not running:
        status |= {"status": "interrupted", "reason": "its driver is gone; the same run command resumes it"}
    if status["status"] != "finished":
        status["simulations"], status["reused"] = (
            folder.count("simulations", "failures"),
            folder.count("reused"),
        )
    record = study.record(done - 1) if done else {"runs": 0}
    status["runs_in_step"] = status["simulations"] + status["reused"] - record["runs"]
    status["seconds_left"] = None
    if running and done:
        share = min(status["runs_in_step"] / status["iterations"][-1]["members"], 1)
        status["seconds_left"] = (
            max(study.manifest["planned_steps"] + 1 - done - share, 0) * record["seconds"]
        )
    return status


def unfinished_warning(study: Study) -> str | None:
    """For output from the last ensemble, which the reader would take for the posterior."""
    if study.summary["status"] == "finished":
        return None
    which = f"iteration {study.iterations - 1}" if study.iterations > 1 else "the prior"
    return f"The study has not finished, so this is from {which} and not from the posterior."
