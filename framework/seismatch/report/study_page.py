"""report.html."""

import html
import json
from pathlib import Path

from seismatch.store.files import write_text
from seismatch.store.study import Study


def write_report(study: Study, path: Path) -> Path:
    write_text(path, f"<!doctype html><pre>{html.escape(json.dumps(study.summary, indent=1))}</pre>")
    return path
