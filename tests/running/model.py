"""A small program for the `command` simulator, which notes each start and misbehaves on request.

Its argument is a folder that holds `ledger` and, perhaps, `plan.json`: for "MEMBER" or "MEMBER@ITERATION",
what to do at each attempt. The last entry goes on applying.
"""

import json
import os
import signal
import sys
import time

DATES = ("2020-01-01", "2020-02-01", "2020-03-01")


def responses(a, b):
    return [a + b, a - 2 * b + 0.3 * a * a, 3 * a + 0.2 * a * b]


def read(path):
    with open(path) as file:  # noqa: PTH123  (pathlib would double this program's run time)
        return file.read()


def write(path, text, mode="w"):
    with open(path, mode) as file:  # noqa: PTH123
        file.write(text)


def leave_a_daemon(control):
    """Out of the run's process group and session, and deaf to polite signals."""
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            write(f"{control}/daemons", f"{os.getpid()}\n", "a")
            time.sleep(300)
        os._exit(0)


def main(control):
    member, iteration = os.environ["SEISMATCH_MEMBER"], os.environ["SEISMATCH_ITERATION"]
    inputs = json.loads(read("parameters.json"))
    run = f"{member} {iteration} {inputs['A']!r} {inputs['B']!r}"
    attempt = read(f"{control}/ledger").count(run + " ")
    write(f"{control}/ledger", f"{run} {os.getpid()} {os.environ.get('SLURM_JOB_ID', '-')}\n", "a")
    plan = json.loads(read(f"{control}/plan.json"))
    actions = plan.get(f"{member}@{iteration}") or plan.get(member) or plan.get("all") or [""]
    action = actions[min(attempt, len(actions) - 1)].split()

    print(f"this is member {member}", flush=True)
    values = responses(inputs["A"], inputs["B"])
    for word, value in {"nan": "nan", "infinity": "-inf", "huge": 1e300, "wild": 1e4}.items():
        if word in action:
            values[1] = value
    if "rescale" in action:
        values[1] *= 1e9
    rows = ["key,date,value", *(f"Q,{date},{value}" for date, value in zip(DATES, values, strict=True))]
    rows += [f"FLAT,{date},7" for date in DATES]
    if "daemon" in action:
        leave_a_daemon(control)
    for _ in range(6000 * ("hang" in action)):
        if "open" in read(f"{control}/gate"):
            break
        time.sleep(0.05)
    if "silent" not in action:
        write("responses.csv", "\n".join(rows[:3] if "short" in action else rows) + "\n")
    if "stale" in action:
        os.utime("responses.csv", (1e9, 1e9))
    if "garbled" in action:
        write("responses.csv", "\0\x01" * 99)
    if "segfault" in action:
        os.kill(os.getpid(), signal.SIGSEGV)
    if "crash" in action:
        sys.exit("Error: the solver diverged")


if __name__ == "__main__":
    main(sys.argv[1])
