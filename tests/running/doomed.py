"""The command line, with a SIGKILL to come: `doomed.py MOMENT AMOUNT ARGUMENTS...`.

seconds  that long after it first writes to the study's folder
run      halfway through writing its AMOUNT-th file for a run
store    halfway through writing its AMOUNT-th other file
"""

import os
import signal
import sys
import threading

from seismatch.cli import main


class Doom:
    def __init__(self, moment, amount, out):
        self.moment, self.amount, self.out = moment, amount, out
        self.writes, self.torn = 0, None

    def __call__(self, event, arguments):
        if self.torn and event in ("open", "os.rename", "os.remove", "os.mkdir"):
            torn, self.torn = self.torn, None
            os.truncate(torn, os.stat(torn).st_size // 2)  # noqa: PTH116
            self.strike()
        if event != "open" or not arguments[2] & os.O_TRUNC:
            return
        path = str(arguments[0])
        if self.moment == "seconds" and path.startswith(self.out):
            timer = threading.Timer(self.amount, self.strike)
            timer.daemon, self.moment = True, None
            timer.start()
        elif path.startswith(self.out) and self.moment == ("run" if ".job/" in path else "store"):
            self.writes += 1
            self.torn = path if self.writes == self.amount else None

    def strike(self):
        os.kill(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    sys.addaudithook(Doom(sys.argv.pop(1), float(sys.argv.pop(1)), sys.argv[sys.argv.index("--out") + 1]))
    main()
