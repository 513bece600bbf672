"""ERT's configuration files, carried over into a case."""

from pathlib import Path

from seismatch.api import ConvertedCase, hookimpl


@hookimpl
def seismatch_converted_case(program: str, file: Path, folder: Path) -> ConvertedCase | None:
    # Imported here, since every command loads this plugin and only one needs it.
    from seismatch_adapters.ert_config.conversion import convert

    return convert(file, folder) if program == "ert" else None
