"""Runs the manual: sh and python blocks in order, in an empty folder per page."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

import seismatch.testing
from seismatch.api import InputError
from seismatch.case.case_file import CaseFile
from seismatch.case.catalogue import case_schema, reference
from seismatch.case.loading import load_case, read_document
from seismatch.case.registry import Registry
from support import ROOT, script

PAGES = sorted([ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("cases/*/README.md")])
BLOCK = re.compile(r"^```(\w+)\n(?:# file: (.+?)\n)?(.*?)^```", re.MULTILINE | re.DOTALL)
BASE = {
    "simulator": {"use": "command", "run": ["true"]},
    "parameters": {"A": {"use": "normal", "mean": 0, "std": 1}},
    "observations": {name: {"use": "planned", "keys": ["Y"], "error": 1} for name in ("wells", "seismic")},
}


def validate(fragment):
    """As part of a case, whose files need not exist."""
    assert fragment.keys() <= CaseFile.model_fields.keys()
    try:
        load_case(read_document(BASE | fragment))
    except InputError as error:
        assert [fault for fault in error.faults if "there is no file" not in fault.message] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_page_runs_and_its_links_lead_somewhere(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for language, file, body in BLOCK.findall(text):
        if file:
            (tmp_path / file).write_text(body, encoding="utf-8")
        elif language == "yaml":
            validate(yaml.safe_load(body))
        elif language in ("sh", "python"):
            command = ["bash", "-ec", body] if language == "sh" else [sys.executable, "-c", body]
            done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
            assert done.returncode == 0, body + done.stderr
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", BLOCK.sub("", text)):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.+)", linked.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


def test_the_reference_and_the_schema_cover_every_setting():
    """`make docs` rewrites both. Their layout varies with pydantic, so names and texts are compared."""
    registry = Registry()
    registry.entries = [entry for entry in registry.entries if entry.origin.built_in]
    rows = re.compile(r"^\| (`.+?`) \|.*\| (.*) \|$", re.MULTILINE)
    assert rows.findall((ROOT / "docs/reference.md").read_text(encoding="utf-8")) == rows.findall(
        reference(registry)
    )
    published, current = json.loads((ROOT / "docs/case.schema.json").read_bytes()), case_schema(registry)
    for name, definition in current["$defs"].items():
        assert (
            published["$defs"][name].get("properties", {}).keys() == definition.get("properties", {}).keys()
        )


def test_the_api_reference_is_current_and_whole():
    """`make docs` rewrites it."""
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert page == script("docs/write_api.py").page()
    names = {*seismatch.__all__, *seismatch.api.__all__, *seismatch.testing.__all__}
    assert names <= set(re.findall(r"^### (\w+)", page, re.MULTILINE))
