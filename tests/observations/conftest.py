from dataclasses import dataclass, field

import numpy as np
import pytest

from seismatch.api import InputError, Model, Series, format_time
from seismatch_adapters.observations import seismatch_observation_readers

NAN = np.nan


@dataclass(eq=False)
class Recorded(Model):
    """Five monthly reports. P1 is shut at the third, and I1 has no oil rate."""

    records: dict = field(default_factory=dict)

    def history(self, key):
        if key not in self.records:
            raise InputError(f"no history of {key}")
        return Series(self.report_times, np.array(self.records[key]))

    def spelling(self, key):
        return key.upper()

    def unit(self, key):
        return {"WBHP": "BARSA", "WOPR": "SM3/DAY"}.get(key[:4], "")


@pytest.fixture
def model():
    return Recorded(
        start=np.datetime64("2001-01-01", "s"),
        report_times=np.arange("2001-02", "2001-07", dtype="datetime64[M]").astype("datetime64[s]"),
        wells={"P1": (0, 0), "P2": (1, 1), "I1": (2, 2)},
        records={
            "WOPR:P1": [100.0, 200.0, NAN, 400.0, 500.0],
            "WOPR:P2": [10.0, 20.0, 30.0, 40.0, 50.0],
            "WOPR:I1": [NAN] * 5,
            "WWPR:P1": [0.0, 0.0, NAN, 5.0, 80.0],
        },
    )


@pytest.fixture
def reader(tmp_path):
    def make(use, **settings):
        return seismatch_observation_readers()[use].model_validate(settings, context={"case": tmp_path})

    return make


@pytest.fixture
def read(tmp_path, reader, model):
    """Reads a text as a file of well data."""

    def read(text, use="table", synthetic=False, model=model, **settings):
        (tmp_path / "obs.txt").write_bytes(text.encode())
        return reader(use, file="obs.txt", **settings).read(model, synthetic)

    return read


@pytest.fixture
def rows():
    return lambda data: list(
        zip(data.keys, map(format_time, data.times), data.values.tolist(), data.errors.tolist(), strict=True)
    )
