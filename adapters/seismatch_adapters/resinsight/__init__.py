"""Results as Eclipse output files, in the folders that ResInsight reads as an ensemble."""

import csv
from collections.abc import Sequence
from pathlib import Path

from seismatch.api import EnsembleResults, ViewerWriter, hookimpl
from seismatch_adapters.resinsight.grids import write_grid_case
from seismatch_adapters.resinsight.names import ShortNames
from seismatch_adapters.resinsight.summaries import write_parameters, write_summary


def write_for_resinsight(folder: Path, ensembles: Sequence[EnsembleResults]) -> None:
    names = ShortNames()
    for ensemble in ensembles:
        case = ensemble.name.upper()
        if ensemble.cells:
            write_grid_case(folder / case, ensemble.cells, ensemble.start, names)
        step = "pred" if ensemble.name == "forecast" else f"iter-{ensemble.iteration}"
        for member in ensemble.members:
            (own := folder / f"realization-{member.member}" / step).mkdir(parents=True)
            write_parameters(own / "parameters.txt", {**member.scalars, **member.texts})
            write_summary(own / f"{case}-{member.member}", member.series, ensemble, names)
    with (folder / "names.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("keyword", "meaning"), *names.meanings.items()])


@hookimpl
def seismatch_viewer_writers() -> dict[str, ViewerWriter]:
    return {"resinsight": write_for_resinsight}
