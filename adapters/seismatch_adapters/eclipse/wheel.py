"""Runs the Flow that pip installs, as a program: `python wheel.py SIMULATOR DECK [OPTION]...`.

It needs a process per deck: a second simulator in one process would silently rerun the first deck.
"""

import sys

DRY_RUN = "--enable-dry-run=true"


def main(kind: str, deck: str, *options: str) -> int:
    from opm import simulators

    # Its `run` would ignore the options.
    simulator = getattr(simulators, kind)(deck, args=[option for option in options if option != DRY_RUN])
    if status := simulator.step_init():
        return int(status)
    if DRY_RUN in options:
        return 0
    while not simulator.check_simulation_finished():
        simulator.step()
    return int(simulator.step_cleanup())


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
