"""Random streams that depend on their purpose alone, never on what was drawn before."""

import hashlib
import json

import numpy as np
from numpy.random import Generator


def stream(seed: int, *purpose: str | int | None) -> Generator:
    entropy = hashlib.sha256(json.dumps([seed, *purpose]).encode()).digest()
    return np.random.default_rng(int.from_bytes(entropy))
