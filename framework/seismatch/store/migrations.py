"""What earlier formats stored, in today's form. A study is migrated as it is read, and not on disk."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from seismatch.api import Array, format_time


def current_manifest(stored: dict[str, Any]) -> dict[str, Any]:
    if stored["format_version"] > 1:
        return stored
    unrecorded: dict[str, Any] = {
        "localized": stored["fingerprint"].get("localization.use") != "none",
        "case_from_study": None,
        "case_file": None,
        "overrides": None,
        "plugin_files": None,
        "algorithms": {},
        "pinned": {},
        "remedies": {},
    }
    return unrecorded | stored


def current_data(
    arrays: dict[str, Array], about: dict[str, Any], version: int, prior: Callable[[], Mapping[str, Any]]
) -> tuple[dict[str, Array], dict[str, Any]]:
    """The content of data.nc. `prior` reads the record of iteration 0."""
    for surveys in about["surveys"].values():
        # Studies that are older than `dates` hold them only in their labels.
        surveys.setdefault("dates", [label.split(" − ") for label in surveys["labels"]])
    if version > 1:
        return arrays, about
    unrecorded = {"derived": False, "simulated": True}
    about["parameters"] = {name: unrecorded | each for name, each in about["parameters"].items()}
    for surveys in about["surveys"].values():
        surveys["is_difference"] = [" − " in label for label in surveys["labels"]]
    # Format 1 marked the data that it set aside as withheld, and listed them by key and date.
    listed = {(flag["data"], flag["what"]) for flag in prior()["set_aside"]}
    for name, series in about["series"].items():
        data = zip(series["keys"], arrays[f"series/{name}/times"], strict=True)
        named = np.array([(name, f"{key} on {format_time(time)}") in listed for key, time in data], bool)
        arrays[f"series/{name}/set_aside"] = named & arrays[f"series/{name}/withheld"]
    return arrays, about
