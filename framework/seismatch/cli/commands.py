"""The subcommands and their options."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import seismatch
from seismatch.cli.calibrate import calibrate

app = typer.Typer(
    help="Ensemble history matching against wells and 4D seismic. "
    "Exit status: 0 done, 2 bad input, 1 the study failed.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

Case = Annotated[Path, Argument(metavar="CASE", help="A folder that holds case.yaml.")]
Stored = Annotated[Path, Argument(metavar="DIR", help="A study's folder.")]
Sets = Annotated[list[str], Option("--set", metavar="KEY=VALUE", help="Override a dotted key with YAML.")]
Reuse = Annotated[list[Path], Option(help="Take over identical simulations from this study.")]
MovedCase = Annotated[
    Path | None, Option(metavar="FOLDER", help="The case, if it has moved away from the study.")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"seismatch {seismatch.__version__}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    pass


@contextmanager
def _resumable() -> Iterator[None]:
    from seismatch.store.files import DamagedFileError

    try:
        yield
    except DamagedFileError:
        raise
    except (KeyboardInterrupt, seismatch.StudyError) as error:
        message = f"{str(error) or 'interrupted'}\nFinished runs are kept, and the same command resumes."
        raise seismatch.StudyError(message) from error


@app.command()
def init(
    folder: Annotated[Path, Argument(metavar="DIR", help="A new or empty folder.")],
    deck: Annotated[Path | None, Option(help="Write a commented case for this deck.")] = None,
    example: Annotated[str | None, Option(help="Copy a shipped case, such as quickstart.")] = None,
    ert: Annotated[Path | None, Option(metavar="FILE.ert", help="Carry an ERT configuration over.")] = None,
) -> None:
    """Start a case from a deck, from an ERT configuration or from an example."""
    from seismatch.case.starting import convert_case, start_case
    from seismatch.cli.text import describe_check

    if ert is None:
        print(*(f"wrote {path}" for path in start_case(folder, deck, example)), sep="\n")
        return
    if deck or example:
        raise seismatch.InputError("--ert goes with neither --deck nor --example")
    written, notes = convert_case(folder, "ert", ert)
    print(*(f"wrote {path}" for path in written), *(f"note: {note}" for note in notes), sep="\n", flush=True)
    try:
        print(describe_check(seismatch.check(folder)))
    except seismatch.InputError as error:
        raise seismatch.InputError(
            f"the case is written, but will not run until this is mended:\n{error}"
        ) from error


app.command()(calibrate)


@app.command()
def check(
    case: Case,
    overrides: Sets = [],  # noqa: B006
    as_json: AsJson = False,
    simulate: Annotated[
        bool, Option("--simulate", help="Also run the mean model, and try scalars on it.")
    ] = False,
) -> None:
    """Validate a case and all its files."""
    from seismatch.cli.text import describe_check

    found = seismatch.check(case, overrides=overrides, simulate=simulate)
    print(json.dumps(found, indent=1) if as_json else describe_check(found))


@app.command()
def run(
    case: Case,
    overrides: Sets = [],  # noqa: B006
    out: Annotated[Path | None, Option(help="The study's folder. By default studies/CASE.")] = None,
    reuse: Reuse = [],  # noqa: B006
) -> None:
    """Start or resume a study."""
    from seismatch.cli.text import describe_outcome, describe_verdict

    with _resumable():
        study = seismatch.run(case, out, overrides=overrides, reuse=reuse, progress=True)
    print(
        describe_outcome(study.summary), describe_verdict(study), f"report: {study.folder.report}", sep="\n"
    )


@app.command()
def status(folder: Stored, as_json: AsJson = False) -> None:
    """Show how far a study has come. Safe while it runs."""
    from seismatch.cli.text import describe_status
    from seismatch.store.status import live_status

    found = live_status(seismatch.Study(folder))
    print(json.dumps(found, indent=1) if as_json else describe_status(found))


@app.command()
def report(
    folder: Stored, out: Annotated[Path | None, Option(help="By default DIR/report.html.")] = None
) -> None:
    """Write the report again, also of an unfinished study."""
    print(f"report: {seismatch.write_report(seismatch.Study(folder), out)}")


@app.command()
def compare(
    sources: Annotated[
        list[Path], Argument(metavar="CASE | DIR...", help="A case with variants, or studies.")
    ],
    overrides: Sets = [],  # noqa: B006
    out: Annotated[Path | None, Option(help="For the variants' studies and the page.")] = None,
    variant: Annotated[list[str], Option(help="Run only these variants beside the case itself.")] = [],  # noqa: B006
    reuse: Reuse = [],  # noqa: B006
) -> None:
    """Run a case's variants, or take finished studies, and compare them."""
    with _resumable():
        comparison = seismatch.compare(
            *sources, out=out, overrides=overrides, variants=variant, reuse=reuse, progress=True
        )
        print(comparison, f"page: {comparison.page}", sep="\n")
        if comparison.failed:
            raise seismatch.StudyError(f"{', '.join(comparison.failed)} failed")


@app.command()
def forecast(
    folder: Stored,
    schedule: Annotated[Path | None, Option(help="Schedule keywords that follow the history.")] = None,
    overrides: Sets = [],  # noqa: B006
    out: Annotated[Path | None, Option(help="By default DIR/forecasts/SCHEDULE.")] = None,
    case: MovedCase = None,
) -> None:
    """Run the posterior on a new schedule, for P10, P50 and P90."""
    with _resumable():
        result = seismatch.forecast(folder, schedule, out=out, case=case, overrides=overrides, progress=True)
    print(result)


@app.command()
def export(
    folder: Stored,
    scalars: Annotated[Path | None, Option(metavar="FILE.csv", help="A row per member.")] = None,
    fields: Annotated[Path | None, Option(metavar="FOLDER", help="A file per member and field.")] = None,
    file_format: Annotated[
        str | None, Option("--format", help="Of the fields: grdecl (the default), roff, or a plugin's.")
    ] = None,
    deck: Annotated[Path | None, Option(metavar="FOLDER", help="Runnable inputs of one --member.")] = None,
    resinsight: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="Grids and summaries of a study, or of a forecast's folder."),
    ] = None,
    seismic: Annotated[
        Path | None, Option(metavar="FOLDER", help="Predicted maps and cubes, as mean and spread.")
    ] = None,
    member: Annotated[int | None, Option(help="Only this member.")] = None,
    iteration: Annotated[int, Option(help="0 is the prior, and -1 the last accepted ensemble.")] = -1,
    case: MovedCase = None,
) -> None:
    """Write scalars, fields, predicted seismic, a member's deck, or files for ResInsight."""
    from seismatch.analysis import export as exporting
    from seismatch.analysis.seismic_export import export_seismic
    from seismatch.store.folder import Folder
    from seismatch.store.status import unfinished_warning

    if not (scalars or fields or deck or resinsight or seismic):
        raise seismatch.InputError(
            "say what to export: --scalars, --fields, --seismic, --deck or --resinsight"
        )
    if seismic and member is not None:
        raise seismatch.InputError(
            "--seismic writes the whole ensemble's mean and spread: leave out --member"
        )
    if (
        iteration == -1
        and Folder(folder).iterations()
        and (warning := unfinished_warning(seismatch.Study(folder)))
    ):
        print(warning)
    if seismic:
        written = export_seismic(seismatch.Study(folder), seismic, iteration)
        print(f"wrote {len(written)} files in {seismic}")
    if resinsight:
        print(f"wrote {seismatch.export_resinsight(folder, resinsight, iteration, member, case)}")
    if not (scalars or fields or deck):
        return
    study = seismatch.Study(folder)
    if scalars:
        print(f"wrote {exporting.export_scalars(study, scalars, iteration, member)}")
    if fields:
        written = exporting.export_fields(study, fields, file_format, iteration, member, case)
        print(f"wrote {len(written)} files in {fields}")
    if deck:
        print(f"wrote {exporting.export_deck(study, deck, iteration, member, case)}")


@app.command()
def plugins(
    name: Annotated[str | None, Argument(help="A component, a kind, or KIND.NAME.")] = None,
    case: Annotated[Path | None, Option(help="Include the plugin files that this case lists.")] = None,
    schema: Annotated[bool, Option("--schema", help="Print the JSON Schema of case.yaml.")] = False,
    markdown: Annotated[bool, Option("--markdown", help="Print the reference of all settings.")] = False,
) -> None:
    """List the components, their origin and their settings."""
    from seismatch.case import catalogue

    registry = catalogue.registry_for(case)
    if schema:
        print(json.dumps(catalogue.case_schema(registry), indent=1, ensure_ascii=False))
    else:
        print(catalogue.reference(registry) if markdown else catalogue.listing(registry, name))
