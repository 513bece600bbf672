#!/usr/bin/env python3
import json
import sys
from pathlib import Path

with Path("parameters.json").open() as file:
    p = {name: entry["value"] for name, entry in json.load(file).items()}
with Path(sys.argv[1]).open() as file:
    positions = [float(line) for line in file]
for step in (1, 2):
    with Path(f"{sys.argv[2]}/head_{step}.txt").open("w") as file:
        for x in positions:
            print(p["level"] + p["slope"] * x + p["drift"] * step, file=file)
