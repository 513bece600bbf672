"""The components that a case gets where it names none."""

from seismatch.api import hookimpl


@hookimpl
def seismatch_defaults(needs_taper: bool) -> dict[str, str]:
    return {
        "rock_physics": "none",
        "residual": "kernel",
        "reduction": "decorrelate",
        "updater": "iterated_regression",
        "localization": "correlation" if needs_taper else "none",
        "executor": "local",
    }
