"""Run this case with and without correction, and draw the fields.

python figure.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import seismatch


def main(folder: str = "studies/cellwise-figure") -> None:
    case, out = Path(__file__).parent, Path(folder)
    corrected = seismatch.run(case, out / "corrected")
    uncorrected = seismatch.run(case, out / "uncorrected", variant="uncorrected", reuse=corrected.path)
    assert corrected.grid is not None
    fields = {"truth": np.asarray(corrected.truth("X")), "prior mean": corrected.field("X", 0).mean(axis=0)}
    for name, study in (("without correction", uncorrected), ("with correction", corrected)):
        error = study.summary["truth"]["X"]["rmse"]
        fields[f"posterior mean {name}\nerror {error:.2f}"] = study.field("X").mean(axis=0)
        print(f"{name}: error {error:.2f} prior standard deviations")
    figure = Figure(figsize=(13, 4), layout="constrained")
    for axes, (title, values) in zip(figure.subplots(1, 4), fields.items(), strict=True):
        image = axes.imshow(corrected.grid.box(values)[0], vmin=0, vmax=6, origin="lower")
        axes.set(title=title, xlabel="i", ylabel="j")
    figure.colorbar(image, ax=figure.axes, label="X")
    figure.savefig(out / "cellwise.png", dpi=100)
    print(f"figure: {out / 'cellwise.png'}")


if __name__ == "__main__":
    main(*sys.argv[1:])
