#!/usr/bin/env python3
"""A box of 8 x 3 x 1 cells. Porosity is a moving sum of noise along i, and three wells log it."""

import random
import sys
from pathlib import Path

NX, NY, WINDOW, WELLS = 8, 3, 4, (1, 12, 22)
member, iteration = map(int, sys.argv[1:])
if iteration == 0:
    random.seed(member)
    with Path("poro.grdecl").open("w") as file:
        print("PORO", file=file)
        for _ in range(NY):
            noise = [random.gauss(0, 0.015) for _ in range(NX + WINDOW)]
            print(*(f"{0.2 + sum(noise[i : i + WINDOW]):.6f}" for i in range(NX)), file=file)
        print("/", file=file)
with Path("poro.grdecl").open() as file:
    poro = file.read().split()[1:-1]
with Path("logs.txt").open("w") as file:
    print(*(poro[cell] for cell in WELLS), sep="\n", file=file)
