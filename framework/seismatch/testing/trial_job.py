"""The worker that `check_executor` starts. Its argument is a file, which says how many seconds to last."""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path


def load(argument: str) -> Callable[[], None]:
    def work() -> None:
        order = Path(argument)
        os.write(1, f"output of {order.stem}\n".encode())
        with order.with_suffix(".starts").open("a") as starts:
            starts.write("started\n")
        deadline = time.monotonic() + float(order.read_text())
        # It also ends with the check's folder, so that a faulty executor leaves nothing running.
        while time.monotonic() < deadline and order.exists():
            with order.with_suffix(".alive").open("a") as alive:
                alive.write(".")
            time.sleep(0.05)
        order.with_suffix(".done").touch()

    return work


if __name__ == "__main__":
    load(sys.argv[1])()
