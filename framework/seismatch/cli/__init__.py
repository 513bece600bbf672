"""The `seismatch` command. Each subcommand imports what it needs when it runs."""

import os
import sys
import traceback

from seismatch.cli.commands import app


def main() -> None:
    try:
        app()
    except Exception as error:
        from seismatch.api import InputError, StudyError

        if not isinstance(error, InputError | StudyError | OSError):
            raise
        if os.environ.get("SEISMATCH_TRACEBACK"):
            traceback.print_exc()
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
