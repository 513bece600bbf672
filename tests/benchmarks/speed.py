"""Every speed figure, each beside its peer, floor or target. Run it on an idle machine.

    python tests/benchmarks/speed.py [PART ...]

The parts are update, driver, runs and norne. The part norne needs NORNE_DECK.
"""

import os
import sys
from importlib import import_module

PARTS = {
    "update": "speed_update",
    "driver": "speed_driver",
    "runs": "speed_runs",
    "norne": "norne_overhead",
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        if part == "norne" and "NORNE_DECK" not in os.environ:
            print("norne: skipped, since NORNE_DECK is not set")
            continue
        for name, value, note in import_module(PARTS[part]).figures():
            print(f"{name}: {value:.4g} {note}", flush=True)
