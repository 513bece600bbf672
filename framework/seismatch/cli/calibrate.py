"""The `calibrate` command."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import seismatch

Words = list[str] | None
Depth = float | None


def calibrate(
    logs: Annotated[list[Path], Argument(metavar="LOGS...", help="LAS, RMS or CSV files.")],
    out: Annotated[Path, Option(help="The folder for the section and the page.")] = Path("calibration"),
    use: Annotated[Words, Option(metavar="MODEL", help="Try only this model.")] = None,
    settings: Annotated[Words, Option("--set", metavar="KEY=VALUE", help="Hold a setting.")] = None,
    fit: Annotated[Words, Option(metavar="KEY", help="Fit this setting too.")] = None,
    curve: Annotated[
        Words, Option(metavar="QUANTITY=NAME[:UNIT]", help="A curve's name, a constant, or none.")
    ] = None,
    only: Annotated[Words, Option(metavar="CURVE=A,B", help="Take only these zones or facies.")] = None,
    skip: Annotated[Words, Option(metavar="CURVE=A,B", help="Leave these zones or facies out.")] = None,
    top: Annotated[Depth, Option(metavar="METRES", help="Take no sample above this depth.")] = None,
    base: Annotated[Depth, Option(metavar="METRES", help="Take no sample below this depth.")] = None,
    gas_above: Annotated[Depth, Option(metavar="METRES", help="The gas-oil contact.")] = None,
    shale_cutoff: Annotated[
        float | None, Option(metavar="FRACTION", help="The model's net rock has less shale than this.")
    ] = None,
    porosity_cutoff: Annotated[
        float | None, Option(metavar="FRACTION", help="The model's net rock has at least this porosity.")
    ] = None,
    by: Annotated[str | None, Option(metavar="CURVE", help="Fit each zone or facies of this curve.")] = None,
    region: Annotated[
        str | None, Option(metavar="STATE", help="The model's region numbers for --by, such as satnum.")
    ] = None,
    number: Annotated[
        Words, Option(metavar="NAME=N,M", help="A zone's numbers in the model. By default its code.")
    ] = None,
    plugin: Annotated[list[Path] | None, Option(metavar="FILE.py", help="Load this plugin.")] = None,
) -> None:
    """Fit rock physics to well logs, and write its section for case.yaml."""
    from seismatch.case.document import Document

    stated = Document(Path.cwd(), "--set")
    for assignment in settings or ():
        stated.assign(assignment)
    numbers = _lists("--number", number)
    if not all(each.isdecimal() for listed in numbers.values() for each in listed):
        raise seismatch.InputError("region numbers are whole numbers, as in Upper=1,2", "--number")
    result = seismatch.calibrate(
        *logs,
        out=out,
        use=use or (),
        settings=stated.data,
        fit=fit or (),
        curves={quantity: ",".join(names) for quantity, names in _lists("--curve", curve).items()},
        only=_lists("--only", only),
        skip=_lists("--skip", skip),
        top=top,
        base=base,
        gas_above=gas_above,
        shale_cutoff=shale_cutoff,
        porosity_cutoff=porosity_cutoff,
        by=by,
        region=region,
        numbers={name: list(map(int, listed)) for name, listed in numbers.items()},
        plugins=plugin or (),
    )
    print(result)


def _lists(option: str, entries: Words) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for entry in entries or ():
        key, _, values = entry.partition("=")
        listed = [value.strip() for value in values.split(",")]
        if not key.strip() or not all(listed):
            raise seismatch.InputError("write it as NAME=VALUE", f"{option} {entry[:80]}")
        found.setdefault(key.strip(), []).extend(listed)
    return found
